"""Rotated components: W* = W T, A* = A T⁻ᵀ and Z* = Z T⁻ᵀ, where X ≈ Z Wᵀ and Z = X A."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jpcaci.core.arguments import as_matrix
from jpcaci.core.fit import Fit
from jpcaci.core.linalg.inverse import dual
from jpcaci.core.linalg.products import dot
from jpcaci.core.precision import divide, root
from jpcaci.core.rotation import ordering, search
from jpcaci.core.rotation.scheme import Criterion, Scheme


class Rotated(NamedTuple):
    loadings: Array
    """(p, q) W*"""
    coefficients: Array
    """(p, q) A*"""
    rotation_matrix: Array
    """(q, q) T"""
    score_correlation: Array
    explained_variance: Array
    """(q,) the diagonal of cov(Z*) W*ᵀW*, whose sum rotation does not change."""
    criterion_value: Array
    converged: Array


class Unrotated(NamedTuple):
    """W, A, and the scores' standard deviations (q,) over `unit`."""

    loadings: Array
    coefficients: Array
    deviations: Array
    unit: Array

    @classmethod
    def of(cls, source: Fit | Array, scheme: Scheme) -> "Unrotated":
        if isinstance(source, Fit):
            sizes = root(source.variances)[None]
            stretch = (sizes * source.unit) ** (scheme.normalization - 2)
            deviations = sizes[0] ** (3 - scheme.normalization)
            unit = source.unit ** (3 - scheme.normalization)
            vectors = source.eigenvectors
            return cls(vectors * stretch, vectors / stretch, deviations, unit)
        pair = (source, dual(source))
        ones = jnp.ones_like(source[0])
        return cls(*(pair if scheme.target == "loadings" else pair[::-1]), ones, ones[0])

    def target(self, scheme: Scheme) -> Array:
        return self.loadings if scheme.target == "loadings" else self.coefficients


class Unsolved(Exception):
    """A statistic rotates its fit by a scheme that has not been solved for it."""


def rotate(
    fit_or_matrix: Fit | ArrayLike,
    criterion: Criterion = "varimax",
    normalization: int = 3,
    target: str = "loadings",
    kaiser: bool = True,
    **options: Any,
) -> Rotated:
    """Rotate a fit's components, or a matrix as it stands. The options are `jpcaci.rotate`'s.

    Derivatives of any order come from the optimality condition. Inside a statistic, the columns
    of a rotated fit take the order and signs of the sample's, and are NaN if the search failed.

    >>> rotate(jnp.array([[0.8, 0.6], [0.3, -0.4]])).explained_variance.round(4).tolist()
    [1.0, 0.25]
    """
    scheme = Scheme.of(criterion, normalization, target, kaiser, **options)
    source = fit_or_matrix if isinstance(fit_or_matrix, Fit) else as_matrix(fit_or_matrix, "matrix")
    return rotate_by(source, scheme)


def rotate_by(source: Fit | Array, scheme: Scheme, starts: Array | None = None) -> Rotated:
    """`rotate` for a scheme. Given as an array, other `starts` need no compiling."""
    if not isinstance(source, Fit) or source.rotations is None:
        return _differentiable(source, scheme, *solve(source, scheme, starts))
    found = _found(source, scheme)
    return _differentiable(source, scheme, found, jnp.isfinite(found).all())


def _found(fit: Fit, scheme: Scheme) -> Array:
    for each in fit.rotations or ():
        if each.scheme == scheme:
            return each.found
    raise Unsolved(scheme)


def solve(
    source: Fit | Array,
    scheme: Scheme,
    starts: Array | None = None,
    like: Fit | None = None,
) -> tuple[Array, Array]:
    """The search's result, ordered and signed, and whether it converged.

    `like` is another fit, whose own result is tried first and decides the order and signs.
    """
    source, like = lax.stop_gradient((source, like))
    unrotated = Unrotated.of(source, scheme)
    matrix = unrotated.target(scheme)
    p, count = matrix.shape
    if p < count:
        raise ValueError(
            f"matrix has shape {matrix.shape}; give a row for each variable and a column for "
            "each component, with no more columns than rows."
        )
    starts = jnp.asarray(scheme.starts(count) if starts is None else starts, matrix.dtype)
    if like is not None:
        starts = jnp.concatenate([_found(like, scheme)[None], starts])
    found, converged = search.optimum(matrix, scheme, starts)
    if count == 1:
        return found, converged

    rotated = _result(unrotated, scheme, found, converged)
    columns = getattr(rotated, scheme.target)
    if like is None:
        relative = unrotated._replace(unit=1 / jnp.abs(unrotated.loadings).max())
        sizes = _result(relative, scheme, found, converged).explained_variance
        change = ordering.by_size(columns, sizes)
    else:
        other = _result(Unrotated.of(like, scheme), scheme, _found(like, scheme), converged)
        change = ordering.like(columns, getattr(other, scheme.target))
    free = search.keeps_value(matrix, scheme, found, change) & jnp.isfinite(columns).all()
    return jnp.where(free, dot(found, change), found), converged & jnp.isfinite(columns).all()


def _differentiable(source: Fit | Array, scheme: Scheme, found: Array, converged: Array) -> Rotated:
    unrotated = Unrotated.of(source, scheme)
    found = search.differentiable(unrotated.target(scheme), scheme, found)
    return _result(unrotated, scheme, found, converged)


def _result(unrotated: Unrotated, scheme: Scheme, found: Array, converged: Array) -> Rotated:
    matrix = unrotated.target(scheme)
    turn = search.completed(matrix, scheme, found)
    pair = (turn, dual(turn) if scheme.oblique else turn)
    forward, backward = pair if scheme.target == "loadings" else pair[::-1]
    loadings = dot(unrotated.loadings, forward)

    factor = unrotated.deviations[:, None] * backward
    covariance = dot(factor.T, factor)
    deviations = root(jnp.diagonal(covariance))
    scaled = loadings * unrotated.unit
    return Rotated(
        loadings,
        dot(unrotated.coefficients, backward),
        forward,
        divide(covariance, deviations[:, None] * deviations[None]),
        (covariance * dot(scaled.T, scaled)).sum(0),
        scheme.value(dot(search.weighted(matrix, scheme), found)),
        converged,
    )
