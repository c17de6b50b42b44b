"""Influence of each row on a statistic, as an array (n, *shape of the statistic).

A statistic is a name, a function of a fit, or a `Functional` of (data, weights). It is taken as a
functional of the distribution, so the covariance has the divisor n. A cell that tied eigenvalues
leave without an answer is NaN; `undefined_cells` says which.
"""



import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jpcaci.core import deletion, functional, probes, tilting
from jpcaci.core.arguments import as_matrix, as_weights
from jpcaci.core.fitting import pca
from jpcaci.core.functional import Functional
from jpcaci.core.decomposition import Frame
from jpcaci.core.linalg.spectrum import Spectrum, tied_neighbours
from jpcaci.core.loops import map_chunks
from jpcaci.core.sample import Question, Sample, prepare, survey
from jpcaci.core.statistics import StatisticLike

KINDS = ("empirical", "closed_form", "sample", "second_order")


def influence(
    data: ArrayLike,
    statistic: StatisticLike | Functional = "eigenvalues",
    kind: str = "empirical",
    *,
    n_components: int | None = None,
    standardize: bool = False,
    points: ArrayLike | None = None,
) -> Array:
    """The influence of the rows of `data`, or of other `points`, by one of four `kind`s.

    - `"empirical"`: d/dε θ((1 - ε) F + ε δ_x) at 0, by autodiff.
    - `"closed_form"`: the same, by the perturbation formulas.
    - `"sample"`: -(n - 1) (θ without the row - θ), exactly.
    - `"second_order"`: the sample influence to second order: θ' - θ'' / (2 (n - 1)).

    >>> influence(jnp.array([[-2.0], [0.0], [0.0], [2.0]])).round(4).ravel().tolist()
    [2.0, -2.0, -2.0, 2.0]
    """
    data = as_matrix(data)
    others = None if points is None else as_matrix(points, "points").astype(data.dtype)
    check_request(statistic, kind, data.shape, None if others is None else others.shape)
    if isinstance(statistic, Functional):
        shape = jax.eval_shape(statistic, data, as_weights(None, data)).shape
        return of_functional(data, others, statistic, kind).T.reshape(-1, *shape)

    question = Question.of([statistic], n_components, standardize, data.shape)
    if kind == "sample":
        sample = prepare(data, question, ddof=0)
        values = by_deletion(sample, 0, len(data))
    else:
        frame, sample = survey(data, question, 0, question.count)
        values = by_derivatives(frame, sample, data if others is None else others, len(data), kind)
    values = jnp.where(undefined_cells(sample, kind)[:, None], jnp.nan, values)
    return values.T.reshape(-1, *question.shapes(data.shape[1])[0])


def check_request(statistic: object, kind: str, shape: tuple[int, ...], points_shape: tuple[int, ...] | None) -> None:
    if kind not in KINDS:
        raise ValueError(f"kind={kind!r} is unknown; use one of {', '.join(KINDS)}.")
    if kind == "closed_form" and isinstance(statistic, Functional):
        raise ValueError("kind='closed_form' has no formula for a Functional; use 'empirical'.")
    if points_shape is not None and kind == "sample":
        raise ValueError("kind='sample' deletes rows, so it takes no points; use 'empirical'.")
    if points_shape is not None and points_shape[1] != shape[1]:
        raise ValueError(f"points has {points_shape[1]} columns; give the data's {shape[1]} columns.")


def of_functional(data: Array, points: Array | None, statistic: Functional, kind: str) -> Array:
    """(k, n)"""
    if kind == "sample":
        estimate = statistic(data, as_weights(None, data)).reshape(-1, 1)
        return (len(data) - 1) * (estimate - functional.leave_one_out(statistic, data))
    values = functional.empirical(statistic, data, points)
    if kind == "second_order":
        return _to_second_order(values, functional.second_derivative(statistic, data, points), len(data))
    return values


def by_derivatives(frame: Frame, sample: Sample, points: Array, n: Array | int, kind: str) -> Array:
    """(k, points) for a sample of n rows."""
    if kind == "closed_form":
        return tilting.in_closed_form(frame, sample, points)
    values = tilting.by_autodiff(frame, sample, points)
    if kind == "second_order":
        return _to_second_order(values, tilting.by_autodiff(frame, sample, points, order=2), n)
    return values


def _to_second_order(first: Array, second: Array, n: Array | int) -> Array:
    return first - second / (2 * (n - 1))  # deleting a row is the step ε = -1 / (n - 1)


def by_deletion(sample: Sample, first: Array | int, length: int) -> Array:
    """(k, length) for the rows from `first` on; NaN where a deletion leaves a cell arbitrary."""
    n, size = len(sample.rows), min(deletion.rows_at_once(sample), length)
    magnitude, once = probes.magnitudes(sample), jnp.ones(n, jnp.uint8)

    def if_defined(sample: Sample, spectrum: Spectrum) -> Array:
        return probes.evaluate_if_defined(sample, spectrum, magnitude)

    def chunk(start: Array | int) -> Array:
        values = deletion.leave_one_out(sample, sample.whole, once, first + start, size, if_defined)
        return (n - 1) * (sample.evaluate()[:, None] - values)

    return map_chunks(chunk, length, size)


def undefined_cells(sample: Sample, kind: str, linked: Array | None = None) -> Array:
    """(k,) the cells that have no influence of this kind because of ties, or of `linked` pairs."""
    linked = tied_neighbours(sample.whole.spectrum.values) if linked is None else linked
    found = probes.dependence(sample, linked, probes.magnitudes(sample))
    undefined = found.on_vectors
    if kind != "sample":
        undefined |= found.on_values
    if kind == "second_order":
        undefined |= found.on_values_squared
    return undefined


def as_functional(question: Question, reference: Array) -> Functional:
    """A statistic of a fit as a function of (data, weights), in the signs of `reference`."""

    def of_rows(data: Array, weights: Array) -> Array:
        options = {"n_components": question.count, "standardize": question.standardize}
        return question.evaluate(pca(data, weights, ddof=0, reference=reference, **options))  # type: ignore[arg-type]

    return Functional(of_rows)
