target_sources(lockstep_estimators PRIVATE
  divergence.cpp
  evaluation.cpp
  explaining.cpp
  fingerprints.cpp
  inputs.cpp
  monitor.cpp
  profiler.cpp
  progress_report.cpp
  runner.cpp
  session.cpp
  stop_signals.cpp
  summaries.cpp
  tracing.cpp
  training.cpp
  training_checks.cpp
  warm_start.cpp
)
