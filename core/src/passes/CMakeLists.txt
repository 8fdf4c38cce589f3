target_sources(lockstep_core PRIVATE
  distribute.cpp
  lower.cpp
  pipeline.cpp
  place.cpp
  plan_memory.cpp
  row_exchange.cpp
  simplify.cpp
)
