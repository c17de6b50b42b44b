"""The verb `coverage_study`."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np
import pandas as pd

from jpcaci.analysis import inputs
from jpcaci.analysis.callables import question_of
from jpcaci.analysis.intervals import DEFAULT_STATISTICS, checked_plan, describe_plan
from jpcaci.analysis.populations import Population
from jpcaci.analysis.tables import Cells, Tabular
from jpcaci.core.coverage import Tally, Truth
from jpcaci.core.methods import Plan
from jpcaci.core.statistics import StatisticLike
from jpcaci.runner.studies import run_study


@dataclass(frozen=True, repr=False, eq=False)
class CoverageStudy(Tabular):
    """How often each interval held the truth. Shares are of the simulations that did not fail."""

    population: str
    n: int
    confidence_level: float
    n_simulations: int
    _plan: Plan
    _cells: Cells
    _truth: Truth
    _tally: Tally

    @property
    def joint_coverage(self) -> dict[str, float]:
        """For each method, the share of simulations in which all its intervals held."""
        shares = np.asarray(self._tally.all_covered) / self.n_simulations
        return dict(zip(self._plan.methods, shares.tolist(), strict=True))

    def incomplete(self) -> pd.DataFrame:
        """For each cell, the simulations whose interval had to leave out failed resamples."""
        return self._cells.frame(
            "method", self._plan.methods, {"n_incomplete": np.asarray(self._tally.incomplete)}
        )

    def heading(self) -> str:
        resamples = f" of {self._plan.n_resamples:,} resamples" if self._plan.resamples else ""
        lines = [
            f"Coverage of {describe_plan(self._plan, self.confidence_level)}: {self.population} "
            f"population, n = {self.n:,}, {self.n_simulations:,} simulations{resamples}"
        ]
        if most := self._tally.incomplete.max():
            lines.append(f"In up to {most:,} simulations some resamples failed and were left out.")
        if not np.isfinite(np.asarray(self._truth.values)).all():
            lines.append(
                "Some cells have no truth, as when the population's eigenvalues "
                "are tied; the projector may have one."
            )
        return "\n".join(lines)

    def to_frame(self) -> pd.DataFrame:
        tally = jax.tree.map(np.asarray, self._tally)
        judged = np.where(
            tally.failed < self.n_simulations, self.n_simulations - tally.failed, np.nan
        )
        coverage = tally.covered / judged
        columns = {
            "truth": self._truth.values,
            "coverage": coverage,
            "mcse": np.sqrt(coverage * (1 - coverage) / judged),
            "miss_low": tally.miss_low / judged,
            "miss_high": tally.miss_high / judged,
            "mean_width": tally.relative_width / judged * self._truth.magnitude,
            "n_failed": tally.failed.astype(np.int64),
        }
        return self._cells.frame("method", self._plan.methods, columns)  # type: ignore[arg-type]


def coverage_study(
    population: Population,
    n: int,
    statistic: StatisticLike | Sequence[StatisticLike] = DEFAULT_STATISTICS,
    method: str | Sequence[str] = "envelope",
    n_components: int | None = None,
    standardize: bool = False,
    confidence_level: float = 0.95,
    n_simulations: int = 1000,
    n_resamples: int = 999,
    seed: int = 0,
    *,
    alternative: str = "two-sided",
    simultaneous: bool = False,
) -> CoverageStudy:
    """Draw samples of n rows from `population`, and count how often the intervals hold the truth.

    The options are those of `confidence_intervals`, and `method` may also be `normal_oracle`.
    The result depends on `seed` alone, not on the number of cores.
    """
    if not isinstance(population, Population):
        raise ValueError(
            f"population is a {type(population).__name__}; make one with jpcaci.populations, "
            "such as populations.normal(cov) or populations.empirical(data)."
        )
    population.check_variation(standardize)
    n, p = inputs.whole_number("n", n, 3), len(population.variables)
    inputs.check_size(n * p, "Each sample", "lower n")
    question = question_of(statistic, n_components, standardize, (n, p))
    cells = Cells.of(question, population.variables)
    plan = checked_plan(method, n_resamples, alternative, simultaneous, cells)
    level, seed = inputs.fraction("confidence_level", confidence_level), inputs.checked_seed(seed)
    n_simulations = inputs.whole_number("n_simulations", n_simulations, 1)

    truth, tally = run_study(
        population.for_samples_of(n), n, question, plan, level, n_simulations, seed
    )
    return CoverageStudy(population.name, n, level, n_simulations, plan, cells, truth, tally)
