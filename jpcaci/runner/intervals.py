"""The intervals of one data set in stages, each spread over the cores."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jpcaci.core import confidence, deletion, probes, resampling
from jpcaci.core.confidence import Intervals, Summary
from jpcaci.core.loops import chunk_size
from jpcaci.core.methods import Plan
from jpcaci.core.question import Question
from jpcaci.core.resampling import Replicates
from jpcaci.core.sample import Sample, prepare
from jpcaci.core.traits import Traits
from jpcaci.runner.compiling import Compiled, key_of, on_host
from jpcaci.runner.passes import cells_at_once, passes
from jpcaci.runner.threads import in_parallel, joined, one_blas_thread, span_length

_FEW_VARIABLES = 12


def _of_data(data: Array, question: Question, plan: Plan) -> tuple[Sample, Summary, Array | None]:
    sample = prepare(data, question)
    summary = confidence.summarise(sample, plan, len(data))
    pairs = jnp.arange(min(question.count, min(data.shape) - 1))
    if not 1 < data.shape[1] <= _FEW_VARIABLES:
        return sample, summary, None
    return sample, summary, probes.dependence_on_order(sample, pairs, summary.magnitude)


_summarise = Compiled(_of_data, "question", "plan")
_jackknife = Compiled(deletion.jackknife_of_span, "length")
_draw = Compiled(confidence.draw, "plan", "size")
_apply_methods = Compiled(confidence.apply_methods, "plan")
_on_order = Compiled(probes.dependence_on_order)


class Outcome(NamedTuple):
    sample: Sample
    magnitude: Array
    intervals: Intervals
    on_order: Array | None = None
    crossed: NDArray[np.bool_] | None = None
    values: NDArray[np.float64] | None = None
    """(k, b) the replicates, unless they took several passes."""

    def tells_apart(self, pair: int) -> NDArray[np.bool_]:
        """(k,) whether each cell distinguishes that component from the next."""
        if self.on_order is not None:  # for few variables, a call costs more than all the pairs
            return np.asarray(self.on_order)[:, pair]
        return _on_order(self.sample, np.array([pair]), self.magnitude)[:, 0]


def run_intervals(
    data: NDArray[np.float64], question: Question, plan: Plan, level: float, seed: int
) -> Outcome:
    stages = _stages(data.shape, question, plan)
    with one_blas_thread():
        sample, summary, on_order = _summarise.on_device(data, question, plan)
        if plan.needs_jackknife:
            summary = summary._replace(jackknife=stages.jackknife(sample, summary.magnitude))
        if stages.takes_passes:
            intervals, crossed = _in_passes(stages, on_host(sample), on_host(summary), level, seed)
            return Outcome(sample, summary.magnitude, intervals, on_order, crossed)
        drawn = (
            _joined(sample, summary.magnitude, plan, seed, stages.batches)
            if plan.resamples
            else None
        )
        intervals = stages.apply(stages.traits, summary, drawn, level)
    kept = (
        [np.asarray(each)[:, : plan.n_resamples] for each in (drawn.crossed, drawn.values)]
        if drawn
        else []
    )
    return Outcome(sample, summary.magnitude, intervals, on_order, *kept)


def draw_again(outcome: Outcome, n_resamples: int, seed: int) -> NDArray[np.float64]:
    """`outcome.values`, where they were too many to keep."""
    plan = Plan(("percentile",), n_resamples)
    with one_blas_thread():
        drawn = _joined(
            outcome.sample, outcome.magnitude, plan, seed, _batches(outcome.sample, plan)
        )
        return np.asarray(drawn.values)[:, :n_resamples]


def _in_passes(
    stages: "_Stages", sample: Sample, summary: Summary, level: float, seed: int
) -> tuple[Intervals, NDArray[np.bool_]]:
    plan, positions = stages.plan, np.arange(len(summary.estimate))

    def one(part: Sample, computed: Any, kept: slice) -> tuple[Any, Intervals, Any]:
        drawn = _joined(part, summary.magnitude[computed], plan, seed, _batches(part, plan), kept)
        cells = positions[computed][kept]
        found = stages.apply(_at(stages.traits, cells), _at(summary, cells), drawn, level)
        return cells, found, np.asarray(drawn.crossed)[:, : plan.n_resamples]

    cells, found, crossed = zip(
        *(one(*each) for each in passes(sample, len(positions), plan)), strict=True
    )
    order = np.unique(np.concatenate(cells), return_index=True)[1]
    return jax.tree.map(lambda *parts: np.concatenate(parts, -1)[..., order], *found), crossed[0]


def _joined(
    sample: Sample,
    magnitude: Any,
    plan: Plan,
    seed: int,
    batches: tuple[int, int],
    kept: slice = slice(None),
) -> Replicates:
    key, (total, size) = key_of(seed), batches
    if size == total and kept == slice(None):
        return _draw.on_device(key, sample, magnitude, 0, plan, size)
    return joined(
        lambda start: _draw(key, sample, magnitude, start, plan, size).of_cells(kept),
        total,
        size,
        "Resampling",
        _draw.ahead(key, sample, magnitude, 0, plan, size).n_bytes,
    )


def _batches(sample: Sample, plan: Plan) -> tuple[int, int]:
    with jax.enable_x64(True):
        total, size = resampling.batches(sample, plan.n_resamples)
    n, width = sample.rows.shape
    inside = n * width if plan.uses("t_jackknife") else 0
    least = 1 if inside else min(resampling.EFFICIENT_BATCH, total // 2)
    return total, min(size, max(_shared(total, n + inside + width**3), least))


def _shared(total: int, steps_each: int) -> int:
    """A batch size that leaves work for other cores where that repays handing it over.

    It does not depend on the machine, and so neither does any rounding.
    """
    n_batches = 2 ** min(max(int(math.log(total * steps_each / 2**14, 8)), 0), 5)
    return chunk_size(total, 1, at_least=1, budget=-(-total // n_batches))


def _at(tree: Any, cells: Any) -> Any:
    return jax.tree.map(lambda each: np.asarray(each)[..., cells], tree)


@dataclass(frozen=True)
class _Stages:
    plan: Plan
    traits: Traits
    takes_passes: bool
    batches: tuple[int, int]
    span: int
    """How many rows a worker deletes at a time."""

    def jackknife(self, sample: Sample, magnitude: Array) -> deletion.Jackknife:
        if self.span == len(sample.rows):
            return _jackknife.on_device(sample, magnitude, 0, self.span)
        parts = in_parallel(
            lambda first: _jackknife(sample, magnitude, first, self.span).sums,
            range(0, len(sample.rows), self.span),
            "Deleting",
            _jackknife.ahead(sample, magnitude, 0, self.span).n_bytes,
        )
        return deletion.Jackknife(functools.reduce(np.add, parts))

    def apply(
        self, traits: Traits, summary: Summary, drawn: Replicates | None, level: float
    ) -> Intervals:
        n_cells = len(summary.estimate)
        size = self.cells_a_call(n_cells)
        if size == n_cells:
            return _apply_methods(traits, summary, drawn, self.plan, level)
        traits, summary, drawn = on_host((traits, summary, drawn))

        def some(start: int) -> Intervals:
            cells = slice(start, start + size)
            part = None if drawn is None else drawn.of_cells(cells)
            return _apply_methods(_at(traits, cells), _at(summary, cells), part, self.plan, level)

        return joined(some, n_cells, size, "Finding limits")

    def cells_a_call(self, n_cells: int) -> int:
        return span_length(n_cells, 4 * self.plan.n_resamples if self.plan.resamples else 1, 1)


@functools.lru_cache(256)
def _stages(shape: tuple[int, int], question: Question, plan: Plan) -> _Stages:
    """Also sets the stages compiling side by side, each from the shapes of the one before."""
    data = jax.ShapeDtypeStruct(shape, np.float64)
    sample, summary, _ = _summarise.ahead(data, question, plan).shapes
    with jax.enable_x64(True):
        traits = jax.device_put(Traits.of(question, shape[1]))
    (n, width), n_cells = sample.rows.shape, len(traits.n_cells)
    steps = width**3 if question.standardize else 16 * width * question.count + n_cells
    takes_passes = plan.resamples and n_cells > cells_at_once(plan)
    stages = _Stages(plan, traits, takes_passes, _batches(sample, plan), _shared(n, steps))
    if takes_passes:
        return stages

    drawn, size, (total, batch) = None, stages.cells_a_call(n_cells), stages.batches
    if plan.resamples:
        shapes = _draw.ahead(key_of(0), sample, summary.magnitude, 0, plan, batch).shapes
        drawn = jax.tree.map(lambda each: each.update(shape=(size, total)), shapes)
        drawn = drawn._replace(crossed=shapes.crossed.update(shape=(question.count, total)))
    if plan.needs_jackknife:
        jackknife = _jackknife.ahead(sample, summary.magnitude, 0, stages.span).shapes
        summary = summary._replace(jackknife=jackknife)
    traits, summary = jax.tree.map(
        lambda each: jax.ShapeDtypeStruct((*each.shape[:-1], size), each.dtype), (traits, summary)
    )
    _apply_methods.ahead(traits, summary, drawn, plan, 0.0)
    return stages
