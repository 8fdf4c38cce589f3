# PyTorch, for the tests of this folder. `scripts/setup torch` installs it into .tools/torch/.
name: lockstep-torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch-cpu >=2.6
  - numpy
  - nomkl  # a third of the download
