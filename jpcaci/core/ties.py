"""Influence where kept eigenvalues are tied, and the cells that ties leave without one.

A tie has no preferred basis, but a perturbation picks one: that in which it is diagonal. In that
basis the usual derivative is the one-sided derivative that defines an influence function.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from jpcaci.core import probes
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.products import dot
from jpcaci.core.precision import divide
from jpcaci.core.sample import Sample


def each_in_its_basis(
    derivative: Callable[[Sample, Array], Array], sample: Sample, points: Array
) -> Array:
    """(k, n) `derivative(sample, point)`, with the tied kept eigenvectors turned for each point."""
    count, spectrum = sample.question.count, sample.whole.spectrum
    values, kept = spectrum.values[:count], spectrum.vectors[:, :count]
    labels = spectra.group_labels(spectra.tied_neighbours(values))

    def one(point: Array) -> Array:
        scores = dot(point, kept)
        change = jnp.outer(scores, scores)
        if sample.question.standardize:
            change -= values[:, None] * dot(kept.T, point[:, None] ** 2 * kept)
        change = jnp.where(labels[:, None] == labels[None], change, 0)
        # Shifts larger than the change keep the groups apart and in order.
        shifts = (3 * (labels[-1] - labels) + 2).astype(change.dtype)
        turn = spectra.of_matrix(divide(change, jnp.linalg.norm(change)) + jnp.diag(shifts))
        turn = spectra.aligned(turn, jnp.eye(count, dtype=change.dtype))
        turned = spectrum._replace(
            vectors=spectrum.vectors.at[:, :count].set(dot(kept, turn.vectors))
        )
        return derivative(sample.with_spectrum(turned), point)

    return lax.map(one, points).T


def undefined_cells(
    sample: Sample, kind: str, linked: Array | None = None, two_sided: bool = False
) -> Array:
    """(k,) the cells that have no influence of this kind because of ties, or of `linked` pairs.

    With `two_sided`, a one-sided derivative, such as a tied eigenvalue has, does not count.
    """
    linked = spectra.tied_neighbours(sample.whole.spectrum.values) if linked is None else linked
    magnitude, count = probes.magnitudes(sample), sample.question.count
    found = probes.dependence(sample, linked, magnitude)
    if kind.startswith("second"):
        return found.on_vectors | found.on_values | found.on_values_squared
    if two_sided:
        return found.on_vectors | found.on_values
    if kind == "sample" or count > len(linked):
        return found.on_vectors
    labels = spectra.group_labels(linked)
    across_cut = linked & (labels[:-1] == labels[count])
    return found.on_vectors | probes.dependence(sample, across_cut, magnitude).on_values
