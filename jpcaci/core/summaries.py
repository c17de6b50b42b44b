"""One number a row for the size of its influence, computed a chunk of rows at a time."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jpcaci.core import perturbation, probes, tilting
from jpcaci.core.decomposition import Frame
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.products import dot
from jpcaci.core.loops import chunk_size, map_chunks, sum_chunks
from jpcaci.core.precision import divide, negligible, power_of_two, tie_gap
from jpcaci.core.sample import Sample
from jpcaci.core.statistics import NAMED

MOST_CELLS_FOR_COVARIANCE = 2048


class Sizes(NamedTuple):
    norm: Array
    """(n,) the Euclidean norm of the row's influence over all cells."""
    cooks_distance: Array
    """(n,) δᵀ V⁺ δ, for the change δ = EIF / (n - 1) and the covariance V = Σ EIF EIFᵀ / n²."""
    is_diagonal: Array
    """V was replaced by its diagonal, as the cells were too many to estimate it."""


def of_statistic(frame: Frame, sample: Sample, data: Array) -> Sizes:
    """The sizes of each row's empirical influence on the sample's statistic."""
    n = len(data)
    if sample.question.statistics == (NAMED["projector"],):
        return of_subspace(frame, sample, data)
    size = tilting.rows_at_once(sample, n)

    def influence(start: Array | int) -> Array:
        changes = tilting.changes_of_fit(
            sample, tilting.points_of(frame, sample, data, start, size)
        )
        return jnp.concatenate(sample.differentiate(sample.fit(), changes))

    return of_chunks(influence, n, size, probes.magnitudes(sample))


def of_subspace(frame: Frame, sample: Sample, data: Array) -> Sizes:
    """The same for the projector, from p·q numbers a row that have the p·p numbers' norms."""
    question, spectrum = sample.question, sample.whole.spectrum
    size = chunk_size(len(data), sample.n_variables * question.count)
    # The influence values are least correlated in the eigenbasis, which suits a diagonal V.
    basis = None if spectrum.is_thin else spectrum.vectors.T

    def influence(start: Array | int) -> Array:
        points = tilting.points_of(frame, sample, data, start, size).T
        change = perturbation.influence(
            spectrum, points, question.count, question.standardize, basis
        )
        across = (
            change.subspace
            if basis is None or question.count == len(basis)
            else change.subspace[question.count :]
        )
        return 2**0.5 * across.reshape(-1, size)

    n_cells = len(jax.eval_shape(influence, 0))
    return of_chunks(influence, len(data), size, jnp.ones(n_cells, data.dtype))


def of_chunks(
    influence: Callable[[Array | int], Array], n: int, size: int, magnitude: Array
) -> Sizes:
    """The sizes, given `influence(start)`, (k, size), and each cell's magnitude (k,)."""
    diagonal = len(magnitude) > min(MOST_CELLS_FOR_COVARIANCE, n - 2)

    def products(start: Array | int, fresh: Array) -> Array:
        block = jnp.where(fresh[None], influence(start), 0) / magnitude[:, None]
        return (block**2).sum(1) if diagonal else dot(block, block.T)

    moment = sum_chunks(products, n, size)
    spread = jnp.sqrt(moment if diagonal else jnp.diagonal(moment))
    inverse_spread = divide(1, jnp.where(spread <= negligible(spread) * n**0.5, 0, spread))
    if not diagonal:
        values, vectors = spectra.of_matrix(moment * inverse_spread[:, None] * inverse_spread[None])
        values = jnp.where(values <= tie_gap(values) * values[0], 0, values)
        whiten = divide(1, jnp.sqrt(values))[:, None] * vectors.T
    unit = power_of_two((spread * magnitude).max())

    def sizes(start: Array | int) -> tuple[Array, Array]:
        block = influence(start)
        standardised = block / magnitude[:, None] * inverse_spread[:, None]
        whitened = standardised if diagonal else dot(whiten, standardised)
        distance = (whitened**2).sum(0) * (n / (n - 1)) ** 2
        return jnp.linalg.norm(block / unit, axis=0) * unit, distance

    return Sizes(*map_chunks(sizes, n, size), jnp.asarray(diagonal))
