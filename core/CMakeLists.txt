lockstep_library(core USES base)
