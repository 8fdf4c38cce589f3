find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(jobs USES estimators COLD LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(lockstep_jobs PRIVATE LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")

# What a user's program links.
add_library(Lockstep::lockstep ALIAS lockstep_jobs)
