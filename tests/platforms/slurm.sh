#!/usr/bin/env bash
# usage: slurm.sh LOCKSTEP PLUGIN [all]
# Submits the manual's two scripts to a real Slurm on three hosts. PLUGIN is srun's --mpi for that build. With `all`,
# it also waits for Slurm's own warning signal, and loses the node of the batch script.
here=$(realpath "$(dirname "$0")")
program=$(realpath "$1")
if [[ ! -v LOCKSTEP_TEST_CLUSTER ]]; then
  exec "$here/../multinode/cluster.sh" run-as-root 3 "$here/slurm_daemons.sh" "$here/slurm.sh" "$program" "${@:2}"
fi
# shellcheck source=tests/platforms/common.sh
source "$here/common.sh"
enter_scratch
PATH=$(dirname "$program"):$PATH

awk '/^## / { here = $2 == "Slurm" } here && /^```/ { file = $0 == "```sh" ? (++count == 1 ? "launch.sh" : "srun.sh") : ""; next }
     file { print >file }' "$root/docs/distributed.md"
sed -i "s/--mpi=pmix/--mpi=$2/" srun.sh

# submit SCRIPT JOB [OPTION...]: sets `id`. The options shrink the manual's request to these hosts.
submit() {
  cp "$2" job.yaml
  : >log
  id=$(sbatch --parsable --output=log --nodes=3 --ntasks-per-node=1 --cpus-per-task=2 "${@:3}" "$1")
}
has_ended() { [[ -z $(squeue --noheader --jobs="$id") ]]; }
has_idle_nodes() { (($(sinfo --noheader --Node --format=%t | grep -cx idle) == $1)); }
await_success() {
  await has_ended
  scontrol show job "$id" | cat - log >shown
  expect_in shown JobState=COMPLETED ExitCode=0:0
}

# The CPUs on which each rank of a host may run, such as "0 1".
bindings_on() {
  local process
  for process in $("$cluster" processes "$1"); do
    if [[ $(tr '\0' ' ' <"/proc/$process/cmdline") =~ ^[^\ ]*lockstep\ train ]]; then
      awk '/Cpus_allowed_list/ { print $2 }' "/proc/$process/status"
    fi
  done 2>/dev/null | sort | xargs
}

# check_share SCRIPT TASKS CPUS LOG_TEXT BINDINGS
check_share() {
  sed 's/steps: [0-9]*/steps: 1e9/' classifier.yaml >endless.yaml
  submit "$1" endless.yaml "--ntasks-per-node=$2" "--cpus-per-task=$3"
  await has_checkpoint
  expect_in log "$4"
  ! grep -E 'idle|munge' log || die "$1 complains"
  for host in host1 host2 host3; do
    [[ $(bindings_on $host) == "$5" ]] || die "$1: expected the bindings '$5' on $host, found '$(bindings_on $host)'"
  done
  scancel "$id" && await has_ended && rm -rf model
  echo "ok: $1: --ntasks-per-node=$2 --cpus-per-task=$3 gives $4, on the CPUs $5"
}

check_requeue() {
  submit "$1" "$2"
  await has_checkpoint
  scontrol requeue "$id"
  await_success
  expect_in log "resuming from step" "3 ranks"
  expect_one_process "$2" "$1, requeued"
}

# The time limit is so short that the warning is due at once.
check_warning() {
  submit "$1" endless.yaml --time=5
  await_success
  local step
  step=$(status_of model step)
  [[ $(status_of model reason) == signal && -d model/checkpoints/step-$step ]] || die "$1 has not stopped cleanly"
  sed "s/steps: 1e9/steps: $((step + 10))/" endless.yaml >longer.yaml
  submit "$1" longer.yaml
  await_success
  expect_in log "resuming from step $step "
  expect_one_process classifier.yaml "$1, warned and submitted again"
}

# check_loss HOST LOG_TEXT [OPTION...]
check_loss() {
  submit launch.sh classifier.yaml "${@:3}"
  await has_checkpoint
  "$cluster" lose "$1"
  await_success
  expect_in log "resuming from step" "$2"
  expect_one_process classifier.yaml "launch.sh, without $1"
}

check_share launch.sh 1 2 "3 ranks of 2 threads" 0-1
check_share launch.sh 2 1 "6 ranks of 1 thread" "0-1 0-1"
check_share launch.sh 1 1 "3 ranks of 1 thread" 0
check_share srun.sh 1 2 "3 ranks of 2 threads" 0-1
check_share srun.sh 2 1 "6 ranks of 1 thread" "0 1"
for script in launch.sh srun.sh; do
  check_requeue $script classifier.yaml
  if [[ ${3:-} == all ]]; then
    check_requeue $script gan.yaml
    check_warning $script
  fi
done
check_loss host3 "2 ranks"
if [[ ${3:-} == all ]]; then
  await has_idle_nodes 2  # or the job would start on one
  check_loss host1 "1 rank " --nodes=1-2
fi
