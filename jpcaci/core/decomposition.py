"""Weighted covariance and correlation PCA."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from jpcaci.core.fit import Fit
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.linalg.derivatives import eigenpairs, without_derivative
from jpcaci.core.linalg.products import dot
from jpcaci.core.linalg.spectrum import Spectrum
from jpcaci.core.precision import power_of_two


class Decomposition(NamedTuple):
    """The spectrum of the covariance (divisor n) of `(rows - mean) / scale`; batch axes last."""

    spectrum: Spectrum
    mean: Array
    scale: Array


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
    rows, unit = rescaled(data, weights, standardize)
    whole = signed(decompose(rows, weights, standardize, count), reference)
    # Around the frozen mean the moving mean is tiny, so subtracting its square cancels nothing.
    rows = rows - whole.mean[None]
    mean = dot(weights, rows)
    variances = dot(weights, rows**2) - mean**2
    multiply = Partial(_covariance_times, rows, weights, mean)
    unit = unit * divisor_factor(len(data), ddof, standardize)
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
    return differentiable_fit(multiply, jnp.diagonal(matrix), whole.spectrum, count, standardize, unit)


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


def _covariance_times(rows: Array, weights: Array, mean: Array, block: Array) -> Array:
    return dot(rows.T, weights[:, None] * dot(rows, block)) - jnp.outer(mean, dot(mean, block))


def _correlation_times(multiply: Partial, inverse_scale: Array, block: Array) -> Array:
    return inverse_scale[:, None] * multiply(inverse_scale[:, None] * block)


def decompose(rows: Array, weights: Array, standardize: bool, count: int) -> Decomposition:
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
    return Decomposition(spectra.of_rows(deviations, count), anchor + mean, scale)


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


def signed(whole: Decomposition, reference: Array | None) -> Decomposition:
    spectrum = spectra.oriented(whole.spectrum)
    if reference is not None:
        spectrum = spectra.aligned(spectrum, lax.stop_gradient(reference))
    return whole._replace(spectrum=spectrum)


def rescaled(data: Array, weights: Array, standardize: bool) -> tuple[Array, Array]:
    """Rows of size about 1 around a typical row, and the unit that a fit of them must carry."""
    origin, units = origin_and_units(data, weights, standardize)
    unit = jnp.ones_like(units[0]) if standardize else units[0]
    return (data - origin[None]) / units[None], unit


def origin_and_units(data: Array, weights: Array, standardize: bool) -> tuple[Array, Array]:
    data, weights = lax.stop_gradient((data, weights))
    shifted = data - data[jnp.argmax(weights)][None]
    deviations = jnp.abs(shifted - dot(weights, shifted)[None])
    extent = jnp.where(weights[:, None] > 0, deviations, 0).max(0)
    units = power_of_two(extent if standardize else jnp.full_like(extent, extent.max()))
    # The mean would not do as the origin: one wild row drags it far from all the others,
    # and then the resamples without that row lose their digits.
    distance = dot(deviations, 1 / power_of_two(extent))
    return data[jnp.argmin(distance)], units


def divisor_factor(n: int, ddof: int, standardize: bool) -> float:
    """What the divisor n - ddof, in place of n, does to a standard deviation."""
    if not 0 <= ddof < n:
        raise ValueError(f"ddof={ddof} is impossible for {n} rows; use 0 to {n - 1}.")
    return 1.0 if standardize else float((n / (n - ddof)) ** 0.5)


def as_matrix(data: ArrayLike, name: str = "data") -> Array:
    matrix = jnp.asarray(data)
    if matrix.ndim != 2 or matrix.size == 0 or jnp.iscomplexobj(matrix):
        raise ValueError(
            f"{name} is {matrix.dtype}{list(matrix.shape)}; give a real matrix, "
            "with a column for each variable."
        )
    return matrix if jnp.issubdtype(matrix.dtype, jnp.floating) else matrix.astype(float)


def as_weights(weights: ArrayLike | None, data: Array) -> Array:
    """Weights that sum to 1, equal by default."""
    if weights is None:
        return jnp.full(len(data), 1 / len(data), data.dtype)
    weights = jnp.asarray(weights).astype(data.dtype)
    if weights.shape != data.shape[:1]:
        raise ValueError(
            f"weights has shape {weights.shape}; give one weight for each of the {len(data)} rows."
        )
    return weights / weights.sum()


def component_count(n_components: int | None, n: int, p: int) -> int:
    """`n_components`, checked; by default all that n rows of p variables can have."""
    most = min(p, n - 1)
    if most < 1:
        raise ValueError(f"data has {n} row; a covariance needs at least 2. Add rows.")
    if n_components is None:
        return most
    whole = hasattr(n_components, "__index__") and not isinstance(n_components, bool)
    if not whole or not 1 <= n_components <= most:
        limit = f"{p} variables" if most == p else f"{n} rows"
        raise ValueError(
            f"n_components={n_components!r} is impossible with {limit}; "
            f"use a whole number from 1 to {most}."
        )
    return int(n_components)
