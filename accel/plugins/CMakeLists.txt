# All that a library of ops needs: two headers.
add_library(lockstep_plugin INTERFACE)
add_library(Lockstep::plugin ALIAS lockstep_plugin)
target_include_directories(lockstep_plugin INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:include>)
target_compile_features(lockstep_plugin INTERFACE cxx_std_20)

target_sources(lockstep_accel PRIVATE modules.cpp op_library.cpp plugin_op.cpp)
target_link_libraries(lockstep_accel PRIVATE ${CMAKE_DL_LIBS})
set_property(SOURCE op_library.cpp plugin_op.cpp TARGET_DIRECTORY lockstep_accel
             PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/include)
set_property(SOURCE modules.cpp TARGET_DIRECTORY lockstep_accel
             PROPERTY COMPILE_DEFINITIONS LOCKSTEP_BUILT_MODULES="${PROJECT_BINARY_DIR}/lib/lockstep")
