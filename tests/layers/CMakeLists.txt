lockstep_test(layers_test
  SOURCES layers_test.cpp
  LIBRARIES Lockstep::layers Lockstep::accel lockstep_yaml
)

lockstep_test(training_test
  SOURCES formulas_test.cpp initializers_test.cpp
  LIBRARIES Lockstep::layers Lockstep::accel lockstep_yaml
)
