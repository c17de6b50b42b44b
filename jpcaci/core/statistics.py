"""Statistics: functions from a fit to an array, with the scale and range that intervals use."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp
from jax import Array

from jpcaci.core.fit import Fit
from jpcaci.core.rotation.scheme import Scheme
from jpcaci.core.rotation.solution import rotate_by


@dataclass(frozen=True)
class Statistic:
    """A JAX function of a fit.

    `scale` is where its sampling distribution is closest to normal, and `bounds` is its range.
    Without `vectorize`, batches of fits are evaluated one fit at a time.
    """

    function: Callable[[Fit], Any]
    name: str = "statistic"
    scale: Literal["identity", "log", "logit"] = "identity"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    vectorize: bool = True

    def __post_init__(self) -> None:
        if self.scale not in ("identity", "log", "logit"):
            raise ValueError(f"scale={self.scale!r} is unknown; use 'identity', 'log' or 'logit'.")

    def __call__(self, fit: Fit) -> Array:
        value = jnp.asarray(self.function(fit))
        if jnp.iscomplexobj(value) or value.size == 0:
            raise ValueError(
                f"statistic {self.name!r} returned {value.dtype}{list(value.shape)}; "
                "return at least one real number."
            )
        return value.astype(fit.variances.dtype)


@dataclass(frozen=True)
class OfFit:
    attribute: str

    def __call__(self, fit: Fit) -> Array:
        return getattr(fit, self.attribute)


StatisticLike = str | Callable[[Fit], Any]

NAMED = {
    name: Statistic(OfFit(name), name, scale, bounds)  # type: ignore[arg-type]
    for name, scale, bounds in [
        ("eigenvalues", "log", (0.0, math.inf)),
        ("eigenvectors", "identity", (-1.0, 1.0)),
        ("loadings", "identity", (-math.inf, math.inf)),
        ("variance_ratio", "logit", (0.0, 1.0)),
        ("cumulative_variance_ratio", "logit", (0.0, 1.0)),
        ("projector", "identity", (-1.0, 1.0)),
    ]
}


def rotated(*arguments: Any, attribute: str = "loadings", **options: Any) -> Statistic:
    """The statistic `getattr(rotate(fit, *arguments, **options), attribute)`."""
    if attribute not in _OF_ROTATION:
        raise ValueError(
            f"attribute={attribute!r} is unknown; use one of {', '.join(_OF_ROTATION)}."
        )
    function = OfRotation(Scheme.of(*arguments, **options), attribute)
    return Statistic(function, f"rotated_{attribute}", bounds=_OF_ROTATION[attribute])


@dataclass(frozen=True)
class OfRotation:
    scheme: Scheme
    attribute: str

    def __call__(self, fit: Fit) -> Array:
        return getattr(rotate_by(fit, self.scheme), self.attribute)


_OF_ROTATION = {
    "loadings": (-math.inf, math.inf),
    "coefficients": (-math.inf, math.inf),
    "score_correlation": (-1.0, 1.0),
    "explained_variance": (-math.inf, math.inf),
}
NAMED["rotated_loadings"] = rotated()


def resolve(statistic: StatisticLike) -> Statistic:
    """The `Statistic` for a name or a callable."""
    if isinstance(statistic, Statistic):
        return statistic
    if callable(statistic):
        name = getattr(statistic, "__name__", "statistic")
        return Statistic(statistic, "statistic" if name == "<lambda>" else name)
    if isinstance(statistic, str) and statistic in NAMED:
        return NAMED[statistic]
    raise ValueError(
        f"statistic={statistic!r} is unknown; use one of "
        f"{', '.join(NAMED)}, or a function of a fit."
    )


def resolve_all(statistic: StatisticLike | Sequence[StatisticLike]) -> tuple[Statistic, ...]:
    """One statistic or several, each once, in the order given."""
    several = statistic if isinstance(statistic, list | tuple) else [statistic]
    if not several:
        raise ValueError("statistic is empty; name at least one, such as 'eigenvalues'.")
    return tuple(dict.fromkeys(resolve(each) for each in several))  # type: ignore[arg-type]
