find_package(absl REQUIRED)
find_package(Eigen3 REQUIRED)

lockstep_library(estimators USES train LINKS absl::cleanup Eigen3::Eigen)
lockstep_compile_alone(src/gan/distances.cpp)  # so that a change beside it does not compile Eigen again
