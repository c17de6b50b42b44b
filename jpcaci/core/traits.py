"""What the statistics say about each of their cells."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jpcaci.core.question import Question
from jpcaci.core.statistics import NAMED


class Traits(NamedTuple):
    """Cells are on the last axis, so that intervals can be formed for a few at a time."""

    is_log: NDArray[np.bool_]
    is_logit: NDArray[np.bool_]
    bounds: NDArray[np.float64]
    has_proportional_error: NDArray[np.bool_]
    n_cells: NDArray[np.float64]
    """How many there are in all, which simultaneous intervals allow for."""

    @classmethod
    def of(cls, question: Question, n_variables: int) -> "Traits":
        sizes = [math.prod(shape) for shape in question.shapes(n_variables)]
        rows = [
            (
                each.scale == "log",
                each.scale == "logit",
                each.bounds,
                each.function == NAMED["eigenvalues"].function and not question.standardize,
                float(sum(sizes)),
            )
            for each in question.statistics
        ]
        return cls._make(np.repeat(column, sizes, axis=0).T for column in zip(*rows, strict=True))
