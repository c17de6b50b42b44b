"""The decomposition of a data set, with the pass over a long one spread across the cores."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jpcaci.core import decomposition, probes, sample
from jpcaci.core.decomposition import Frame
from jpcaci.core.linalg import spectrum as spectra
from jpcaci.core.loops import FlatRows
from jpcaci.core.question import Question
from jpcaci.core.sample import Sample
from jpcaci.runner.buffers import span_of
from jpcaci.runner.compiling import Compiled
from jpcaci.runner.threads import in_parallel, one_blas_thread, span_length


class Survey(NamedTuple):
    frame: Frame
    sample: Sample
    estimate: NDArray[np.float64]
    used: int
    """How many leading components the statistic's derivative involves."""


def _in_one_call(data: Array, question: Question, ddof: int) -> tuple[Frame, Sample, Array]:
    frame, surveyed = sample.survey(data, question, ddof, question.count)
    return frame, surveyed, surveyed.evaluate()


def _of_span(frame: Frame, rows: FlatRows, n_repeated: Array, n: Array) -> tuple[Array, Array]:
    return decomposition.moments(
        frame, rows, (jnp.arange(rows.shape[0]) >= n_repeated) / n.astype(frame.origin.dtype)
    )


def _of_moments(
    frame: Frame, mean: Array, moment: Array, n: int, question: Question, ddof: int, scalar: bool
) -> tuple[Sample, Array, Array | int, Array]:
    whole, in_range = decomposition.of_moments(mean, moment, question.standardize)
    whole = whole._replace(spectrum=spectra.oriented(whole.spectrum))
    surveyed = sample.without_rows(frame, whole, n, question, ddof)
    used = probes.components_used(surveyed) if scalar else question.count
    return (
        surveyed,
        surveyed.evaluate(),
        used,
        in_range & spectra.is_well_conditioned(whole.spectrum, used),
    )


_whole = Compiled(_in_one_call, "question", "ddof")
_rough_frame = Compiled(decomposition.rough_frame, "standardize")
_span = Compiled(_of_span)
_finish = Compiled(_of_moments, "n", "question", "ddof", "scalar")


def carefully(data: NDArray[np.float64], question: Question, ddof: int) -> Survey:
    with one_blas_thread():
        frame, surveyed, estimate = _whole(data, question, ddof)
    return Survey(frame, surveyed, estimate, question.count)


def in_one_pass(
    data: NDArray[np.float64], question: Question, ddof: int, scalar: bool
) -> Survey | None:
    """None for data that are short, ill-conditioned or not finite.

    With `scalar`, components that the statistic ignores cost nothing.
    """
    n, p = data.shape
    if not decomposition.is_streamed(data.shape):
        return None
    frame = _rough_frame(data[:: decomposition.stride(n)], question.standardize)
    length = span_length(n, p, at_least=4 * p)

    def span(first: int) -> tuple[Array, Array]:
        start = min(first, n - length)
        return _span(frame, span_of(data, start, length), first - start, n)

    mean, moment = np.zeros(p), np.zeros((p, p))
    with one_blas_thread(), np.errstate(all="ignore"):  # overflow shows as a lack of trust
        for part in in_parallel(span, range(0, n, length), "Reading"):
            mean, moment = mean + part[0], moment + part[1]
        surveyed, estimate, used, trusted = _finish(frame, mean, moment, n, question, ddof, scalar)
    return Survey(frame, surveyed, estimate, int(used)) if trusted else None
