"""Weighted covariance and correlation PCA as differentiable functions."""

import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jpcaci.core.arguments import as_matrix, as_weights, component_count, divisor_factor
from jpcaci.core.decomposition import decompose_covariance, locate
from jpcaci.core.fit import Fit
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.derivatives import eigenpairs, without_derivative
from jpcaci.core.linalg.products import dot
from jpcaci.core.linalg.spectrum import Spectrum


def pca(
    data: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    n_components: int | None = None,
    standardize: bool = False,
    ddof: int = 1,
    reference: Array | None = None,
) -> Fit:
    """PCA of weighted rows, differentiable to any order in `data` and in `weights`.

    Only the ratios of the weights matter. The covariance is the weighted distribution's, times
    n / (n - ddof) for n rows. Each eigenvector agrees in sign with its column of `reference`,
    or else has its largest element positive. A tie across the cut gives NaN derivatives.

    >>> pca(jnp.array([[2.0, 0.0], [-2.0, 0.0], [0.0, 0.0]])).eigenvalues.round(4).tolist()
    [4.0, 0.0]
    """
    data = as_matrix(data)
    count = component_count(n_components, *data.shape)
    weights = as_weights(weights, data)
    frame, whole = locate(data, weights, standardize, count, reference)
    # Around the frozen mean the moving mean is tiny, so subtracting its square cancels nothing.
    rows = frame.rows(data) - whole.mean[None]
    mean = dot(weights, rows)
    variances = dot(weights, rows**2) - mean**2
    multiply = Partial(covariance_times, rows, weights, mean)
    unit = frame.unit * divisor_factor(len(data), ddof, standardize)
    return differentiable_fit(multiply, variances, whole.spectrum, count, standardize, unit)


def pca_from_covariance(
    covariance: ArrayLike, *, n_components: int | None = None, standardize: bool = False
) -> Fit:
    """PCA of a covariance matrix, differentiable to any order in it."""
    matrix = as_matrix(covariance, "covariance")
    whole, unit = decompose_covariance(matrix, standardize)
    count = component_count(n_components, len(matrix) + 1, len(matrix))
    units = whole.scale if standardize else jnp.full_like(whole.scale, unit)
    matrix = matrix / units[:, None] / units[None]
    multiply = Partial(dot, (matrix + matrix.T) / 2)
    return differentiable_fit(
        multiply, jnp.diagonal(matrix), whole.spectrum, count, standardize, unit
    )


def differentiable_fit(
    multiply: Partial,
    variances: Array,
    spectrum: Spectrum,
    count: int,
    standardize: bool,
    unit: Array,
    mark_ties: bool = True,
) -> Fit:
    """The fit of a covariance given by its product and diagonal, and already decomposed."""
    total = variances.sum()
    if standardize:
        multiply = Partial(_correlation_times, multiply, lax.rsqrt(variances))
        total = jnp.full_like(total, len(variances))
    groups = spectra.group_labels(spectra.tied_neighbours(spectrum.values))
    values, vectors = eigenpairs(multiply, spectrum, groups, count)
    _, subspace = eigenpairs(multiply, spectrum, jnp.arange(len(groups)) < count, count)
    if mark_ties and count < len(groups):
        split = groups[:count] == groups[count]
        values = without_derivative(split & (spectrum.values[:count] > 0), values)
        vectors = without_derivative(split[None], vectors)
        subspace = without_derivative(split[None], subspace)
    return Fit(values, vectors, subspace, total, unit)


def covariance_times(rows: Array, weights: Array, mean: Array, block: Array) -> Array:
    """(Σ w x xᵀ - mean meanᵀ) times `block`, multiplied in the cheaper order."""
    if rows.shape[1] < min(len(rows), 2 * block.shape[1]):
        moment = dot(dot(rows.T, weights[:, None] * rows), block)
    else:
        moment = dot((weights[:, None] * dot(rows, block)).T, rows).T
    return moment - jnp.outer(mean, dot(mean, block))


def _correlation_times(multiply: Partial, inverse_scale: Array, block: Array) -> Array:
    return inverse_scale[:, None] * multiply(inverse_scale[:, None] * block)
