"""Words for why an interval is not to be taken at face value."""

import math

import numpy as np
from numpy.typing import NDArray

from jpcaci.core import probes
from jpcaci.core.confidence import Intervals, Status, Summary
from jpcaci.core.methods import RESAMPLING, Plan
from jpcaci.core.resampling import Replicates
from jpcaci.core.sample import Sample
from jpcaci.runner.compiling import Compiled

NOTABLE_SWAP_RATE = 0.01

_WORDS = {
    Status.UNDEFINED: "no interval: a value it needs is undefined, or beyond the range of float64",
    Status.CONSTANT: "constant: the statistic does not vary beyond rounding",
    Status.EXTREME: "an end point is an extreme replicate: raise n_resamples",
    Status.UNBOUNDED: "unbounded: the data are too few to limit one end",
    Status.FLAT: "the standard error is zero although the statistic varies: prefer percentile",
    Status.ARBITRARY: "the estimate is arbitrary because eigenvalues are tied",
}
_POINTER = "use the projector, with an n_components that keeps both or neither"


_depends_on_pair = Compiled(probes.dependence_on_order)


def statuses(
    sample: Sample,
    summary: Summary,
    replicates: Replicates | None,
    intervals: Intervals,
    plan: Plan,
    n: int,
) -> NDArray[np.object_]:
    """(methods, k) "ok", or the reasons joined by " | "."""
    notes = np.full(intervals.status.shape, "", object)
    resampled = np.array([method in RESAMPLING for method in plan.methods])[:, None]
    for count in np.unique(intervals.n_failed[intervals.n_failed > 0]):
        notes[intervals.n_failed == count] += (
            f" | {count} of {plan.n_resamples} resamples failed and were left out"
        )
    for flag, words in _WORDS.items():
        notes[(intervals.status & flag) > 0] += f" | {words}"

    values = np.asarray(sample.whole.spectrum.values)
    for pair in range(min(sample.question.count, len(values) - 1)):
        names = f"components {pair + 1} and {pair + 2}"
        expected = _normal_swap_rate(values[pair], values[pair + 1], n)
        seen = 0.0 if replicates is None else float(replicates.crossed[pair].mean())
        swaps = resampled & (seen >= NOTABLE_SWAP_RATE)
        close = ~swaps & (expected >= NOTABLE_SWAP_RATE) & (~resampled | (expected > 0.499))
        if not (swaps | close).any():
            continue
        affected = _depends_on_pair(sample, pair, summary.magnitude)
        notes[swaps & affected] += f" | {names} swap order in {seen:.1%} of resamples: {_POINTER}"
        notes[close & affected] += (
            f" | {names} are nearly tied, and would swap order in about "
            f"{expected:.0%} of samples: {_POINTER}"
        )
    return np.array([note[3:] or "ok" for note in notes.ravel()], object).reshape(notes.shape)


def _normal_swap_rate(larger: float, smaller: float, n: int) -> float:
    """The chance that normal data vary more along the second eigenvector than along the first."""
    ratio = smaller / larger if larger > 0 else 1.0
    return math.erfc((1 - ratio) / math.sqrt(4 * (1 + ratio**2) / (n - 1))) / 2
