#!/usr/bin/env bash
# usage: run [checks | speed] [ARGUMENT...]
# The `run` of the archive that scripts/pack-self-test makes. It checks the GPU, and then times it beside PyTorch if
# python3 has that. Arguments go to `lockstep devices cuda --self-test` or to on_gpu.py. A failure stops neither.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)

check() {
  local log status=0 rest=("$@")
  log=$(mktemp)
  # After some errors a GPU needs a new process, and the self-test says what is left.
  until "$here/lockstep" devices cuda --self-test "${rest[@]}" | tee "$log"; do
    status=1
    mapfile -t rest < <(grep -o -e '--only=.*' "$log")
    ((${#rest[@]})) || break
  done
  rm -f "$log"
  return $status
}

time_it() { python3 "$here/benchmarks/on_gpu.py" --program "$here/lockstep" "$@"; }

case ${1:-all} in
  checks) check "${@:2}" ;;
  speed) time_it "${@:2}" ;;
  all)
    status=0
    check || status=1
    if python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null; then time_it || status=1; fi
    exit $status
    ;;
  *)
    echo "usage: run [checks | speed] [ARGUMENT...]" >&2
    exit 2
    ;;
esac
