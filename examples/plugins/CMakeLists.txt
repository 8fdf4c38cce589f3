# A project of its own, to copy. It builds against an installed Lockstep:
#   cmake -S examples/plugins -B ops -DCMAKE_PREFIX_PATH=PREFIX && cmake --build ops
cmake_minimum_required(VERSION 3.25)
project(ExampleOps LANGUAGES CXX)

find_package(Lockstep REQUIRED)

add_library(example_ops MODULE example_ops.cpp)
target_link_libraries(example_ops PRIVATE Lockstep::plugin)
