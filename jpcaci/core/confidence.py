"""Confidence intervals for a sample's statistics: summarise, resample once, apply each method."""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jpcaci.core import deletion, intervals, probes, resampling, standard_errors
from jpcaci.core.arguments import as_matrix
from jpcaci.core.draws import resample_counts
from jpcaci.core.intervals import Bounds, Scale
from jpcaci.core.loops import map_chunks
from jpcaci.core.methods import RESAMPLING, Plan
from jpcaci.core.precision import divide, negligible
from jpcaci.core.quantiles import dispersion
from jpcaci.core.question import Question
from jpcaci.core.resampling import Replicates
from jpcaci.core.sample import Sample, prepare
from jpcaci.core.statistics import StatisticLike
from jpcaci.core.traits import Traits


class Status(enum.IntFlag):
    """Why an interval is not to be taken at face value."""

    UNDEFINED = enum.auto()
    """There is no interval: the estimate, its standard error or every replicate is not finite."""
    CONSTANT = enum.auto()
    """The statistic does not vary, so the interval is a point."""
    EXTREME = enum.auto()
    """An end rests on the smallest or the largest replicate."""
    UNBOUNDED = enum.auto()
    """An end is infinite, or was before it was cut to the statistic's range."""
    FLAT = enum.auto()
    """The standard error is zero although the replicates vary."""
    ARBITRARY = enum.auto()
    """The estimate depends on a choice among tied eigenvectors."""


class Summary(NamedTuple):
    """What the methods need of the sample itself, (k,) each; None where no method does."""

    estimate: Array
    magnitude: Array
    arbitrary: Array
    normal_error: Array | None = None
    oracle_error: Array | None = None
    influence_error: Array | None = None
    jackknife: deletion.Jackknife | None = None


class Intervals(NamedTuple):
    """`estimate` is (k,), and the rest (methods, k). Cells run by statistic, then in C order."""

    estimate: Array
    standard_error: Array
    low: Array
    high: Array
    status: Array
    """`Status` flags."""
    n_failed: Array
    """How many resamples failed and were left out."""


def confidence_intervals(
    key: Array,
    data: ArrayLike,
    statistic: StatisticLike | Sequence[StatisticLike] = ("eigenvalues", "eigenvectors"),
    method: str | Sequence[str] = "envelope",
    *,
    n_components: int | None = None,
    standardize: bool = False,
    confidence_level: ArrayLike = 0.95,
    n_resamples: int = 1999,
    alternative: str = "two-sided",
    simultaneous: bool = False,
) -> tuple[Intervals, Replicates | None]:
    """Intervals by each method from one set of resamples, and the replicates if any were drawn."""
    data = as_matrix(data)
    plan = Plan.of(method, n_resamples, alternative, simultaneous)
    sample = prepare(data, Question.of(statistic, n_components, standardize, data.shape))
    return of_sample(key, sample, plan, confidence_level)


def of_sample(
    key: Array, sample: Sample, plan: Plan, levels: ArrayLike, oracle_error: Array | None = None
) -> tuple[Intervals, Replicates | None]:
    """Several `levels` share the resamples, and give the intervals a leading axis."""
    summary = summarise(sample, plan, len(sample.rows), oracle_error)
    if plan.needs_jackknife:
        summary = summary._replace(jackknife=deletion.jackknife(sample, summary.magnitude))
    replicates = draw_all(key, sample, summary.magnitude, plan)
    traits = Traits.of(sample.question, sample.n_variables)

    def at(level: ArrayLike) -> Intervals:
        return apply_methods(traits, summary, replicates, plan, level)

    return lax.map(at, levels) if jnp.ndim(levels) else at(levels), replicates


def summarise(
    sample: Sample, plan: Plan, n: Array | int, oracle_error: Array | None = None
) -> Summary:
    """The estimate of a sample of n rows, with what `plan` needs short of the jackknife."""
    if plan.uses("normal_oracle") and oracle_error is None:
        raise ValueError(
            "method='normal_oracle' needs the population, so only a coverage study can use it; "
            "use 'normal' here."
        )
    magnitude = probes.magnitudes(sample)
    arbitrary = probes.dependence_on_ties(sample, magnitude).on_vectors
    summary = Summary(sample.evaluate(), magnitude, arbitrary, oracle_error=oracle_error)
    if plan.uses("normal", "normal_log"):
        error = standard_errors.by_normal_theory(sample.with_ties_parted(), n, magnitude)
        summary = summary._replace(normal_error=jnp.where(arbitrary, jnp.inf, error))
    if plan.uses("sandwich", "t", "envelope"):
        error = standard_errors.by_rows(sample.with_ties_parted(), magnitude)
        summary = summary._replace(influence_error=jnp.where(arbitrary, jnp.inf, error))
    return summary


def oracle_error(sample: Sample, population_error: Array, truth: Array) -> Array:
    """The population's standard errors; one that is proportional to the truth keeps its share."""
    proportional = Traits.of(sample.question, sample.n_variables).has_proportional_error
    return population_error * jnp.where(proportional, divide(sample.evaluate(), truth), 1)


def draw(
    key: Array, sample: Sample, magnitude: Array, start: Array | int, plan: Plan, size: int
) -> Replicates:
    """The `size` replicates from number `start` on."""
    counts = resample_counts(key, len(sample.rows), size, start)
    return resampling.replicate(
        sample, counts, magnitude, plan.uses("t", "envelope"), plan.uses("t_jackknife")
    )


def draw_all(key: Array, sample: Sample, magnitude: Array, plan: Plan) -> Replicates | None:
    if not plan.resamples:
        return None
    total, size = resampling.batches(sample, plan.n_resamples)
    replicates = map_chunks(
        lambda start: draw(key, sample, magnitude, start, plan, size), total, size
    )
    return replicates.first(plan.n_resamples)


