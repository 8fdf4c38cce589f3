#!/usr/bin/env bash
# The `run` of the archive that scripts/pack-self-test makes: the self-test on the GPU, and then PyTorch's twin of
# each workload, if python3 has PyTorch.
set -euo pipefail
cd "$(dirname "$0")"

libraries=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# Many machines have cuDNN and NCCL only among Python's packages, where the loader does not look.
while read -r packages; do
  for folder in "$packages"/*/lib; do libraries+=:$folder; done
done < <(python3 -c 'import nvidia; print(*nvidia.__path__, sep="\n")' 2>/dev/null)
libraries+=:${CUDA_HOME:-/usr/local/cuda}/lib64

LD_LIBRARY_PATH=$libraries bin/lockstep devices cuda --self-test

python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null || exit 0
for workload in dnn gan_small gan_full; do
  for mode in eager channels_last; do
    echo "  $workload: $(python3 peers/in_pytorch.py "$workload" "$mode" --cuda)"
  done
done
