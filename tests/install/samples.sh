#!/usr/bin/env bash
# usage: samples.sh SOURCE_DIR BUILD_DIR
# Packs the archive, unpacks it elsewhere, and then follows the manual's pages as a user would.
set -euo pipefail

readonly source=$1 build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck source=tests/install/follow.sh
source "$source/tests/install/follow.sh"

cpack --config "$build/CPackConfig.cmake" -B archive >/dev/null
mkdir moved
tar -xf archive/lockstep-*.tar.gz --strip-components 1 -C moved
export PREFIX=$scratch/moved PATH=$scratch/moved/bin:$PATH
if ldd moved/bin/lockstep moved/lib/liblockstep.so | grep -F -e "$source/" -e "$build/" -e "not found" ||
  find moved/bin moved/lib -maxdepth 2 -type f -exec readelf -d {} + | grep -F -e "$source" ||
  grep -rF -e "$source" -e "$build" moved/lib/cmake; then
  fail "the installation needs the checkout"
fi

follow install
expect '"accuracy": 1.0' output

follow plugins
expect 'plugin:snake' output

follow tutorial_csv
expect '"accuracy": (0\.9|1\.0)' output
expect '^stays,' classes.csv

follow tutorial_pictures
test -s between.png -a -s bars/00003.png

follow tutorial_model_fn
expect '"mean_error": 0\.0' output
test -s wave.onnx

if [[ -d $build/python/lockstep ]]; then
  PATH=$(dirname "$("$source/scripts/python" -c 'import sys; print(sys.executable)')"):$PATH
  export PYTHONPATH=$build/python
  in_three_languages README iris
  in_three_languages docs/migrating own
  save_samples docs/python
  for sample in tour search; do python $sample.py | grep -E '^(0\.[89]|1\.0)'; done
fi

# Building it all again would take minutes, so this only checks that Lockstep configures as a part of another project.
cd "$scratch/install"
sed -i "s|^find_package(Lockstep.*|add_subdirectory(\"$source\" lockstep EXCLUDE_FROM_ALL)|" CMakeLists.txt
cmake -S . -B inside -DCMAKE_PREFIX_PATH="$DEPENDENCIES" >/dev/null
