"""A coverage study as batches of simulations, of which only the totals are kept."""

import functools

import jax
import numpy as np

from jpcaci.core import coverage
from jpcaci.core.coverage import Tally, Truth
from jpcaci.core.methods import Plan
from jpcaci.core.populations import Population
from jpcaci.core.question import Question
from jpcaci.runner.compiling import compiled, key_of
from jpcaci.runner.threads import in_parallel

_DRAWS_PER_BATCH = 2**23
_FEWEST_BATCHES = 32
_ACCELERATOR_FLOATS = 2**28

_truth_of = compiled(coverage.truth_of, "n", "question", "plan")
_tally = compiled(coverage.tally, "n", "question", "plan", "width", long_run=True)


def run_study(
    population: Population,
    n: int,
    question: Question,
    plan: Plan,
    confidence_level: float,
    n_simulations: int,
    seed: int,
) -> tuple[Truth, Tally]:
    truth = _truth_of(population, n, question, plan)
    p = len(population.covariance)
    resamples = plan.n_resamples if plan.resamples else 1
    if jax.default_backend() == "cpu":
        # Batches depend on the study alone, so the sums do not depend on the number of cores.
        draws = n * max(resamples, 32) * (16 if plan.uses("t_jackknife") else 1) * -(-p * p // 16)
        width, size = 1, max(min(_DRAWS_PER_BATCH // draws, n_simulations // _FEWEST_BATCHES), 1)
    else:
        floats = resamples * (n + p**4) + n * p * p
        width = max(min(_ACCELERATOR_FLOATS // floats, n_simulations), 1)
        size = 8 * width
    key = key_of(seed)

    def batch(start: int) -> Tally:
        stop = min(start + size, n_simulations)
        return _tally(
            key, population, truth, confidence_level, start, stop, n, question, plan, width
        )

    tallies = in_parallel(batch, range(0, n_simulations, size), "Simulating")
    return truth, functools.reduce(lambda a, b: jax.tree.map(np.add, a, b), tallies)
