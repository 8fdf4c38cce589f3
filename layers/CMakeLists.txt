lockstep_library(layers USES core COLD)
