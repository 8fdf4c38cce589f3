target_sources(lockstep_core PRIVATE
  scalars.cpp
  schema.cpp
  schema_check.cpp
  setting.cpp
)
