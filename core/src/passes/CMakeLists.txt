target_sources(lockstep_core PRIVATE
  collectives.cpp
  distribute.cpp
  fixed_values.cpp
  fold_normalization.cpp
  holdings.cpp
  lower.cpp
  parts.cpp
  pipeline.cpp
  place.cpp
  plan_memory.cpp
  precision.cpp
  rounded.cpp
  row_exchange.cpp
  simplify.cpp
  survey.cpp
)
