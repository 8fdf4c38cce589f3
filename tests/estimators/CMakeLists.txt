lockstep_test(estimators_test)
add_subdirectory(gan)
