"""Compile core functions with the options that suit them, and run them in float64."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jpcaci.runner.buffers import aligned


def compiler_options(long_run: bool = True) -> dict[str, Any]:
    """XLA options for `jax.jit` around the core; without `long_run` they favour compile time."""
    if jax.default_backend() != "cpu":
        return {}
    # XLA's own threads would only compete with the runner's.
    skipped = ["cpu-parallel-task-assigner"]
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if jax.__version_info__ >= (0, 11):
        options["xla_backend_optimization_level"] = 1  # still vectorised, and a quarter sooner
    else:
        skipped.append("cse_barrier_expander")  # it drops `loops.stored` before fusion
        options["xla_cpu_use_fusion_emitters"] = long_run
    return options | {"xla_disable_hlo_passes": ",".join(skipped)}


def compiled(
    function: Callable[..., Any], *static: str, long_run: bool = False
) -> Callable[..., Any]:
    """`function`, jitted on first use with those arguments static. It returns NumPy arrays.

    Float64 is switched on for the call and its thread alone.
    """

    @functools.cache
    def jitted() -> Any:
        return jax.jit(
            function, static_argnames=static, compiler_options=compiler_options(long_run)
        )

    def call(*args: Any, **kwargs: Any) -> Any:
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, jitted()(*map(aligned, args), **kwargs))

    return call


def key_of(seed: int) -> jax.Array:
    """`jax.random.key(seed)` for a 64-bit seed, with nothing to compile."""
    words = np.array([seed >> 32, seed & 0xFFFFFFFF], np.uint32)
    return jax.random.wrap_key_data(jax.device_put(words), impl="threefry2x32")
