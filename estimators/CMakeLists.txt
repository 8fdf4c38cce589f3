find_package(Eigen3 REQUIRED)

lockstep_library(estimators USES train COLD LINKS Eigen3::Eigen)
# The distances are this library's hot loops.
lockstep_compile_alone(src/gan_quality/distances.cpp)
set_source_files_properties(src/gan_quality/distances.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
                                                             SKIP_PRECOMPILE_HEADERS ON)
