"""Users' statistics, checked and named."""

from collections.abc import Sequence
from dataclasses import replace

import jax
import numpy as np

from jpcaci.analysis.tracing import traced
from jpcaci.core.functional import Functional
from jpcaci.core.question import Question, on_abstract_fit
from jpcaci.core.rotation.scheme import Scheme
from jpcaci.core.statistics import NAMED, OfRotation, Statistic, StatisticLike

_FORM_OF_STATISTIC = (
    "a function of one fit, written with jax.numpy, that returns an array. For the influence "
    "of a function of (data, weights), wrap it in jpcaci.Functional"
)


def question_of(
    statistic: StatisticLike | Sequence[StatisticLike],
    n_components: int | None,
    standardize: bool,
    shape: Sequence[int],
) -> Question:
    """The checked question, whose statistics all have different names."""
    question = Question.of(statistic, n_components, bool(standardize), shape)
    taken = {each.name for each in question.statistics if each in NAMED.values()}

    def checked(position: int, each: Statistic) -> Statistic:
        if each in NAMED.values():
            return each
        name = each.name
        while name in taken:
            name += f"_{position + 1}"
        taken.add(name)
        if isinstance(each.function, Functional):
            raise ValueError("A Functional serves influence only; here, give a function of a fit.")
        if isinstance(each.function, OfRotation):
            scheme = checked_scheme(each.function.scheme, (shape[1], question.count))
            return replace(each, function=replace(each.function, scheme=scheme), name=name)
        function, _ = on_abstract_fit(
            lambda fit: traced(
                each.function, (fit,), f"statistic {each.name!r}", _FORM_OF_STATISTIC
            ),
            shape[1],
            question.count,
            np.float64,
        )
        vectorize = each.vectorize and function.is_safe_to_batch
        return replace(each, function=function, name=name, vectorize=vectorize)

    statistics = tuple(checked(position, each) for position, each in enumerate(question.statistics))
    return replace(question, statistics=statistics)


def checked_functional(functional: Functional, shape: tuple[int, ...]) -> Functional:
    shapes = tuple(jax.ShapeDtypeStruct(each, np.float64) for each in (shape, shape[:1]))
    form = "a function of (data, weights), written with jax.numpy, that returns an array"
    function = traced(functional.function, shapes, "The Functional", form)
    return Functional(function, functional.name, functional.vectorize and function.is_safe_to_batch)


def checked_scheme(scheme: Scheme, shape: tuple[int, ...]) -> Scheme:
    if not callable(scheme.criterion):
        return scheme
    form = "a function of the matrix, written with jax.numpy, that returns one number"
    matrix = jax.ShapeDtypeStruct(shape, np.float64)
    return replace(scheme, criterion=traced(scheme.criterion, (matrix,), "criterion", form))
