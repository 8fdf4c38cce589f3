find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

lockstep_library(core USES base)
target_include_directories(lockstep_core SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
