# shellcheck shell=bash
# Sourced by the scripts that follow the manual as a user would. They set `source`, and start in an empty folder.
# shellcheck disable=SC2154
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

fail() {
  echo "$*" >&2
  exit 1
}

# save_samples PAGE: saves each block whose first line is a comment that names a file, and the page's shell blocks as
# commands.sh. Those marked `console` are left out.
save_samples() {
  awk '/^```/ { inside = !inside; file = $0 == "```sh" ? "commands.sh" : ""; first = 1; next }
       inside && first && /^(#|\/\/) [A-Za-z_]+\.[a-z]+$/ { file = $2 }
       inside && file != "" { print > file }
       { first = 0 }' "$source/$1.md"
}

# follow PAGE: does that in a new folder, and runs the commands.
follow() {
  mkdir "$scratch/$1" && cd "$scratch/$1" || exit
  save_samples "docs/$1"
  bash -euxo pipefail commands.sh | tee output
}

expect() { grep -qE -- "$1" "$2" || fail "expected '$1' in $PWD/$2"; }

# in_three_languages PAGE NAME: the page's NAME.yaml, NAME.cpp and NAME.py must end on one hash, the last on two ranks.
in_three_languages() {
  mkdir "$scratch/$2" && cd "$scratch/$2" || exit
  save_samples "$1"
  python "$source/tests/install/sample_data.py"
  cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(Sample LANGUAGES CXX)
find_package(Lockstep REQUIRED)
add_executable($2 $2.cpp)
target_link_libraries($2 PRIVATE Lockstep::lockstep)
END
  cmake -S . -B build -DCMAKE_PREFIX_PATH="$PREFIX" && cmake --build build
  local command
  for command in "lockstep train $2.yaml" "build/$2" "mpirun -n 2 python $2.py"; do
    $command 2>&1 | tee output
    grep 'checkpoint of step' output | tail -n 1 >>hashes
    rm -r run
  done
  [[ $(wc -l <hashes) == 3 && $(sort -u hashes | wc -l) == 1 ]] || fail "$1: the samples differ: $(<hashes)"
}
