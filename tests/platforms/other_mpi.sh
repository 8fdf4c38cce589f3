#!/usr/bin/env bash
# usage: other_mpi.sh mpich|openmpi4
# Builds against Debian's library as the manual says, and runs that build on three hosts, without Slurm and with it.
# shellcheck source=tests/platforms/common.sh
source "$(dirname "$0")/common.sh"

case $1 in
  mpich) suffix=mpich foreign=/usr/bin/mpirun.openmpi plugin=pmi2 ;;
  openmpi4) suffix=openmpi foreign=/usr/bin/mpirun.mpich plugin=pmix ;;
esac
readonly build=$platforms/$1 libraries=$platforms/libraries mpirun=/usr/bin/mpirun.$suffix
readonly program=$build/bin/lockstep

build() {
  sed '/- openmpi/d; /# Lint/,$d' environment.yml >"$platforms/environment.yml"
  scripts/setup "$libraries" "$platforms/environment.yml"
  PATH=$libraries/bin:${PATH//"$prefix/bin:"/} cmake -S . -B "$build" -G Ninja -DLOCKSTEP_WERROR=ON \
    -DCMAKE_CXX_COMPILER="$libraries/bin/g++" -DCMAKE_PREFIX_PATH="$libraries" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$libraries/bin/ccache;base_dir=$root;sloppiness=pch_defines,time_macros" \
    -DMPI_CXX_COMPILER="/usr/bin/mpicxx.$suffix" -DMPIEXEC_EXECUTABLE="$mpirun" \
    -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined >&2
  cmake --build "$build" --parallel "$(cpu_count)" --target lockstep >&2
}

if [[ ! -v LOCKSTEP_TEST_CLUSTER ]]; then
  mkdir -p "$platforms"
  build
  "$cluster" run 3 "$root/tests/platforms/other_mpi.sh" "$1"
  exec tests/platforms/slurm.sh "$program" "$plugin"
fi

enter_scratch
printf 'host%s slots=2\n' 1 2 3 >hosts
printf 'host%s:1\n' 1 2 3 >machines
launch=(timeout --foreground --kill-after=10 300 "$program" launch --host-timeout 3)

for job in classifier.yaml gan.yaml; do
  "${launch[@]}" --hostfile hosts $job train.steps=30 &>log || die "$(<log)"
  expect_in log "6 ranks"
  expect_one_process $job "launch on 6 ranks"
done
timeout 300 "$mpirun" -n 2 "$program" train gan.yaml train.steps=30 &>log || die "$(<log)"
expect_in log "2 ranks"
expect_one_process gan.yaml "plain mpirun"

"${launch[@]}" --hostfile machines classifier.yaml &>log &
await has_checkpoint
kill -TERM $!
wait $! || die "$(<log)"
[[ $(status_of model state) == stopped ]] || die "SIGTERM has not stopped the job cleanly"
step=$(status_of model step)
"${launch[@]}" --hostfile machines classifier.yaml &>log &
await test -d "model/checkpoints/step-$((step / 100 * 100 + 100))"
"$cluster" lose host2
wait $! || die "$(<log)"
expect_in log "resuming from step $step " "host2 does not answer" "2 ranks"
expect_one_process classifier.yaml "launch, stopped and then without host2"

# refuses TEXT COMMAND...
refuses() {
  ! timeout 60 "${@:2}" classifier.yaml &>log || die "${*:2} has trained"
  expect_in log "$1"
  ! has_checkpoint || die "${*:2} has trained"
  rm -rf model
}
refuses "built with" "$foreign" -n 2 "$program" train
refuses "built with" "$program" launch --mpirun "$foreign"
[[ $1 != mpich ]] || refuses "built with Open MPI" "$mpirun" -n 2 "$usual" train
echo "ok: another library's launcher is refused"
