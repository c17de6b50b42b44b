"""From data or a covariance matrix to a spectrum, whatever the offset and the unit."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.products import dot, gram
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.loops import (
    CACHE_FLOATS,
    FlatRows,
    chunk_size,
    replace_if,
    row_window,
    stored,
    sum_chunks,
    window,
)
from jpcaci.core.precision import power_of_two

STREAMED_FLOATS = 2**17
"""Data larger than this are read in chunks, so that no copy of them is made."""


class Decomposition(NamedTuple):
    """The spectrum of the covariance (divisor n) of `(rows - mean) / scale`; batch axes last."""

    spectrum: Spectrum
    mean: Array
    scale: Array
    rotations: Any = None
    """The `Fit.rotations` that belong to this spectrum, once they are solved."""

    def points(self, rows: Array) -> Array:
        """(n, p) the rows, centred and scaled."""
        return (rows - self.mean[None]) * (1 / self.scale)[None]


class Frame(NamedTuple):
    """An origin and units (p,) in which the data are of size about 1."""

    origin: Array
    units: Array
    unit: Array
    """What a fit in this frame must carry: the common unit, or 1 for correlations."""

    def rows(self, data: Array) -> Array:
        return (data - self.origin[None]) * (1 / self.units)[None]


def locate(
    data: Array, weights: Array, standardize: bool, count: int, reference: Array | None = None
) -> tuple[Frame, Decomposition]:
    """A frame for `data`, and their decomposition in it. `weights` sum to 1.

    Signs agree with `reference`, or else make each eigenvector's largest element positive.
    """
    data, weights = lax.stop_gradient((data, weights))

    def carefully() -> tuple[Frame, Decomposition]:
        frame = _frame(data, weights, standardize)
        return frame, decompose(frame.rows(data), weights, standardize, count)

    if is_streamed(data.shape):
        frame = rough_frame(data[:: stride(len(data))], standardize)
        whole, in_range = of_moments(*moments(frame, data, weights), standardize)
        trusted = in_range & spectra.is_well_conditioned(whole.spectrum, count)
        frame, whole = replace_if(~trusted, (frame, whole), carefully)
    else:
        frame, whole = carefully()
    spectrum = spectra.oriented(whole.spectrum)
    if reference is not None:
        spectrum = spectra.aligned(spectrum, lax.stop_gradient(reference))
    return frame, whole._replace(spectrum=spectrum)


def _frame(data: Array, weights: Array, standardize: bool) -> Frame:
    shifted = data - data[jnp.argmax(weights)][None]
    deviations = jnp.abs(shifted - dot(weights, shifted)[None])
    reach = jnp.where(weights[:, None] > 0, deviations, 0).max(0)
    extents = power_of_two(reach)
    # The mean would not do as the origin: one wild row drags it far from all the others,
    # and then the resamples without that row lose their digits.
    origin = data[jnp.argmin(dot(deviations, 1 / extents))]
    if standardize:
        return Frame(origin, extents, jnp.ones((), data.dtype))
    unit = power_of_two(reach.max())
    return Frame(origin, jnp.full_like(extents, unit), unit)


def is_streamed(shape: tuple[int, ...]) -> bool:
    """Whether to try one pass over the data first: `rough_frame`, `moments`, `of_moments`."""
    n, p = shape
    return n * p > STREAMED_FLOATS and n >= 4 * p


def stride(n: int) -> int:
    """The step between the rows that give a rough frame."""
    return max(n // 64, 1)


def rough_frame(few: Array, standardize: bool) -> Frame:
    return _frame(few, jnp.full(len(few), 1 / len(few), few.dtype), standardize)


def moments(frame: Frame, data: Array | FlatRows, weights: Array) -> tuple[Array, Array]:
    """Σ w x and Σ w x xᵀ in `frame`."""
    n, p = data.shape
    # From 0.11 on, XLA would spread a larger product over threads that the runner keeps busy.
    budget = CACHE_FLOATS // (4 if jax.__version_info__ < (0, 11) else 16)
    size = chunk_size(n, p, at_least=p, budget=budget)

    def chunk(start: Array | int, fresh: Array) -> tuple[Array, Array]:
        roots = jnp.sqrt(jnp.where(fresh, window(weights, start, size), 0))
        rows = stored(frame.rows(row_window(data, start, size)) * roots[:, None])
        return dot(roots, rows), gram(rows)

    return sum_chunks(chunk, n, size)


def of_moments(mean: Array, moment: Array, standardize: bool) -> tuple[Decomposition, Array]:
    """The decomposition, and whether the frame was near enough to the data's centre and size."""
    covariance = moment - jnp.outer(mean, mean)
    variances = jnp.diagonal(covariance)
    scale = jnp.sqrt(variances) if standardize else jnp.ones_like(mean)
    spectrum = spectra.of_matrix(covariance / scale[:, None] / scale[None])
    size = variances if standardize else variances.max()
    in_range = jnp.abs(jnp.log2(size)) < jnp.finfo(mean.dtype).maxexp / 8
    return Decomposition(spectrum, mean, scale), in_range.all() & (mean**2 <= 16 * size).all()


def decompose(
    rows: Array, weights: Array, standardize: bool, count: int, is_refit: bool = False
) -> Decomposition:
    """The plain, accurate path for one weighted sample. `weights` sum to 1.

    Under `standardize`, a column that is constant where the weights are positive gives NaN.
    """
    rows, weights = lax.stop_gradient((rows, weights))
    anchor = rows[jnp.argmax(weights)]  # measured from one of its values, a constant is exactly 0
    shifted = rows - anchor[None]
    mean = dot(weights, shifted)
    deviations = (shifted - mean[None]) * jnp.sqrt(weights)[:, None]
    scale = jnp.ones_like(mean)
    if standardize:
        scale = jnp.linalg.norm(deviations, axis=0)
        deviations /= scale[None]
    # Only the sample's own null directions are ever needed.
    solve = spectra.of_wide_rows if is_refit and rows.shape[1] > len(rows) else spectra.of_rows
    return Decomposition(solve(deviations, count), anchor + mean, scale)


def decompose_covariance(matrix: Array, standardize: bool) -> tuple[Decomposition, Array]:
    """The decomposition of a covariance matrix, and the unit of its eigenvalues' roots."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"covariance has shape {matrix.shape}; give a square matrix.")
    matrix = lax.stop_gradient(matrix)
    deviations = jnp.sqrt(jnp.diagonal(matrix))
    unit = jnp.ones_like(deviations[0]) if standardize else power_of_two(deviations.max())
    scale = deviations if standardize else jnp.ones_like(deviations)
    rows = spectra.square_root_rows(matrix) / (scale * unit)[None]
    spectrum = spectra.oriented(spectra.of_rows(rows, len(rows)))
    return Decomposition(spectrum, jnp.zeros_like(scale), scale), unit
