"""A PCA statistic's derivatives in the weights of given points, by autodiff or in closed form.

The sample enters through its spectrum alone, so a point costs the same whatever n is.
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jpcaci.core import perturbation
from jpcaci.core.decomposition import Frame
from jpcaci.core.fit import Fit
from jpcaci.core.fitting import covariance_times, differentiable_fit
from jpcaci.core.functional import derivative
from jpcaci.core.linalg.products import dot
from jpcaci.core.loops import CACHE_FLOATS, FlatRows, chunk_size, map_chunks, row_window, stored
from jpcaci.core.sample import Sample


def tilted(sample: Sample, points: Array, weights: Array, order: int, moving: int) -> Array:
    """The cells of the distribution (1 - Σw) F + Σ w_i δ(point_i), for derivatives at w = 0.

    They are right up to `order`, and for the first `moving` components.
    """
    question, spectrum = sample.question, sample.whole.spectrum
    factor = jnp.sqrt(spectrum.values)[:, None] * spectrum.vectors.T
    rest = 1 - weights.sum()
    mean = dot(weights, points) if order > 1 else jnp.zeros_like(points[0])  # it enters squared
    variances = rest * (factor**2).sum(0) + dot(weights, points**2) - mean**2
    multiply = Partial(_mixture_times, factor, rest, points, weights, mean)
    # Ties are marked for each cell by `probes`; a NaN here would spread to other cells.
    fit = differentiable_fit(
        multiply, variances, spectrum, moving, question.standardize, sample.unit, mark_ties=False
    )
    if moving < question.count:
        still = sample.fit()
        variances = still.variances.at[:moving].set(fit.variances)
        vectors = still.eigenvectors.at[:, :moving].set(fit.eigenvectors)
        fit = replace(still, variances=variances, eigenvectors=vectors, total=fit.total)
    return question.evaluate(replace(fit, rotations=sample.whole.rotations))


def _mixture_times(
    factor: Array, rest: Array, points: Array, weights: Array, mean: Array, block: Array
) -> Array:
    return rest * dot(factor.T, dot(factor, block)) + covariance_times(points, weights, mean, block)


def towards(sample: Sample, point: Array, order: int, moving: int) -> Array:
    """(k,) the derivative of that order towards one point, in forward mode."""

    def path(weight: Array) -> Array:
        return tilted(sample, point[None], weight[None], order, moving)

    return derivative(path, order, point)


def by_autodiff(
    frame: Frame, sample: Sample, data: Array | FlatRows, order: int, moving: int
) -> Array:
    """(k, n) derivatives towards each row of `data`, which need not belong to the sample."""
    n, p = data.shape

    def in_reverse(points: Array) -> Array:
        gradient = jax.grad(lambda weights: tilted(sample, points, weights, order, moving)[0])
        return gradient(jnp.zeros(len(points), points.dtype))[None]

    # Reverse mode serves all rows in one pass, but lets one cell's NaN reach the others.
    if order == 1 and sample.n_cells == 1:
        compute, size = in_reverse, chunk_size(n, p, at_least=4 * p, budget=CACHE_FLOATS // 4)
    else:
        one = sample.question.mappable(lambda point: towards(sample, point, order, moving))
        compute, size = jax.vmap(one, 0, -1), rows_at_once(sample, n)
    return map_chunks(lambda start: compute(points_of(frame, sample, data, start, size)), n, size)


def in_closed_form(frame: Frame, sample: Sample, data: Array | FlatRows) -> Array:
    """(k, n) the first derivatives from the perturbation formulas."""
    size = rows_at_once(sample, data.shape[0])

    def chunk(start: Array | int) -> Array:
        return closed_form_at(sample, points_of(frame, sample, data, start, size))

    return map_chunks(chunk, data.shape[0], size)


def closed_form_at(sample: Sample, points: Array) -> Array:
    changes = changes_of_fit(sample, points)
    return jnp.concatenate(sample.question.differentiate(sample.fit(), changes))


def changes_of_fit(sample: Sample, points: Array) -> Fit:
    question = sample.question
    return perturbation.influence(
        sample.whole.spectrum, points.T, question.count, question.standardize
    )


def points_of(
    frame: Frame, sample: Sample, data: Array | FlatRows, start: Array | int, size: int
) -> Array:
    return stored(sample.whole.points(frame.rows(row_window(data, start, size))))


def rows_at_once(sample: Sample, n: int) -> int:
    return chunk_size(n, max(sample.n_cells, sample.n_variables * sample.question.count))
