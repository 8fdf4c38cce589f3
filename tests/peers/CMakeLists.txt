# Comparisons with PyTorch. A program writes our figures, and a Python twin computes them again.
function(lockstep_peer_test name script program)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE Lockstep::lockstep lockstep_harness)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  lockstep_test_options(${program})
  add_test(NAME PyTorch.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/torch-python
                                        ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:${program}>)
  set_tests_properties(PyTorch.${name} PROPERTIES TIMEOUT 900 RESOURCE_LOCK torch
                                                  ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

lockstep_peer_test(OpsAndLayers ops_and_layers.py peer_cases)
lockstep_peer_test(Examples examples.py example_cases)
