"""The interval methods by name, and what each needs."""

from collections.abc import Sequence
from dataclasses import dataclass

NORMAL_THEORY = ("normal", "normal_log", "normal_oracle")
RESAMPLING = ("percentile", "basic", "bca", "t", "t_jackknife", "envelope")
METHODS = (*NORMAL_THEORY, "sandwich", *RESAMPLING)
ALTERNATIVES = ("two-sided", "less", "greater")


@dataclass(frozen=True)
class Plan:
    """Which intervals to compute. Hashable, so it can be a static argument."""

    methods: tuple[str, ...] = ("envelope",)
    n_resamples: int = 1999
    alternative: str = "two-sided"
    simultaneous: bool = False

    def __post_init__(self) -> None:
        if not self.methods:
            raise ValueError("method is empty; name at least one, such as 'envelope'.")
        for method in self.methods:
            if method not in METHODS:
                raise ValueError(f"method={method!r} is unknown; use one of {', '.join(METHODS)}.")
        if self.alternative not in ALTERNATIVES:
            raise ValueError(
                f"alternative={self.alternative!r} is unknown; use one "
                f"of {', '.join(ALTERNATIVES)}."
            )
        if not hasattr(self.n_resamples, "__index__") or self.n_resamples < 2:
            raise ValueError(
                f"n_resamples={self.n_resamples!r} is impossible; use a whole number of at "
                "least 2, and for a 95% interval at least 999."
            )

    @classmethod
    def of(
        cls, method: str | Sequence[str], n_resamples: int, alternative: str, simultaneous: bool
    ) -> "Plan":
        several = method if isinstance(method, list | tuple) else [method]
        return cls(tuple(dict.fromkeys(map(str, several))), n_resamples, alternative, simultaneous)

    def uses(self, *methods: str) -> bool:
        return any(method in self.methods for method in methods)

    @property
    def needs_jackknife(self) -> bool:
        return self.uses("bca", "t_jackknife")

    @property
    def resamples(self) -> bool:
        return self.uses(*RESAMPLING)
