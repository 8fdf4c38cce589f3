lockstep_test(store_test)

add_library(no_flock MODULE no_flock.cpp)
lockstep_compile_options(no_flock)
add_dependencies(store_test no_flock)
target_compile_definitions(store_test PRIVATE NO_FLOCK="$<TARGET_FILE:no_flock>")
