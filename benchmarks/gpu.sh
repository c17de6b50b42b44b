#!/usr/bin/env bash
# Everything to check on a machine with a GPU, in one call of under ten minutes.
# It needs the dependencies installed, with JAX built for CUDA, but not jpcaci itself.
cd "$(dirname "$0")/.." || exit
export PYTHONPATH=.${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

status=0
timeout 270 python3 -m pytest -q -n 4 --dist=loadfile --ignore=tests/test_cli.py --ignore=jpcaci/cli --ignore=jpcaci/__main__.py || status=$?
timeout 300 python3 benchmarks/run.py I C E F D || status=$?
exit "$status"
