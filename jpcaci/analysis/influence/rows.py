"""The verbs `influence` and `compare_influence`."""

from typing import Any

import numpy as np

from jpcaci.analysis import inputs
from jpcaci.analysis.influence.request import OfFit, OfFunctional, request, warn
from jpcaci.analysis.influence.results import COMPARED_KINDS, Comparison, Influence
from jpcaci.analysis.inputs import Floats
from jpcaci.core import row_influence
from jpcaci.core.functional import Functional
from jpcaci.core.sample import prepare
from jpcaci.core.statistics import StatisticLike
from jpcaci.runner.buffers import span_of
from jpcaci.runner.compiling import compiled
from jpcaci.runner.threads import joined, one_blas_thread, span_length

_of_functional = compiled(row_influence.of_functional, "statistic", "kind")
_by_derivatives = compiled(row_influence.by_derivatives, "kind", "used")
_by_deletion = compiled(row_influence.by_deletion, "length")
_prepare = compiled(prepare, "question", "ddof")


def influence(
    data: Any,
    statistic: StatisticLike | Functional = "eigenvalues",
    kind: str = "empirical",
    n_components: int | None = None,
    standardize: bool = False,
    *,
    points: Any = None,
) -> Influence:
    """How much each row moves a statistic, taken as a functional (the divisor is n).

    Args:
        statistic: a name, a JAX function of a fit, or a `Functional` of (data, weights).
        kind: `"empirical"`, the derivative in the row's weight, by autodiff; `"closed_form"`, the
            same by perturbation formulas; `"sample"`, -(n - 1) times the change on deleting the
            row; `"second_derivative"`; or `"second_order"`, which uses both derivatives to
            approximate `"sample"`.
        points: rows from outside the sample, whose influence is wanted instead.

    >>> influence([[-2], [0], [0], [2]]).values.round(6).ravel().tolist()
    [2.0, -2.0, -2.0, 2.0]
    """
    row_influence.check_request(statistic, kind, (0, 0), None if points is None else (0, 0))
    return of_request(request(data, statistic, n_components, standardize), kind, points)


def compare_influence(
    data: Any,
    statistic: StatisticLike | Functional = "eigenvalues",
    n_components: int | None = None,
    standardize: bool = False,
) -> Comparison:
    """Check the autodiff influence against the closed form, and against exact deletion."""
    asked = request(data, statistic, n_components, standardize)
    kinds = [kind for kind in COMPARED_KINDS if kind != "closed_form" or isinstance(asked, OfFit)]
    return Comparison({kind: of_request(asked, kind) for kind in kinds})


def of_request(asked: OfFit | OfFunctional, kind: str, points: Any = None) -> Influence:
    rows = asked.table if points is None else inputs.matching_rows(points, asked.table, "points")
    inputs.check_size(
        len(rows.values) * len(asked.cells),
        "The influence values",
        "lower n_components, or use influence_summary",
    )
    undefined = np.zeros(len(asked.cells), bool)
    if isinstance(asked, OfFunctional):
        with one_blas_thread():
            values = _of_functional(
                asked.table.values, None if points is None else rows.values, asked.functional, kind
            )
    else:
        undefined = asked.undefined_cells(kind)
        values = (
            _deleting(asked) if kind == "sample" else _differentiating(asked, rows.values, kind)
        )

    values = np.require(values, requirements="W")
    values[undefined] = np.nan
    if n_missing := np.count_nonzero(~np.isfinite(values)) - undefined.sum() * values.shape[1]:
        warn(
            f"{n_missing} influence values are not finite: there the statistic is undefined or has no "
            "derivative, as at a tie across the cut, or when a deletion leaves too little variation."
        )
    shaped = values.T.reshape(-1, *asked.estimate.shape)
    return Influence(shaped, asked.estimate, kind, rows.index, asked.cells, asked.subject)


def _differentiating(asked: OfFit, points: Floats, kind: str) -> Floats:
    n, length = (
        len(asked.table.values),
        span_length(len(points), max(points.shape[1], len(asked.cells))),
    )

    def span(start: int) -> Floats:
        return _by_derivatives(
            asked.frame, asked.sample, span_of(points, start, length), n, kind, asked.used
        )

    return joined(span, len(points), length, "Differentiating")


def _deleting(asked: OfFit) -> Floats:
    data, question = asked.table.values, asked.sample.question
    if len(data) < 3:
        raise ValueError(
            "data has too few rows: deleting one of 2 leaves no covariance. Give at least 3."
        )
    with one_blas_thread():
        sample = _prepare(data, question, 0)
    length = span_length(len(data), max(data.shape[1] * question.count * 8, len(asked.cells)))
    return joined(lambda start: _by_deletion(sample, start, length), len(data), length, "Deleting")
