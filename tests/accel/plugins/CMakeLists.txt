function(op_library name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE Lockstep::plugin)
  lockstep_compile_options(${name})
  add_dependencies(plugins_test ${name})
  string(TOUPPER ${name} macro)
  target_compile_definitions(plugins_test PRIVATE ${macro}="$<TARGET_FILE:${name}>")
endfunction()

lockstep_test(plugins_test
  SOURCES plugins_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_harness lockstep_model_files lockstep_test_support
)

op_library(example_ops ${PROJECT_SOURCE_DIR}/examples/plugins/example_ops.cpp)
op_library(test_ops test_ops.cpp)
op_library(later_abi later_abi.cpp)
foreach(value 2 3)
  op_library(fill_${value} namesake.cpp)
  target_compile_definitions(fill_${value} PRIVATE VALUE="${value}")
endforeach()
