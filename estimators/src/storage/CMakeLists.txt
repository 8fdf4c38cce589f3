target_sources(lockstep_estimators PRIVATE
  checkpoints.cpp
  directory_lock.cpp
  encoding_format.cpp
  envelope.cpp
  formats.cpp
  lease.cpp
  metrics_log.cpp
  model_directory.cpp
  run_record.cpp
  run_status.cpp
  safetensors.cpp
  signature_format.cpp
)
