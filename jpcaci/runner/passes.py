"""Replicates too many to hold are drawn in several passes, each for some of the cells."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jpcaci.core.methods import Plan
from jpcaci.core.sample import Sample
from jpcaci.core.statistics import NAMED

_FLOATS_HELD = 2**27
_NEED_NO_OTHER_VARIABLE = [
    NAMED[name] for name in NAMED if name not in ("projector", "rotated_loadings")
]


class Pass(NamedTuple):
    sample: Sample
    computed: NDArray[np.intp] | slice
    """Where that sample's cells are among all cells."""
    kept: slice
    """Which of them this pass is for."""


def cells_at_once(plan: Plan) -> int:
    arrays = 1 + plan.uses("t", "envelope") + plan.uses("t_jackknife")
    return max(_FLOATS_HELD // (arrays * plan.n_resamples), 1)


def passes(sample: Sample, n_cells: int, plan: Plan) -> Iterator[Pass]:
    room, everything, question = cells_at_once(plan), slice(None), sample.question
    if sample.basis is None or not set(question.statistics) <= set(_NEED_NO_OTHER_VARIABLE):
        yield from (Pass(sample, everything, kept) for kept in _windows(n_cells, room))
    else:
        # With fewer rows of the basis, a pass computes nothing that it does not keep.
        p = sample.n_variables
        shapes = question.shapes(p)
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        places = [
            np.arange(end - math.prod(s), end).reshape(s)
            for end, s in zip(ends, shapes, strict=True)
        ]
        for variables in _windows(p, max(room * p // (2 * n_cells), 1)):
            cells = [(each[variables] if each.ndim > 1 else each).ravel() for each in places]
            narrow = replace(sample, basis=sample.basis[variables])
            yield Pass(narrow, np.concatenate(cells), everything)


def _windows(total: int, most: int) -> list[slice]:
    """Of one length, so that they share compiled code; the last overlaps its neighbour."""
    size = -(-total // -(-total // most))
    return [slice(end - size, end) for end in np.minimum(np.arange(0, total, size) + size, total)]
