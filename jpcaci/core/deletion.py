"""Exact leave-one-out fits: rank-one downdates, and plain refits where those lose digits."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jpcaci.core.fit import Fit
from jpcaci.core.linalg import leading
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.downdate import downdate
from jpcaci.core.linalg.products import diagonal, dot, product, total
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.loops import chunk_size, repair, sum_chunks, window
from jpcaci.core.precision import cancellation_limit, divide
from jpcaci.core.sample import Sample


class Jackknife(NamedTuple):
    sums: Array
    """(4, k) of the powers 0 to 3 of the changes on deletion, over the cells' magnitudes."""

    def standard_error(self, magnitude: Array) -> Array:
        n = self.sums[0]
        return jnp.sqrt((n - 1) / n * self._squares()) * magnitude

    def acceleration(self) -> Array:
        n, first, second, third = self.sums
        cubes = third - 3 * first / n * second + 2 * first * (first / n) ** 2
        return -divide(cubes, 6 * self._squares() ** 1.5)

    def _squares(self) -> Array:
        n, first, second, _ = self.sums
        return jnp.maximum(second - first * (first / n), 0)


def jackknife(sample: Sample, magnitude: Array, counts: Array | None = None) -> Jackknife:
    """The jackknife of the rows, or of a resample whose decomposition is the sample's."""
    return jackknife_of_span(sample, magnitude, 0, len(sample.rows), counts)


def jackknife_of_span(
    sample: Sample, magnitude: Array, first: Array | int, length: int, counts: Array | None = None
) -> Jackknife:
    """The part of its sums that comes from at most `length` rows, from `first` on."""
    n, size, estimate = len(sample.rows), min(rows_at_once(sample), length), sample.evaluate()
    copies = jnp.ones(n, jnp.uint8) if counts is None else counts
    offset = 0 if length == n else jnp.minimum(first, n - length)

    def chunk(start: Array | int, fresh: Array) -> Array:
        start += offset
        fresh &= start + jnp.arange(size) >= first
        weights = jnp.where(fresh, window(copies, start, size), 0).astype(estimate.dtype)
        values = leave_one_out(sample, copies, start, size)
        change = jnp.where(weights[None] > 0, values - estimate[:, None], 0) / magnitude[:, None]
        sums = [dot(change**power, weights) for power in (1, 2, 3)]
        return jnp.stack([jnp.full_like(estimate, weights.sum()), *sums])

    return Jackknife(sum_chunks(chunk, length, size))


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
    matrices *= stretch[:, None] * stretch[None]
    if leading.pays(len(matrices), count):
        result, shares = leading.leading(matrices, stretch, count)
    else:
        result, shares = spectra.of_batch(matrices, stretch)
        shares = jnp.where(spectra.tied_neighbours(result.values)[:count].any(0)[None], 0, shares)
    limit = cancellation_limit(shares)
    return result, (shares[:count] > limit).all(0) & (stretch**2 * limit < 1).all(0)
