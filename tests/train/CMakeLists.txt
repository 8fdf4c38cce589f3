lockstep_test(train_test)

add_executable(onnx_cases onnx_cases.cpp)
target_link_libraries(onnx_cases PRIVATE Lockstep::lockstep lockstep_harness)
lockstep_test_options(onnx_cases)
foreach(suite Onnx TensorBoard JsonSchema)
  add_test(NAME OtherReaders.${suite}
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/python ${CMAKE_CURRENT_SOURCE_DIR}/other_readers.py ${suite})
  set_tests_properties(OtherReaders.${suite} PROPERTIES TIMEOUT 600 RESOURCE_LOCK python
                       ENVIRONMENT "LOCKSTEP=$<TARGET_FILE:lockstep>;ONNX_CASES=$<TARGET_FILE:onnx_cases>")
endforeach()
