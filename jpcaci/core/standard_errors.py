"""Standard errors from derivatives: by the influence function, and by normal theory.

The statistic is differentiated by autodiff, along the fit's response to a change of covariance.
Errors are computed in units of each cell's `magnitude`, so that their squares cannot overflow.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jpcaci.core import perturbation
from jpcaci.core.linalg.products import dot, product, take, total, trailing, transpose
from jpcaci.core.loops import chunk_size, stored, sum_chunks, sum_drawn, window
from jpcaci.core.moments import Moments, pairs
from jpcaci.core.sample import Sample


def by_rows(sample: Sample, magnitude: Array, counts: Array | None = None) -> Array:
    """(k,) sqrt(Σ EIF²) / n for the rows, or for a resample whose decomposition is the sample's."""
    question, n = sample.question, len(sample.rows)
    fitted, fit = sample.whole, sample.fit()

    def squares(rows: Array, weights: Array) -> Array:
        points = stored(fitted.points(rows).T)  # fused into a product, a transpose is very slow
        changes = perturbation.influence(
            fitted.spectrum, points, question.count, question.standardize, sample.basis
        )
        return _sum_of_squares(
            sample.differentiate(fit, changes), weights.astype(rows.dtype), magnitude
        )

    if counts is None:
        size = _directions_at_once(sample, n)
        sums = sum_chunks(
            lambda start, fresh: squares(window(sample.rows, start, size, 0), fresh), n, size
        )
    else:  # a resample holds about 1 - 1 / e of the rows
        size = _directions_at_once(sample, -(-int(0.632 * n + 0.8 * n**0.5) // 8) * 8)
        sums = sum_drawn(
            lambda rows, weights: squares(take(sample.rows, rows), weights), counts, size, magnitude
        )
    return jnp.sqrt(sums) / n * magnitude


def by_moments(sample: Sample, moments: Moments, magnitude: Array) -> Array:
    """(k, b) the same as `by_rows` for a batch, at a cost that does not grow with n.

    An influence value is linear in the row's products of two coordinates, so its variance is a
    quadratic form in their covariance.
    """
    question, fitted = sample.question, sample.whole
    first, second = pairs(len(fitted.mean))
    axes = jnp.eye(len(fitted.mean), dtype=fitted.mean.dtype)[..., None]
    if question.standardize:
        axes = axes / fitted.scale[:, None]
    twice = jnp.asarray(1 + (first != second), axes.dtype)[None, :, None]
    left, right = take(axes, first, axis=1) * twice, take(axes, second, axis=1)
    changes = perturbation.response(
        fitted.spectrum, left, right, question.count, question.standardize, sample.basis
    )
    slopes = sample.differentiate(sample.fit(), changes)
    covariance = moments.covariance_of_products()
    variances = [
        total(transpose(product(each, covariance) * each)) for each in _relative(slopes, magnitude)
    ]
    variance = jnp.maximum(jnp.concatenate(stored(variances)), 0)
    return jnp.sqrt(variance / len(sample.rows)) * magnitude[:, None]


def by_normal_theory(sample: Sample, n: Array | int, magnitude: Array) -> Array:
    """(k,) sqrt(2 tr((G S)²) / (n - 1)), where G is a cell's gradient in the covariance S."""
    question, spectrum = sample.question, sample.whole.spectrum
    first, second = pairs(len(spectrum.values))
    if not question.standardize:  # covariances among the discarded components move nothing
        first, second = (
            each[(first < question.count) | (first == second)] for each in (first, second)
        )
    factor = spectrum.vectors * jnp.sqrt(spectrum.values)[None]
    multiplicity = jnp.asarray(np.where(first == second, 1, 2), factor.dtype)
    fit, size = sample.fit(), _directions_at_once(sample, len(first))

    def chunk(start: Array | int, fresh: Array) -> Array:
        left, right = (
            take(factor, window(jnp.asarray(i), start, size), 1) for i in (first, second)
        )
        changes = perturbation.response(
            spectrum, left, right, question.count, question.standardize, sample.basis
        )
        weights = jnp.where(fresh, window(multiplicity, start, size), 0)
        return _sum_of_squares(sample.differentiate(fit, changes), weights, magnitude)

    return jnp.sqrt(2 * sum_chunks(chunk, len(first), size) / (n - 1)) * magnitude


def _directions_at_once(sample: Sample, directions: int) -> int:
    floats = max(sample.n_cells, sample.n_variables * sample.question.count)
    # Each product packs its left side anew, which needs enough columns to repay it.
    return chunk_size(directions, floats, max(sample.rows.shape[1] // sample.question.count, 16))


def _relative(slopes: list[Array], magnitude: Array) -> list[Array]:
    sizes = jnp.split(1 / magnitude, np.cumsum([len(each) for each in slopes[:-1]]))
    return [each * trailing(size, each.ndim) for each, size in zip(slopes, sizes, strict=True)]


def _sum_of_squares(slopes: list[Array], weights: Array, magnitude: Array) -> Array:
    return jnp.concatenate([dot(each**2, weights) for each in _relative(slopes, magnitude)])
