# shellcheck shell=bash
# Sourced by the checks of scripts/platforms, which then run in a scratch folder with two jobs and their data.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034
readonly platforms=$root/.tools/platforms cluster=$root/tests/multinode/cluster.sh usual=$root/build/bin/lockstep
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_MEM_EVENTS=no

enter_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  cp "$root"/tests/platforms/{classifier,gan}.yaml .
  python3 - <<'END'
import random, struct
open("images.idx", "wb").write(struct.pack(">4I", 0x803, 96, 32, 32) + random.Random(0).randbytes(96 * 32 * 32))
open("labels.idx", "wb").write(struct.pack(">2I", 0x801, 96) + bytes([0, 1, 2] * 32))
END
}

# status_of MODEL_DIR KEY
status_of() { python3 -c 'import json, sys; print(json.load(open(sys.argv[1] + "/status.json"))[sys.argv[2]])' "$@"; }

# expect_in FILE TEXT...
expect_in() {
  local text
  for text in "${@:2}"; do
    grep -qF -- "$text" "$1" || die "expected '$text' in:"$'\n'"$(tail -n 40 "$1" | tr -d '\0')"
  done
}

# await COMMAND...: until it succeeds, for at most three minutes.
await() {
  local limit=$((SECONDS + 180))
  until "$@"; do
    ((SECONDS < limit)) || die "waited in vain for: $*"$'\n'"$(tail -n 40 log)"
    sleep 0.1
  done
}

has_checkpoint() { compgen -G 'model/checkpoints/step-*' >/dev/null; }

# expect_one_process JOB WHAT: model/ has finished on the hash that the usual build reaches alone.
expect_one_process() {
  [[ $(status_of model state) == finished ]] || die "$2: the job has not finished:"$'\n'"$(tail -n 40 log)"
  local steps hash
  steps=$(status_of model step) hash=$(status_of model hash)
  "$usual" train "$1" "model_dir=alone-$1-$steps" "train.steps=$steps" &>alone.log || die "$(<alone.log)"
  [[ $(status_of "alone-$1-$steps" hash) == "$hash" ]] || die "$2: the hash is not one process's"
  echo "ok: $2: $1 ends on one process's hash, ${hash:0:12}"
  rm -rf model
}
