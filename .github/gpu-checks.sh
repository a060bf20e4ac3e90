#!/usr/bin/env bash
# What a GPU runner does with the commit under test. It is given:
#   SELECTORS  words such as "--op rope --backend cupy", or nothing
#   BASE       the commit to time against, or nothing
#   OUT        where the folders `check` and `bench` belong
set -euo pipefail

read -ra selectors <<<"$SELECTORS"
python -m pip install nox

# The benchmarks run even after a failed check, so that one run shows everything that is wrong.
status=0
nox -s gpu-tests -- --require-gpu --tier full "${selectors[@]}" --out "$OUT/check" || status=1
nox -s bench -- "${selectors[@]}" ${BASE:+--base "$BASE"} --out "$OUT/bench" || status=1
exit "$status"
