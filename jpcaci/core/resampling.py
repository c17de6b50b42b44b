"""Bootstrap replicates of a sample's statistics, and of their standard errors."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jpcaci.core import deletion, standard_errors
from jpcaci.core.decomposition import Decomposition
from jpcaci.core.linalg import leading
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.products import product
from jpcaci.core.loops import CACHE_FLOATS, chunk_size, map_chunks, repair, window
from jpcaci.core.moments import Moments
from jpcaci.core.precision import cancellation_limit
from jpcaci.core.sample import Sample

EFFICIENT_BATCH = 64
_LARGEST_FOR_FOURTH_MOMENTS = 12
_LARGEST_FOR_MONOMIALS = 256  # beyond, a batch is too short to repay forming them


class Replicates(NamedTuple):
    """Resamples are on the last axis. A resample that failed holds NaN."""

    values: Array
    """(k, b)"""
    crossed: Array
    """(q, b) whether one of the first j components best matches a later one of the sample."""
    influence_errors: Array | None
    jackknife_errors: Array | None

    def first(self, count: int) -> "Replicates":
        return jax.tree.map(lambda each: each[:, :count], self)

    def of_cells(self, cells: slice) -> "Replicates":
        sliced = jax.tree.map(lambda each: each[cells], self)
        return sliced._replace(crossed=self.crossed)


def batches(sample: Sample, n_resamples: int) -> tuple[int, int]:
    """How many resamples to draw, in whole SIMD vectors, and how many of them at once.

    A batch has about 8 MB an array, or up to 64 MB to make its matrix products efficient.
    """
    total = -(-n_resamples // 8) * 8
    n, width = sample.rows.shape
    floats = max(
        n // 8, sample.n_cells, width * min(n, width), sample.n_variables * sample.question.count
    )
    at_least = max(min(EFFICIENT_BATCH, 2**23 // floats), 1)
    return total, chunk_size(total, max(floats, 1024), at_least, budget=2**20)


def replicate(
    sample: Sample, counts: Array, magnitude: Array, influence_errors: bool, jackknife_errors: bool
) -> Replicates:
    """The replicates for each column of `counts` (n, b), with the standard errors asked for."""
    count = sample.question.count
    reference = sample.whole.spectrum.vectors[:, :count]
    # Standard errors need the whole spectrum.
    abridge = not (influence_errors or jackknife_errors) and leading.pays(
        sample.rows.shape[1], count
    )
    by_moments = influence_errors and _moments_pay(sample)

    def refit(index: Array) -> Decomposition:
        whole = sample.refit(counts[:, index], reference)
        return (
            whole._replace(spectrum=leading.abridged(whole.spectrum, count)) if abridge else whole
        )

    def errors_by_rows(index: Array) -> Array:
        return standard_errors.by_rows(
            sample.at(_member(fitted, index)), magnitude, counts[:, index]
        )

    indices = jnp.arange(counts.shape[1])
    if sample.whole.spectrum.is_thin or sample.rows.shape[1] > _LARGEST_FOR_MONOMIALS:
        fitted = jax.tree.map(lambda each: jnp.moveaxis(each, 0, -1), lax.map(refit, indices))
    else:
        moments = Moments.of(sample.rows, counts, 4 if by_moments else 2)
        fitted, shares = _decompose(sample, moments, reference, abridge)
        limit = cancellation_limit(shares)
        fitted = repair(fitted, ~(shares[:count] > limit).all(0), refit)
    fitted = sample.at(fitted).solved(like=sample.fit()).whole

    errors = None
    if by_moments:
        errors = standard_errors.by_moments(sample.at(fitted), moments, magnitude)
        # Fourth moments lose twice the digits that second moments do.
        errors = repair(errors, ~(shares > limit**0.5).all(0), errors_by_rows)
    elif influence_errors:
        errors = lax.map(errors_by_rows, indices).T
    return Replicates(
        sample.at(fitted).evaluate(),
        _crossed(sample, fitted),
        errors,
        _jackknife_errors(sample, fitted, counts, magnitude) if jackknife_errors else None,
    )


def _moments_pay(sample: Sample) -> bool:
    """Whether fourth moments give standard errors sooner than a pass over the rows (measured)."""
    n, width = sample.rows.shape
    n_products, floats_a_row = width * (width + 1) // 2, width + sample.n_cells
    return (
        width <= min(_LARGEST_FOR_FOURTH_MOMENTS, n)
        and n >= 0.7 * n_products**2 - 80
        and (width <= 8 or math.comb(width + 4, 4) < 25 * floats_a_row)
        and sample.n_variables == width
    )


def _member(batch: Decomposition, index: Array) -> Decomposition:
    return jax.tree.map(lambda each: each[..., index], batch)


def _decompose(
    sample: Sample, moments: Moments, reference: Array, abridge: bool
) -> tuple[Decomposition, Array]:
    """Every resample's decomposition, and what share of its terms each eigenvalue kept."""
    axis = np.arange(moments.size, dtype=np.int32)
    matrices = moments.central(axis[:, None], axis[None])
    sizes = jnp.sqrt(moments.raw(axis, axis))
    scale = jnp.ones_like(sizes)
    if sample.question.standardize:
        scale = jnp.sqrt(moments.central(axis, axis))
        matrices *= (1 / scale)[:, None] * (1 / scale)[None]
        sizes /= scale
    if abridge:
        spectrum, shares = leading.leading(matrices, sizes, sample.question.count)
    else:
        spectrum, shares = spectra.of_batch(matrices, sizes)
    if sample.question.standardize:  # a column may have become constant, up to rounding
        shares = jnp.where((sizes**2 * cancellation_limit(sizes) < 1).all(0)[None], shares, 0)
    return Decomposition(spectra.aligned(spectrum, reference), moments.raw(axis), scale), shares


def _crossed(sample: Sample, fitted: Decomposition) -> Array:
    count = sample.question.count
    overlap = fitted.spectrum.vectors[:, :count]
    if sample.question.standardize:
        overlap = product(sample.whole.spectrum.vectors.T, overlap)
    furthest = lax.cummax(jnp.argmax(jnp.abs(overlap), axis=0), axis=0)
    return (furthest > jnp.arange(count)[:, None]) & jnp.isfinite(fitted.spectrum.values[:1])


def _jackknife_errors(
    sample: Sample, fitted: Decomposition, counts: Array, magnitude: Array
) -> Array:
    floats = deletion.rows_at_once(sample) * max(sample.n_cells, sample.rows.shape[1] ** 2)
    size = chunk_size(counts.shape[1], floats, at_least=1, budget=CACHE_FLOATS // 2)

    def one(fitted: Decomposition, counts: Array) -> Array:
        return deletion.jackknife(sample.at(fitted), magnitude, counts).standard_error(magnitude)

    def chunk(start: Array | int) -> Array:
        members = jax.tree.map(lambda each: window(each, start, size), (fitted, counts))
        return jax.vmap(sample.question.mappable(one), -1, -1)(*members)

    return map_chunks(chunk, counts.shape[1], size)
