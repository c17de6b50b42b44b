"""Interval formulas: arrays in, bounds out. Nothing here knows about PCA.

Estimates are (k,) and replicates (k, b), with NaN for a replicate that failed. `levels` is (2,):
the probabilities below the two ends, such as (0.025, 0.975).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erf, erfinv

from jpcaci.core.linalg.products import trailing
from jpcaci.core.quantiles import Quantiles, quantiles, share_below

Bounds = Quantiles
"""`values` (2, k) holds the low and the high ends."""


class Scale(NamedTuple):
    """Which cells are taken to the log or the logit scale; the rest stay as they are."""

    log: Array
    logit: Array

    @classmethod
    def identity(cls) -> "Scale":
        return cls(jnp.zeros((), bool), jnp.zeros((), bool))

    def forward(self, values: Array) -> Array:
        log, logit = (trailing(mask, values.ndim) for mask in self)
        odds = jnp.maximum(values, 0) / jnp.where(logit, jnp.maximum(1 - values, 0), 1)
        return jnp.where(log | logit, jnp.log(odds), values)

    def stretch(self, values: Array) -> Array:
        """The reciprocal of `forward`'s derivative."""
        log, logit = (trailing(mask, values.ndim) for mask in self)
        return jnp.where(log | logit, values * jnp.where(logit, 1 - values, 1), 1)

    def move(self, estimate: Array, steps: Array) -> Array:
        """Go `steps` (2, k), in the estimate's units, along the straight line on this scale."""
        estimate = estimate[None]
        log, logit = (jnp.broadcast_to(mask, estimate.shape[1:])[None] for mask in self)
        shrink = jnp.exp(-steps / self.stretch(estimate[0])[None])
        curved = estimate / jnp.where(logit, estimate + (1 - estimate) * shrink, shrink)
        return jnp.where(log | logit, curved, estimate + steps)


def normal_quantile(level: Array) -> Array:
    return 2**0.5 * erfinv(2 * level - 1)


def normal_probability(z: Array) -> Array:
    return (1 + erf(z / 2**0.5)) / 2


def wald(estimate: Array, error: Array, levels: Array, scale: Scale) -> Bounds:
    """estimate ± z · error, on `scale`."""
    return _without_replicates(scale.move(estimate, normal_quantile(levels)[:, None] * error[None]))


def proportional(estimate: Array, error: Array, levels: Array) -> Bounds:
    """[θ / (1 + t), θ / (1 - t)] with t = z · error / θ, for an error proportional to the truth."""
    divisor = 1 - normal_quantile(levels)[:, None] * (error / estimate)[None]
    return _without_replicates(jnp.where(divisor <= 0, jnp.inf, estimate[None] / divisor))


def percentile(replicates: Array, levels: Array) -> Bounds:
    return quantiles(replicates, levels)


def basic(estimate: Array, replicates: Array, levels: Array) -> Bounds:
    """The percentile interval reflected in the estimate."""
    ends = quantiles(replicates, 1 - levels)
    return ends._replace(values=estimate[None] - (ends.values - estimate[None]))


def bca(estimate: Array, replicates: Array, acceleration: Array, levels: Array) -> Bounds:
    """Percentiles at the levels Φ(z₀ + (z₀ + z) / (1 - a (z₀ + z))); ties count half in z₀."""
    share, least = share_below(replicates, estimate), 0.25 / replicates.shape[1]
    bias = normal_quantile(jnp.clip(share, least, 1 - least))[None]
    shifted = bias + normal_quantile(levels)[:, None]
    # Past its pole the formula would wrap round to the other tail.
    adjusted = bias + shifted / jnp.maximum(1 - acceleration[None] * shifted, 0)
    ends = quantiles(replicates, normal_probability(adjusted))
    one_sided = (share == 0) | (share == 1)
    return ends._replace(extreme=ends.extreme | one_sided[None])


def pivots(
    estimate: Array, replicates: Array, errors: Array, rounding: Array, scale: Scale | None = None
) -> Array:
    """T* = (θ* - θ) / se* on `scale`. A move beyond `rounding` with no error is infinite."""
    moved = replicates - estimate[:, None]
    ratio = moved / errors
    if scale is not None:
        stretch = scale.stretch(replicates)
        ratio = (scale.forward(replicates) - scale.forward(estimate)[:, None]) * stretch / errors
        ratio = jnp.where(stretch <= 0, moved * jnp.inf, ratio)  # at the edge of the range
    return jnp.where((errors == 0) & (jnp.abs(moved) <= rounding[:, None]), 0, ratio)


def studentised(
    estimate: Array, error: Array, pivots: Array, levels: Array, scale: Scale
) -> Bounds:
    """The bootstrap-t interval: θ - se · (the opposite quantile of T*), on `scale`."""
    ends = quantiles(pivots, 1 - levels)
    return ends._replace(values=scale.move(estimate, _steps(error, -ends.values)))


def symmetric(estimate: Array, error: Array, pivots: Array, levels: Array, scale: Scale) -> Bounds:
    """θ ± se · (the confidence level's quantile of |T*|), on `scale`."""
    radius = quantiles(jnp.abs(pivots), levels[1:] - levels[:1])
    steps = _steps(error, jnp.concatenate([-radius.values, radius.values]))
    return Bounds(scale.move(estimate, steps), jnp.tile(radius.extreme, (2, 1)), radius.n_failed)


def hull(first: Bounds, second: Bounds) -> Bounds:
    """The smallest interval that holds both."""
    low = jnp.minimum(first.values[0], second.values[0])
    high = jnp.maximum(first.values[1], second.values[1])
    n_failed = jnp.maximum(first.n_failed, second.n_failed)
    return Bounds(jnp.stack([low, high]), first.extreme | second.extreme, n_failed)


def _steps(error: Array, multiples: Array) -> Array:
    # An infinite error means that nothing is known, and a zero one that nothing moves.
    unknown = jnp.array([-jnp.inf, jnp.inf], error.dtype)[:, None]
    steps = jnp.where(error[None] == 0, 0, error[None] * multiples)
    return jnp.where(jnp.isinf(error)[None], unknown, steps)


def _without_replicates(values: Array) -> Bounds:
    return Bounds(values, jnp.zeros(values.shape, bool), jnp.zeros(values.shape[1], jnp.int32))
