target_sources(lockstep_estimators PRIVATE
  chart.cpp
  dashboards.cpp
  job_reference.cpp
  json_schema.cpp
  markup.cpp
  plot.cpp
  report.cpp
)
