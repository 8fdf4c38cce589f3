#!/usr/bin/env bash
# usage: api_reference.sh SOURCE_DIR
set -euo pipefail

pages=$(dirname "$("$1/scripts/api-reference")")
grep -q train_and_evaluate "$pages/classlockstep_1_1Estimator.html"
grep -q lockstep/estimator.h "$pages/classlockstep_1_1Estimator.html"
if compgen -G "$pages/*detail*"; then
  echo "the reference has pages of internals" >&2
  exit 1
fi
