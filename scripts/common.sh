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
