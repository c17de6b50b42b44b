"""Exact leave-one-out fits: rank-one downdates, and plain refits where those lose digits."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jpcaci.core.fit import Fit
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.downdate import downdate
from jpcaci.core.linalg.products import diagonal, dot, product, total
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.loops import chunk_size, repair, sum_chunks, window
from jpcaci.core.precision import cancellation_limit, divide
from jpcaci.core.sample import Sample


class Jackknife(NamedTuple):
    standard_error: Array
    acceleration: Array


def jackknife(sample: Sample, counts: Array, magnitude: Array) -> Jackknife:
    """The jackknife of the rows under `counts`, whose decomposition is the sample's."""
    n, size = len(sample.rows), rows_at_once(sample)
    estimate = sample.evaluate()

    def chunk(start: Array | int, fresh: Array) -> list[Array]:
        weights = jnp.where(fresh, window(counts, start, size), 0).astype(estimate.dtype)
        values = leave_one_out(sample, counts, start, size)
        change = jnp.where(weights[None] > 0, values - estimate[:, None], 0) / magnitude[:, None]
        return [dot(change**power, weights) for power in (1, 2, 3)]

    first, second, third = sum_chunks(chunk, n, size)
    mean = first / n
    squares = jnp.maximum(second - first * mean, 0)
    cubes = third - 3 * mean * second + 2 * first * mean**2
    return Jackknife(jnp.sqrt((n - 1) / n * squares) * magnitude, -divide(cubes, 6 * squares**1.5))


def rows_at_once(sample: Sample) -> int:
    width = sample.rows.shape[1] if sample.question.standardize else sample.question.count + 1
    return chunk_size(len(sample.rows), max(sample.n_cells, sample.n_variables * width))


def leave_one_out(
    sample: Sample,
    counts: Array,
    start: Array | int,
    size: int,
    evaluate_refit: Callable[[Sample], Array] = Sample.evaluate,
) -> Array:
    """(k, size) the cells after taking one copy of each of `size` rows out of `counts`.

    Signs agree with the sample's. The result for a row whose count is 0 has no meaning.
    """
    shorter, fitted = sample.with_one_row_less(), sample.whole
    reference = fitted.spectrum.vectors[:, : sample.question.count]
    points = fitted.points(window(sample.rows, start, size, axis=0)).T
    removed = points / (len(sample.rows) - 1) ** 0.5

    if not sample.question.standardize:
        fit, trusted = _downdated_covariance(shorter, fitted.spectrum, removed)
        values = sample.question.evaluate(sample.question.solved(fit, like=sample.fit()))
    elif not fitted.spectrum.is_thin:
        spectrum, trusted = _downdated_correlation(fitted.spectrum, removed, sample.question.count)
        values = shorter.with_spectrum(spectra.aligned(spectrum, reference)).evaluate()
    else:  # with p > n, a thin refit costs less than a p by p matrix
        values, trusted = (
            jnp.full((sample.n_cells, size), jnp.nan, points.dtype),
            jnp.zeros(size, bool),
        )

    def refit(index: Array) -> Array:
        remaining = counts.astype(points.dtype).at[start + index].add(-1)
        return evaluate_refit(shorter.with_spectrum(sample.refit(remaining, reference).spectrum))

    wanted = (window(counts, start, size) > 0) & jnp.isfinite(fitted.spectrum.values[0])
    return repair(values, wanted & ~trusted, refit)


def _downdated_covariance(sample: Sample, spectrum: Spectrum, removed: Array) -> tuple[Fit, Array]:
    n = len(sample.rows)
    scores = product(spectrum.vectors.T, removed[:, None])[:, 0]
    (values, vectors), trusted = downdate(spectrum.values, scores, sample.question.count)
    vectors = product(sample.to_variables(spectrum.vectors), vectors)
    trace = spectrum.values.sum() - total(scores**2)
    return Fit(
        values * n / (n - 1), vectors, vectors, trace * n / (n - 1), sample.unit
    ), trusted.all(0)


def _downdated_correlation(
    spectrum: Spectrum, removed: Array, count: int
) -> tuple[Spectrum, Array]:
    correlation = dot(spectrum.vectors * spectrum.values[None], spectrum.vectors.T)
    matrices = correlation[..., None] - removed[:, None] * removed[None]
    stretch = 1 / jnp.sqrt(diagonal(matrices))
    result, shares = spectra.of_batch(matrices * stretch[:, None] * stretch[None], stretch)
    limit = cancellation_limit(shares)
    apart = ~spectra.tied_neighbours(result.values)[:count].any(0)
    return result, apart & (shares[:count] > limit).all(0) & (stretch**2 * limit < 1).all(0)
