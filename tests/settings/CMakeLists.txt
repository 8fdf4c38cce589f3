lockstep_test(settings_test
  SOURCES override_test.cpp schema_test.cpp setting_test.cpp yaml_test.cpp
  LIBRARIES lockstep_yaml
)