def apply_methods(
    traits: Traits,
    summary: Summary,
    replicates: Replicates | None,
    plan: Plan,
    confidence_level: ArrayLike,
) -> Intervals:
    limits = jnp.asarray(traits.bounds, summary.estimate.dtype)
    estimate = summary.estimate
    # Rounding can leave a constant, such as the last cumulative share, just outside its range.
    inside = jnp.clip(estimate, limits[0], limits[1])
    estimate = jnp.where(jnp.abs(inside - estimate) <= negligible(estimate), inside, estimate)
    levels = _levels(jnp.asarray(confidence_level, estimate.dtype), plan, traits.n_cells[0])
    rounding = negligible(estimate) * summary.magnitude
    spread = jnp.zeros_like(estimate)
    if replicates is not None:
        replicates = replicates.first(plan.n_resamples)  # more are drawn, to fill SIMD vectors
        values = jnp.where(jnp.isfinite(replicates.values), replicates.values, jnp.nan)
        replicates = replicates._replace(values=values)
        deviation, reach, n_missing = dispersion(values, estimate, summary.magnitude)
        spread, unmoved = deviation * summary.magnitude, reach <= negligible(estimate)
    closed = jnp.array([plan.alternative != "less", plan.alternative != "greater"])[:, None]
    unlimited = jnp.array([-jnp.inf, jnp.inf], estimate.dtype)[:, None]

    results = []
    for method in plan.methods:
        bounds, error = _bounds(method, summary, replicates, traits, levels, plan, spread)
        no_error = error <= rounding
        constant = (unmoved if method in RESAMPLING else no_error) & ~summary.arbitrary
        ends = jnp.where(constant[None], estimate[None], bounds.values)
        undefined = ~jnp.isfinite(estimate) | (jnp.isnan(ends) & closed).any(0)
        flags = {
            Status.UNDEFINED: undefined,
            Status.CONSTANT: constant & ~undefined,
            Status.EXTREME: (bounds.extreme & closed).any(0) & ~constant,
            Status.UNBOUNDED: (jnp.isinf(ends) & closed).any(0),
            Status.FLAT: no_error & ~constant & (method in ("t", "t_jackknife", "envelope")),
            Status.ARBITRARY: summary.arbitrary,
        }
        ends = jnp.where(closed, ends, unlimited)
        if method == "envelope":
            ends = jnp.clip(ends, limits[:1], limits[1:])
        low, high = jnp.where(undefined[None], jnp.nan, ends)
        status = sum(int(flag) * where.astype(jnp.int32) for flag, where in flags.items())
        n_failed = bounds.n_failed
        if replicates is not None and method in RESAMPLING:
            n_failed = jnp.where(constant, n_missing, n_failed)
        results.append((jnp.where(constant, 0, error), low, high, status, n_failed))
    return Intervals(estimate, *(jnp.stack(column) for column in zip(*results, strict=True)))


def _levels(confidence_level: Array, plan: Plan, n_cells: Any) -> Array:
    """The probabilities below the two ends. A one-sided plan discards one of the ends."""
    n_cells = jnp.asarray(n_cells, confidence_level.dtype)
    if plan.alternative != "two-sided":  # Bonferroni, since Šidák's bound needs two sides
        tail = (1 - confidence_level) / (n_cells if plan.simultaneous else 1)
    elif plan.simultaneous:
        tail = -jnp.expm1(jnp.log(confidence_level) / n_cells) / 2
    else:
        tail = (1 - confidence_level) / 2
    return jnp.stack([tail, 1 - tail])


def _bounds(
    method: str,
    summary: Summary,
    replicates: Replicates | None,
    traits: Traits,
    levels: Array,
    plan: Plan,
    spread: Array,
) -> tuple[Bounds, Array]:
    """One method's bounds, and the standard error that goes with them."""
    estimate, plain = summary.estimate, Scale.identity()
    scale = Scale(jnp.asarray(traits.is_log), jnp.asarray(traits.is_logit))
    if method not in RESAMPLING:
        error = {"normal_oracle": summary.oracle_error, "sandwich": summary.influence_error}.get(
            method, summary.normal_error
        )
        assert error is not None
        if method in ("normal_log", "sandwich"):
            return intervals.wald(estimate, error, levels, scale), error
        bounds = intervals.wald(estimate, error, levels, plain)
        skewed = intervals.proportional(estimate, error, levels).values
        return bounds._replace(
            values=jnp.where(traits.has_proportional_error[None], skewed, bounds.values)
        ), error

    assert replicates is not None
    values = replicates.values
    if method == "percentile":
        return intervals.percentile(values, levels), spread
    if method == "basic":
        return intervals.basic(estimate, values, levels), spread
    if method == "bca":
        assert summary.jackknife is not None
        return intervals.bca(estimate, values, summary.jackknife.acceleration(), levels), spread

    error, errors = summary.influence_error, replicates.influence_errors
    if method == "t_jackknife":
        assert summary.jackknife is not None
        error, errors = (
            summary.jackknife.standard_error(summary.magnitude),
            replicates.jackknife_errors,
        )
    assert error is not None
    assert errors is not None
    rounding = negligible(estimate) * summary.magnitude
    if method != "envelope":
        pivots = intervals.pivots(estimate, values, errors, rounding)
        return intervals.studentised(estimate, error, pivots, levels, plain), error
    pivots = intervals.pivots(estimate, values, errors, rounding, scale)
    # A symmetric interval may miss mostly on one side, so it makes no one-sided bound.
    studentise = intervals.symmetric if plan.alternative == "two-sided" else intervals.studentised
    widened = studentise(estimate, error, pivots, levels, scale)
    return intervals.hull(intervals.percentile(values, levels), widened), error
