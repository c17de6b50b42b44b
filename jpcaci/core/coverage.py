"""Coverage of intervals over simulated samples, kept as running totals."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jpcaci.core import confidence, probes, standard_errors
from jpcaci.core.confidence import Intervals
from jpcaci.core.fit import Fit
from jpcaci.core.methods import Plan
from jpcaci.core.populations import Population
from jpcaci.core.precision import negligible
from jpcaci.core.question import Question
from jpcaci.core.sample import from_covariance, prepare


class Truth(NamedTuple):
    values: Array
    """(k,) NaN for a cell that tied eigenvalues leave undefined."""
    magnitude: Array
    fit: Fit
    normal_error: Array | None


class Tally(NamedTuple):
    """Totals over simulations, (methods, k) each. Tallies of separate runs add up."""

    covered: Array
    miss_low: Array
    """The truth lay below the interval."""
    miss_high: Array
    failed: Array
    """There was no interval, or no truth to compare it with."""
    incomplete: Array
    """There was an interval, but some of its resamples failed."""
    relative_width: Array
    """Widths over `Truth.magnitude`, so that their sum cannot overflow."""
    all_covered: Array
    """(methods,) every cell that has a truth was covered."""


def truth_of(population: Population, n: int, question: Question, plan: Plan) -> Truth:
    whole = from_covariance(population.covariance, question)
    magnitude = probes.magnitudes(whole)
    values = probes.evaluate_if_defined(whole, magnitude)
    error = (
        standard_errors.by_normal_theory(whole, n, magnitude)
        if plan.uses("normal_oracle")
        else None
    )
    return Truth(values, magnitude, whole.fit(), error)


def simulate(
    key: Array,
    population: Population,
    truth: Truth,
    confidence_level: ArrayLike,
    n: int,
    question: Question,
    plan: Plan,
) -> Intervals:
    """The intervals of one simulated sample, whose signs agree with the truth."""
    data_key, resample_key = jax.random.split(key)
    data = jnp.asarray(population.sample(data_key, n))
    if data.shape != (n, len(population.covariance)):
        raise ValueError(
            f"The population's sampler returned shape {data.shape}; it must return n rows and a "
            f"column for each variable of the covariance: {(n, len(population.covariance))}."
        )
    sample = prepare(data.astype(truth.values.dtype), question, like=truth.fit)
    oracle = truth.normal_error
    if oracle is not None:
        oracle = confidence.oracle_error(sample, oracle, truth.values)
    summary = confidence.summarise(sample, plan, n, oracle)
    replicates = confidence.draw_all(resample_key, sample, summary.magnitude, plan)
    return confidence.apply_methods(sample, summary, replicates, plan, confidence_level)


def score(intervals: Intervals, truth: Truth) -> Tally:
    """The tally of one simulation."""
    value, magnitude = truth.values[None], truth.magnitude[None]
    failed = jnp.isnan(intervals.low) | jnp.isnan(intervals.high) | ~jnp.isfinite(value)
    # A point interval covers a constant that it matches up to rounding.
    slack = jnp.where(intervals.low == intervals.high, 4 * negligible(value) * magnitude, 0)
    miss_low = ~failed & (value < intervals.low - slack)
    miss_high = ~failed & (value > intervals.high + slack)
    covered = ~(failed | miss_low | miss_high)
    counts = (covered, miss_low, miss_high, failed, ~failed & (intervals.n_failed > 0))
    width = jnp.where(failed, 0, (intervals.high - intervals.low) / magnitude)
    all_covered = (covered | ~jnp.isfinite(value)).all(1).astype(jnp.int32)
    return Tally._make([*(each.astype(jnp.int32) for each in counts), width, all_covered])


def tally(
    key: Array,
    population: Population,
    truth: Truth,
    confidence_level: ArrayLike,
    start: Array | int,
    stop: Array | int,
    n: int,
    question: Question,
    plan: Plan,
    width: int = 1,
) -> Tally:
    """The tally of simulations `start` to `stop - 1`, computed `width` at a time.

    Simulation i draws from `fold_in(key, i)`, however the simulations are divided.
    """

    def one(index: Array) -> Tally:
        key_i = jax.random.fold_in(key, index)
        return score(simulate(key_i, population, truth, confidence_level, n, question, plan), truth)

    def several(first: Array) -> Tally:
        indices = first + jnp.arange(width, dtype=first.dtype)

        def add(each: Array) -> Array:
            return jnp.where(indices < stop, each.T, 0).sum(-1, dtype=each.dtype).T

        return jax.tree.map(add, jax.vmap(one)(indices))

    def step(state: tuple[Array, Tally]) -> tuple[Array, Tally]:
        first, totals = state
        return first + width, jax.tree.map(jnp.add, totals, (one if width == 1 else several)(first))

    cells = (len(plan.methods), len(truth.values))
    count, width_sum = jnp.zeros(cells, jnp.int32), jnp.zeros(cells, truth.values.dtype)
    nothing = Tally(count, count, count, count, count, width_sum, count[:, 0])
    return lax.while_loop(lambda state: state[0] < stop, step, (jnp.asarray(start), nothing))[1]
