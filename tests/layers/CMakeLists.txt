lockstep_test(layers_test
  SOURCES formulas_test.cpp layers_test.cpp
  LIBRARIES Lockstep::layers Lockstep::accel lockstep_yaml
)
