# Comparisons with PyTorch. A program writes our figures, and a Python twin computes them again.
add_executable(peer_cases peer_cases.cpp)
target_link_libraries(peer_cases PRIVATE Lockstep::lockstep lockstep_harness)
lockstep_test_options(peer_cases)

function(lockstep_peer_test name script program)
  add_test(NAME PyTorch.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/torch-python
                                        ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:${program}>)
  set_tests_properties(PyTorch.${name} PROPERTIES TIMEOUT 900 RESOURCE_LOCK torch
                                                  ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

lockstep_peer_test(OpsAndLayers ops_and_layers.py peer_cases)
