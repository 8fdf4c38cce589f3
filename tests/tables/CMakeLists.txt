lockstep_test(tables_test)
target_include_directories(tables_test PRIVATE ${PROJECT_SOURCE_DIR}/tables/src)
