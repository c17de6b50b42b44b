"""Influence of each row on a statistic, as an array (n, *shape of the statistic).

A statistic is a name, a function of a fit, or a `Functional` of (data, weights). It is taken as a
functional of the distribution, so the covariance has the divisor n. A cell that tied eigenvalues
leave without an answer is NaN.
"""

from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jpcaci.core import deletion, functional, probes, ties, tilting
from jpcaci.core.arguments import as_matrix, as_weights
from jpcaci.core.decomposition import Frame
from jpcaci.core.fit import Fit
from jpcaci.core.fitting import pca
from jpcaci.core.functional import Functional
from jpcaci.core.linalg.spectrum import tied_neighbours
from jpcaci.core.loops import FlatRows, map_chunks, replace_if
from jpcaci.core.question import Question
from jpcaci.core.sample import Sample, prepare, survey
from jpcaci.core.statistics import StatisticLike

FIRST_ORDER = ("empirical", "closed_form")
KINDS = (*FIRST_ORDER, "sample", "second_derivative", "second_order")


def influence(
    data: ArrayLike,
    statistic: StatisticLike | Functional = "eigenvalues",
    kind: str = "empirical",
    *,
    n_components: int | None = None,
    standardize: bool = False,
    points: ArrayLike | None = None,
) -> Array:
    """The influence of the rows of `data`, or of other `points`, by one of five `kind`s.

    - `"empirical"`: d/dε θ((1 - ε) F + ε δ_x) at 0, by autodiff.
    - `"closed_form"`: the same, by the perturbation formulas.
    - `"sample"`: -(n - 1) (θ without the row - θ), exactly.
    - `"second_derivative"`: d²/dε² along the same path, by autodiff.
    - `"second_order"`: the sample influence to second order: θ' - θ'' / (2 (n - 1)).

    >>> influence(jnp.array([[-2.0], [0.0], [0.0], [2.0]])).round(4).ravel().tolist()
    [2.0, -2.0, -2.0, 2.0]
    """
    data = as_matrix(data)
    others = None if points is None else as_matrix(points, "points").astype(data.dtype)
    check_request(statistic, kind, others is not None)
    if others is not None and others.shape[1] != data.shape[1]:
        raise ValueError(f"points has {others.shape[1]} columns; give the data's {data.shape[1]}.")
    if isinstance(statistic, Functional):
        shape = jax.eval_shape(statistic, data, as_weights(None, data)).shape
        return of_functional(data, others, statistic, kind).T.reshape(-1, *shape)

    question = Question.of([statistic], n_components, standardize, data.shape)
    if kind == "sample":
        sample = prepare(data, question, ddof=0)
        values = by_deletion(sample, 0, len(data))
    else:
        frame, sample = survey(data, question, 0, question.count)
        rows = data if others is None else others
        values = by_derivatives(frame, sample, rows, len(data), kind, question.count)
        if kind in FIRST_ORDER:
            tied = tied_neighbours(sample.whole.spectrum.values[: question.count]).any()
            values = replace_if(tied, values, lambda: at_ties(frame, sample, rows, kind))
    values = jnp.where(ties.undefined_cells(sample, kind)[:, None], jnp.nan, values)
    return values.T.reshape(-1, *question.shapes(data.shape[1])[0])


def check_request(statistic: object, kind: str, has_points: bool) -> None:
    if kind not in KINDS:
        raise ValueError(f"kind={kind!r} is unknown; use one of {', '.join(KINDS)}.")
    if kind == "closed_form" and isinstance(statistic, Functional):
        raise ValueError("kind='closed_form' has no formula for a Functional; use 'empirical'.")
    if has_points and kind == "sample":
        raise ValueError("kind='sample' deletes rows, so it takes no points; use 'empirical'.")


def of_functional(data: Array, points: Array | None, statistic: Functional, kind: str) -> Array:
    """(k, n)"""
    if kind == "sample":
        estimate = statistic(data, as_weights(None, data)).reshape(-1, 1)
        return (len(data) - 1) * (estimate - functional.leave_one_out(statistic, data))
    by_order = {1: functional.empirical, 2: functional.second_derivative}
    return _combine(lambda order: by_order[order](statistic, data, points), len(data), kind)


def by_derivatives(
    frame: Frame, sample: Sample, points: Array | FlatRows, n: Array | int, kind: str, used: int
) -> Array:
    """(k, points) for a sample of n rows; the first derivative involves `used` components."""
    if kind == "closed_form":
        return tilting.in_closed_form(frame, sample, points)

    def derivative(order: int) -> Array:
        moving = used if order == 1 else sample.question.count
        return tilting.by_autodiff(frame, sample, points, order, moving)

    return _combine(derivative, n, kind)


def at_ties(frame: Frame, sample: Sample, points: Array | FlatRows, kind: str) -> Array:
    """(k, points) first derivatives where kept eigenvalues are tied, a point at a time."""

    def derivative(sample: Sample, point: Array) -> Array:
        if kind == "closed_form":
            return tilting.closed_form_at(sample, point[None])[:, 0]
        return tilting.towards(sample, point, 1, sample.question.count)

    rows = tilting.points_of(frame, sample, points, 0, points.shape[0])
    return ties.each_in_its_basis(derivative, sample, rows)


def _combine(derivative: Callable[[int], Array], n: Array | int, kind: str) -> Array:
    if kind == "second_order":  # deleting a row is the step ε = -1 / (n - 1)
        return derivative(1) - derivative(2) / (2 * (n - 1))
    return derivative(1 if kind == "empirical" else 2)


def by_deletion(sample: Sample, first: Array | int, length: int) -> Array:
    """(k, length) for the rows from `first` on; NaN where a deletion leaves a cell arbitrary."""
    n, size = len(sample.rows), min(deletion.rows_at_once(sample), length)
    magnitude, once = probes.magnitudes(sample), jnp.ones(n, jnp.uint8)

    def if_defined(sample: Sample) -> Array:
        return probes.evaluate_if_defined(sample, magnitude)

    def chunk(start: Array | int) -> Array:
        values = deletion.leave_one_out(sample, once, first + start, size, if_defined)
        return (n - 1) * (sample.evaluate()[:, None] - values)

    return map_chunks(chunk, length, size)


def of_kept_rows(data: Array, weights: Array, like: Fit, question: Question, ddof: int) -> Array:
    """The cells of the rows with positive weight, whose number less `ddof` is the divisor."""
    fit = pca(
        data,
        weights,
        n_components=question.count,
        standardize=question.standardize,
        ddof=0,
        reference=like.eigenvectors,
    )
    kept = (weights > 0).sum().astype(data.dtype)
    factor = 1 if question.standardize else jnp.sqrt(kept / (kept - ddof))
    return question.evaluate(question.solved(replace(fit, unit=fit.unit * factor), like))
