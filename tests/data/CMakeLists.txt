lockstep_test(data_test LIBRARIES Lockstep::tables ZLIB::ZLIB)
target_include_directories(data_test PRIVATE ${PROJECT_SOURCE_DIR}/data/src)
