target_sources(lockstep_estimators PRIVATE
  evaluation.cpp
  explaining.cpp
  inputs.cpp
  progress_report.cpp
  runner.cpp
  session.cpp
  tracing.cpp
  training.cpp
)
