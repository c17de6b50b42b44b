"""Coverage of intervals over simulated samples, kept as running totals."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jpcaci.core import confidence, probes, standard_errors
from jpcaci.core.confidence import Intervals
from jpcaci.core.fit import Fit
from jpcaci.core.linalg.products import trailing
from jpcaci.core.methods import Plan
from jpcaci.core.populations import Population
from jpcaci.core.precision import divide, negligible
from jpcaci.core.question import Question
from jpcaci.core.sample import from_covariance, prepare

_QUANTA = (2.0**-14, 2.0**-36, 2.0**-58)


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
    width_parts: Array
    """(3, methods, k) `relative_width` in parts, whose sums are exact and so in any order equal."""
    all_covered: Array
    """(methods,) every cell that has a truth was covered."""

    @property
    def relative_width(self) -> Array:
        """Widths over `Truth.magnitude`, so that their sum cannot overflow."""
        return self.width_parts.sum(-3)


def truth_of(population: Population, n: int, question: Question, plan: Plan) -> Truth:
    whole = from_covariance(population.covariance, question)
    magnitude = probes.magnitudes(whole)
    values = probes.evaluate_if_defined(whole, magnitude)
    error = (
        standard_errors.by_normal_theory(whole.with_ties_parted(), n, magnitude)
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
    return _intervals(key, _sample(key, population, n), truth, confidence_level, question, plan)


def samples(
    key: Array, population: Population, start: Array, stop: Array, n: int, capacity: int, width: int
) -> Array:
    """(capacity, n, p) the data of simulations `start` to `stop - 1`, drawn `width` at a time."""

    def add(number: Array, data: Array) -> Array:
        indices = start + number * width + jnp.arange(width, dtype=start.dtype)
        drawn = jax.vmap(lambda index: _sample(jax.random.fold_in(key, index), population, n))(
            indices
        )
        return lax.dynamic_update_slice_in_dim(data, drawn, number * width, 0)

    empty = jnp.zeros((capacity, n, len(population.covariance)), population.covariance.dtype)
    return lax.fori_loop(0, -(-(stop - start) // width), add, empty)


def _sample(key: Array, population: Population, n: int) -> Array:
    data = jnp.asarray(population.sample(jax.random.split(key)[0], n))
    if data.shape != (n, len(population.covariance)):
        raise ValueError(
            f"The population's sampler returned shape {data.shape}; it must return n rows and a "
            f"column for each variable of the covariance: {(n, len(population.covariance))}."
        )
    return data.astype(population.covariance.dtype)


def _intervals(
    key: Array, data: Array, truth: Truth, levels: ArrayLike, question: Question, plan: Plan
) -> Intervals:
    sample = prepare(data, question, like=truth.fit)
    oracle = truth.normal_error
    if oracle is not None:
        oracle = confidence.oracle_error(sample, oracle, truth.values)
    return confidence.of_sample(jax.random.split(key)[1], sample, plan, levels, oracle)[0]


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
    return Tally._make(
        [*(each.astype(jnp.int32) for each in counts), _in_parts(width), all_covered]
    )


def _in_parts(width: Array) -> Array:
    """Multiples of each quantum. In float64, 2³¹ widths of up to 256 add up with no rounding."""
    parts = []
    for quantum in _QUANTA:
        parts.append(
            jnp.where(width > 1 / _QUANTA[-1], width, jnp.round(width / quantum) * quantum)
        )
        width = jnp.where(jnp.isinf(width), 0, width - parts[-1])
    return jnp.stack(parts)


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

    return _add_up(one, start, stop, width)


def tally_of_samples(
    key: Array,
    data: Array,
    truth: Truth,
    levels: Array,
    start: Array,
    stop: Array,
    question: Question,
    plan: Plan,
    width: int,
) -> Tally:
    """`tally` for each of `levels`, given its `samples`. One compilation serves any sampler."""

    def one(index: Array) -> Tally:
        key_i = jax.random.fold_in(key, index)
        intervals = _intervals(key_i, data[index - start], truth, levels, question, plan)
        return jax.vmap(score, (0, None))(intervals, truth)

    return _add_up(one, start, stop, width)


def _add_up(
    one: Callable[[Array], Tally], start: Array | int, stop: Array | int, width: int
) -> Tally:
    def several(first: Array) -> Tally:
        indices = first + jnp.arange(width, dtype=first.dtype)

        def add(each: Array) -> Array:
            return jnp.where(trailing(indices < stop, each.ndim), each, 0).sum(0, dtype=each.dtype)

        return jax.tree.map(add, jax.vmap(one)(indices))

    batch = jax.jit(one if width == 1 else several)  # traced once for its shape and for the loop
    first = jnp.asarray(start, jnp.result_type(start))
    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(batch, first))
    return lax.while_loop(
        lambda state: state[0] < stop,
        lambda state: (state[0] + width, jax.tree.map(jnp.add, state[1], batch(state[0]))),
        (first, nothing),
    )[1]


def witness(data: Array, truth: Truth, question: Question) -> tuple[Array, Array]:
    """Numbers by which to know a design again, from some of its `samples`.

    They are each variable's root mean square, and each cell's mean, with 0 for what is undefined.
    """

    def cells(rows: Array) -> Array:
        sample = prepare(rows, question, like=truth.fit)
        values = probes.evaluate_if_defined(sample, truth.magnitude) / truth.magnitude
        return jnp.where(jnp.isfinite(values), values, 0)

    reach = jnp.abs(data).max((0, 1))
    sizes = jnp.sqrt((divide(data, reach[None, None]) ** 2).mean((0, 1))) * reach
    return sizes, lax.map(cells, data).mean(0) * truth.magnitude
