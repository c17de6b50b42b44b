"""Compile core functions with the options that suit them, and run them in float64."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np


def compiler_options(long_run: bool = True) -> dict[str, Any]:
    """XLA options for `jax.jit` around jpcaci's core; without `long_run` they favour compile time."""
    if jax.default_backend() != "cpu":
        return {}
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if jax.__version_info__ >= (0, 11):
        # Level 1 still vectorises here, and compiles a quarter faster.
        return options | {"xla_backend_optimization_level": 1}
    # This pass would remove `loops.stored` before the fusion that it is there to stop.
    options["xla_disable_hlo_passes"] = "cse_barrier_expander"
    return options if long_run else options | {"xla_cpu_use_fusion_emitters": False}


def compiled(function: Callable[..., Any], *static: str, long_run: bool = False) -> Callable[..., Any]:
    """`function`, jitted on first use with those arguments static. It returns NumPy arrays.

    Float64 is switched on for the call and its thread alone.
    """

    @functools.cache
    def jitted() -> Any:
        return jax.jit(function, static_argnames=static, compiler_options=compiler_options(long_run))

    def call(*args: Any, **kwargs: Any) -> Any:
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, jitted()(*args, **kwargs))

    return call


def key_of(seed: int) -> jax.Array:
    """`jax.random.key(seed)` for a 64-bit seed, with nothing to compile."""
    words = np.array([seed >> 32, seed & 0xFFFFFFFF], np.uint32)
    return jax.random.wrap_key_data(words, impl="threefry2x32")
