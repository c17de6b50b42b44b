"""The intervals of one data set in three stages, with the resamples spread over the cores."""

from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jpcaci.core import confidence, resampling
from jpcaci.core.confidence import Intervals, Summary
from jpcaci.core.methods import Plan
from jpcaci.core.question import Question
from jpcaci.core.resampling import Replicates
from jpcaci.core.sample import Sample, prepare
from jpcaci.runner.compiling import Compiled, key_of
from jpcaci.runner.threads import joined, one_blas_thread


def _of_data(data: Array, question: Question, plan: Plan) -> tuple[Sample, Summary]:
    sample = prepare(data, question)
    return sample, confidence.summarise(sample, plan, len(data))


_summarise = Compiled(_of_data, "question", "plan")
_draw = Compiled(confidence.draw, "plan", "size")
_apply_methods = Compiled(confidence.apply_methods, "plan")


def run_intervals(
    data: NDArray[np.float64], question: Question, plan: Plan, level: float, seed: int
) -> tuple[Sample, Summary, Replicates | None, Intervals]:
    # The stages compile side by side, each from the shapes of the one before.
    sample, summary = _summarise.ahead(data, question, plan).shapes
    replicates: Any = None
    if plan.resamples:
        key = key_of(seed)
        with jax.enable_x64(True):
            total, size = resampling.batches(sample, plan.n_resamples)
        drawing = _draw.ahead(key, sample, summary.magnitude, 0, plan, size)
        replicates = jax.tree.map(
            lambda each: each.update(shape=(len(each), plan.n_resamples)), drawing.shapes
        )
    _apply_methods.ahead(sample, summary, replicates, plan, level)

    with one_blas_thread():
        sample, summary = _summarise(data, question, plan)
    if plan.resamples:
        drawn = joined(
            lambda start: _draw(key, sample, summary.magnitude, start, plan, size),
            total,
            size,
            "Resampling",
            drawing.n_bytes,
        )
        replicates = jax.tree.map(lambda each: each[:, : plan.n_resamples], drawn)
    return sample, summary, replicates, _apply_methods(sample, summary, replicates, plan, level)
