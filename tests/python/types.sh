#!/usr/bin/env bash
# usage: types.sh BUILD_DIR
# mypy checks the built package with its stubs, and a program that uses it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"

MYPYPATH=$1/python mypy --strict --ignore-missing-imports --allow-subclassing-any --cache-dir "$1/mypy" \
  --python-executable "$(scripts/python -c 'import sys; print(sys.executable)')" \
  "$1/python/lockstep" tests/python/typed_program.py
