# shellcheck shell=bash
# Sourced by the other scripts, which then run in the repository's root. Their results go to stdout, and
# everything else to stderr.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$(pwd -P)
cd "$root"
prefix=$(realpath --canonicalize-missing .conda)
export PATH=$prefix/bin:$PATH

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

sha256() { sha256sum | cut -d' ' -f1; }

# nproc would answer with OMP_NUM_THREADS.
cpu_count() { env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc; }

# Sets cmake_options, after scripts/setup. Paths relative to the root, and a compiler known by its package rather than
# by its file, let clones share the cache.
set_cmake_options() {
  local compiler_package
  compiler_package=$(basename "$prefix"/conda-meta/gxx_impl_*.json .json)
  # shellcheck disable=SC2034
  cmake_options=(
    -DCMAKE_BUILD_TYPE=Release
    -DCMAKE_CXX_COMPILER="$prefix/bin/g++"
    -DCMAKE_CXX_COMPILER_LAUNCHER="$prefix/bin/ccache;base_dir=$root;compiler_check=string:$compiler_package;sloppiness=pch_defines,time_macros"
    -DCMAKE_PREFIX_PATH="$prefix"
    -DLOCKSTEP_WERROR=ON
  )
}

# download URL FILE
download() {
  if have curl; then
    curl --fail --location --silent --show-error --retry 3 --connect-timeout 20 --output "$2" "$1"
  elif have wget; then
    wget --quiet --tries=3 --timeout=20 --output-document="$2" "$1"
  else
    die "downloading $1 needs curl or wget"
  fi || die "could not download $1"
}
