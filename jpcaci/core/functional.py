"""Influence for any JAX function of (data, weights), which need have nothing to do with PCA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jpcaci.core.arguments import as_weights
from jpcaci.core.linalg.products import dot
from jpcaci.core.loops import chunk_size


@dataclass(frozen=True)
class Functional:
    """Marks `function(data, weights)` as a statistic of the weighted rows themselves.

    The weights sum to 1. A row of weight 0 must count as absent. Without `vectorize`, the function
    is never batched.
    """

    function: Callable[[Array, Array], Any]
    name: str = "statistic"
    vectorize: bool = True

    def __call__(self, data: Array, weights: Array) -> Array:
        return jnp.asarray(self.function(data, weights)).astype(data.dtype)


def gradient(functional: Functional, data: Array, weights: Array) -> Array:
    """(k, n) the derivative towards each row, by one reverse pass for each of the k cells."""
    value, pull_back = jax.vjp(lambda weights: functional(data, weights).ravel(), weights)

    def of_cell(cell: Array) -> Array:
        (slopes,) = pull_back(jax.nn.one_hot(cell, len(value), dtype=value.dtype))
        return slopes - dot(slopes, weights)

    at_once = chunk_size(len(value), data.size, at_least=1, budget=2**22)
    return lax.map(
        of_cell, jnp.arange(len(value)), batch_size=at_once if functional.vectorize else None
    )


def empirical(functional: Functional, data: Array, points: Array | None) -> Array:
    """(k, points) first derivatives; towards the rows of `data` by default."""
    rows, weights, first = _with_points(data, points)
    return gradient(functional, rows, weights)[:, first:]


def second_derivative(functional: Functional, data: Array, points: Array | None) -> Array:
    """(k, points) second derivatives. Each costs a pass over the data."""
    rows, weights, first = _with_points(data, points)

    def towards(row: Array) -> Array:
        direction = jax.nn.one_hot(row, len(rows), dtype=rows.dtype) - weights
        return derivative(
            lambda step: functional(rows, weights + step * direction).ravel(), 2, rows
        )

    return _for_rows(towards, rows, first, functional.vectorize)


def leave_one_out(functional: Functional, data: Array) -> Array:
    """(k, n) the cells with each row's weight set to 0."""

    def without(row: Array) -> Array:
        return functional(data, as_weights(jnp.arange(len(data)) != row, data)).ravel()

    return _for_rows(without, data, 0, functional.vectorize)


def derivative(path: Callable[[Array], Array], order: int, like: Array) -> Array:
    """The derivative of that order of `path` at 0, in forward mode."""
    for _ in range(order):
        path = jax.jacfwd(path)
    return path(jnp.zeros((), like.dtype))


def _for_rows(compute: Callable[[Array], Array], data: Array, first: int, vectorize: bool) -> Array:
    at_once = chunk_size(len(data) - first, data.size, at_least=1, budget=2**18)
    return lax.map(
        compute, jnp.arange(first, len(data)), batch_size=at_once if vectorize else None
    ).T


def _with_points(data: Array, points: Array | None) -> tuple[Array, Array, int]:
    """The data followed by `points` at weight 0, and where the rows asked about begin."""
    weights = as_weights(None, data)
    if points is None:
        return data, weights, 0
    return jnp.concatenate([data, points]), jnp.pad(weights, (0, len(points))), len(data)
