find_package(Eigen3 REQUIRED)

lockstep_library(estimators USES train LINKS Eigen3::Eigen)
