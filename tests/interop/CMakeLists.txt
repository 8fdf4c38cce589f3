find_package(libzip REQUIRED)

lockstep_test(interop_test)
target_sources(interop_test PRIVATE keras_fixtures.cpp)
target_link_libraries(interop_test PRIVATE libzip::zip nlohmann_json::nlohmann_json)
