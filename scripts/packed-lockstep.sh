#!/usr/bin/env bash
# The `lockstep` of the archive that scripts/pack-self-test makes: the program, with the libraries that it needs.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

libraries=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# Many machines have cuDNN and NCCL only among Python's packages, where the loader does not look.
while read -r packages; do
  for folder in "$packages"/*/lib; do libraries+=:$folder; done
done < <(python3 -c 'import nvidia; print(*nvidia.__path__, sep="\n")' 2>/dev/null)

LD_LIBRARY_PATH=$libraries:${CUDA_HOME:-/usr/local/cuda}/lib64 exec "$here/bin/lockstep" "$@"
