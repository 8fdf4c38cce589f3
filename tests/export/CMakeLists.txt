lockstep_test(export_test
  SOURCES explain_test.cpp export_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support lockstep_thread_communicator
)
add_dependencies(export_test lockstep)
target_compile_definitions(export_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>" SOURCE_DIR="${PROJECT_SOURCE_DIR}")

lockstep_executable(onnx_cases SOURCES onnx_cases.cpp LIBRARIES Lockstep::lockstep lockstep_harness)
target_compile_options(onnx_cases PRIVATE -O0)
set_target_properties(onnx_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(suite Onnx TensorBoard JsonSchema)
  add_test(NAME OtherReaders.${suite}
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/python ${CMAKE_CURRENT_SOURCE_DIR}/other_readers.py ${suite})
  set_tests_properties(OtherReaders.${suite} PROPERTIES TIMEOUT 600 RESOURCE_LOCK python
                       ENVIRONMENT "LOCKSTEP=$<TARGET_FILE:lockstep>;ONNX_CASES=$<TARGET_FILE:onnx_cases>")
endforeach()
