"""Populations to simulate from. Each is a pytree that knows its covariance."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jpcaci.core.arguments import as_matrix
from jpcaci.core.decomposition import decompose_covariance
from jpcaci.core.linalg.products import dot


class Population(NamedTuple):
    covariance: Array | np.ndarray
    sample: Partial
    """`sample(key, n)` draws n rows."""


def normal(covariance: ArrayLike) -> Population:
    covariance = as_matrix(covariance, "covariance")
    return Population(covariance, Partial(_normal, _symmetric_root(covariance)))


def student_t(covariance: ArrayLike, df: ArrayLike) -> Population:
    """Multivariate t with this covariance, which needs `df` > 2."""
    covariance = as_matrix(covariance, "covariance")
    df = jnp.asarray(df, covariance.dtype)
    return Population(covariance, Partial(_student_t, _symmetric_root(covariance), df))


def exponential(covariance: ArrayLike) -> Population:
    """Independent centred Exp(1) variables times the symmetric root of the covariance."""
    covariance = as_matrix(covariance, "covariance")
    return Population(covariance, Partial(_exponential, _symmetric_root(covariance)))


def empirical(data: ArrayLike) -> Population:
    """The rows of `data`, equally likely. Its covariance therefore has the divisor n."""
    data = as_matrix(data)
    centred = data - data[:1]
    centred -= centred.mean(0, keepdims=True)
    return Population(dot(centred.T, centred / len(data)), Partial(_empirical, data))


def custom(sampler: Callable[[Array, int], Array], covariance: ArrayLike) -> Population:
    """Any JAX function `sampler(key, n)` of n rows whose true covariance is known."""
    return Population(as_matrix(covariance, "covariance"), Partial(sampler))


def _symmetric_root(covariance: Array) -> Array:
    whole, unit = decompose_covariance(covariance, standardize=False)
    values, vectors = whole.spectrum
    return dot(vectors * (jnp.sqrt(values) * unit)[None], vectors.T)


def _normal(root: Array, key: Array, n: int) -> Array:
    return dot(jax.random.normal(key, (n, len(root)), root.dtype), root)


def _student_t(root: Array, df: Array, key: Array, n: int) -> Array:
    normal_key, scale_key = jax.random.split(key)
    chi_square = jax.random.chisquare(scale_key, df, (n, 1), root.dtype)
    return _normal(root, normal_key, n) * jnp.sqrt((df - 2) / chi_square)


def _exponential(root: Array, key: Array, n: int) -> Array:
    return dot(jax.random.exponential(key, (n, len(root)), root.dtype) - 1, root)


def _empirical(data: Array, key: Array, n: int) -> Array:
    return data[jax.random.randint(key, (n,), 0, len(data), jnp.int32)]
