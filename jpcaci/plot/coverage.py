"""Figures of coverage, against the nominal level and its Monte Carlo band."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jpcaci.analysis.coverage import CoverageGrid, CoverageStudy
from jpcaci.analysis.inputs import Floats
from jpcaci.plot import marks, options
from jpcaci.plot.canvas import axes_for
from jpcaci.plot.cells import by_cell
from jpcaci.plot.marks import Series, style
from jpcaci.plot.text import legend, name_axes, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Names = str | Sequence[str] | None
_DESIGN = ["population", "n", "confidence_level"]


def study(
    result: CoverageStudy, ax: Any = None, *, statistic: Names = None, method: Names = None
) -> Axes:
    table = options.rows_with(result.to_frame(), statistic=statistic, method=method)
    cells = table[table["method"] == table["method"].iloc[0]]
    ax, entries = by_cell(result, ax, cells, _by_method(table), "coverage")
    levels = np.full(len(cells), result.confidence_level)
    legend(ax, entries + _nominal(ax, levels, result.n_simulations))
    return ax


def grid(
    result: CoverageGrid, ax: Any = None, *, statistic: Names = None, method: Names = None
) -> Axes:
    """Each method's worst cell in each design."""
    table = options.rows_with(result.to_frame(), statistic=statistic, method=method)
    worst = table.groupby([*_DESIGN, "method"], sort=False)["coverage"].min().reset_index()
    # Designs with one level stand together, under one stretch of its band.
    worst = worst.sort_values("confidence_level", kind="stable")
    designs, series = worst[_DESIGN].drop_duplicates(), _by_method(worst)
    varies = designs.nunique() > 1
    names = [
        f"{short(population)}, " * bool(varies["population"])
        + f"n = {n:,}"
        + f", {100 * level:.6g}%" * bool(varies["confidence_level"])
        for population, n, level in designs.itertuples(index=False)
    ]
    ax = axes_for(result, ax, marks.size_for(names, len(series)))
    entries = marks.side_by_side(ax, series)
    nominal = _nominal(ax, designs["confidence_level"].to_numpy(), result.n_simulations)
    marks.name_places(ax, names)
    name_axes(ax, "", "coverage of the worst cell")
    legend(ax, entries + nominal)
    return ax


def _by_method(table: pd.DataFrame) -> list[Series]:
    return [
        Series(name, style(number), rows["coverage"].to_numpy())
        for number, (name, rows) in enumerate(table.groupby("method", sort=False))
    ]


def _nominal(ax: Axes, levels: Floats, n_simulations: int) -> list[tuple[Any, str]]:
    """Each place's level, and where an exact method's coverage falls in 95% of studies."""
    for level in np.unique(levels):
        places = np.flatnonzero(levels == level) + 1
        span = [places[0] - 0.5, places[-1] + 0.5]
        error = 1.96 * np.sqrt(level * (1 - level) / n_simulations)
        band = ax.fill_between(span, level - error, level + error, color="0.87", zorder=0)
        (line,) = ax.plot(span, [level] * 2, color="black", linewidth=0.9, zorder=1)
    return [(line, "nominal level"), (band, "Monte Carlo band")]
