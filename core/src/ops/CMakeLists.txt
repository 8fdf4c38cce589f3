target_sources(lockstep_core PRIVATE
  activations.cpp
  convolution.cpp
  elementwise.cpp
  family.cpp
  indexing.cpp
  leaves.cpp
  matmul.cpp
  normalization.cpp
  random.cpp
  reductions.cpp
  registry.cpp
  reshaping.cpp
  slicing.cpp
  transfers.cpp
  triangular.cpp
)
