#!/usr/bin/env bash
# Everything to check on a machine with a GPU, in one call of under ten minutes.
# It needs the dependencies installed, with JAX built for CUDA, but not jpcaci itself.
cd "$(dirname "$0")/.." || exit
export PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

status=0
timeout 290 python3 benchmarks/run.py I C E F D || status=$?
timeout 290 python3 -m pytest -q -n 8 --dist=loadfile || status=$?
exit "$status"
