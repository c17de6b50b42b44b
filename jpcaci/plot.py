"""Figures of results. They need matplotlib, the `plot` extra."""

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jpcaci.analysis.clafic.patterns import InfluencePatterns
from jpcaci.analysis.coverage import CoverageStudy
from jpcaci.analysis.influence.results import Influence
from jpcaci.analysis.influence.summary import InfluenceSummary
from jpcaci.analysis.inputs import Floats
from jpcaci.analysis.intervals import ConfidenceIntervals
from jpcaci.analysis.tables import printable

_MOST_TICKS = 48
_NAMED_ROWS = 5


def figure(
    result: ConfidenceIntervals | CoverageStudy | Influence | InfluenceSummary | InfluencePatterns,
) -> Figure:
    """The figure that suits `result`."""
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):  # a $ in a name is a $
        drawing = Figure(figsize=(10, 4), layout="constrained")
        match result:
            case ConfidenceIntervals():
                _by_cell(drawing, result.to_frame(), None)
            case CoverageStudy():
                _by_cell(drawing, result.to_frame(), result.confidence_level)
            case Influence():
                signed = result.values.size == len(result.index)
                _by_row(
                    drawing.subplots(),
                    result.index,
                    result.values.ravel() if signed else result.norm,
                    "influence" if signed else "norm of the influence",
                )
            case InfluenceSummary():
                for axes, name in zip(
                    drawing.subplots(1, 3),
                    ("norm", "cooks_distance", "subspace_change"),
                    strict=True,
                ):
                    _by_row(axes, result.index, getattr(result, name), name)
            case InfluencePatterns():
                _patterns(drawing.subplots(), result.to_frame())
            case _:
                raise ValueError(
                    f"There is no figure of a {type(result).__name__}; plot its to_frame()."
                )
        drawing.suptitle(printable(result.heading().split("\n")[0]))
    return drawing


def _by_cell(drawing: Figure, table: pd.DataFrame, nominal: float | None) -> None:
    """A panel for each statistic: intervals, or coverage with two Monte Carlo errors each way."""
    statistics = list(table.groupby("statistic", sort=False))
    drawing.set_figheight(3.2 * len(statistics))
    for axes, (name, part) in zip(
        drawing.subplots(len(statistics), squeeze=False)[:, 0], statistics, strict=True
    ):
        methods = list(part.groupby("method", sort=False))
        if nominal is not None:
            axes.axhline(nominal, color="0.6", linewidth=1)
        for number, (method, rows) in enumerate(methods):
            places = np.arange(len(rows)) + 0.6 * ((number + 0.5) / len(methods) - 0.5)
            if nominal is None:
                middle, low, high = rows["estimate"], rows["low"], rows["high"]
                finite = part[["estimate", "low", "high"]].replace([-np.inf, np.inf], np.nan)
                low, high = (
                    end.clip(finite.min().min(), finite.max().max()) for end in (low, high)
                )
            else:
                middle = rows["coverage"]
                low, high = middle - 2 * rows["mcse"], middle + 2 * rows["mcse"]
            axes.vlines(places, low, high, color=f"C{number}")
            axes.plot(places, middle, "o", color=f"C{number}", markersize=3.5, label=method)
        labels = [
            " ".join(printable(each) for each in pair if not pd.isna(each))
            for pair in zip(rows["component"], rows["variable"], strict=True)
        ]
        step = -(-len(labels) // _MOST_TICKS)
        slanted: dict[str, Any] = (
            {"rotation": 40, "ha": "right"} if rows["variable"].notna().any() else {}
        )
        axes.set_xticks(range(0, len(labels), step), labels[::step], **slanted)
        axes.set(
            ylabel=printable(name) if nominal is None else f"coverage of {printable(name)}",
            xlabel="component",
        )
    drawing.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)


def _by_row(axes: Axes, index: pd.Index, values: Floats, name: str) -> None:
    places = np.arange(1, len(values) + 1)
    axes.vlines(places, 0, values, linewidth=1)
    for row in np.argsort(-np.abs(values))[:_NAMED_ROWS]:
        axes.annotate(
            printable(index[row]),
            (places[row], values[row]),
            ha="center",
            va="bottom" if values[row] > 0 else "top",
        )
    axes.set(xlabel="position of the row", ylabel=name)


def _patterns(axes: Axes, table: pd.DataFrame) -> None:
    across, up = table["pattern_1"], table.get("pattern_2", 0 * table["pattern_1"])
    axes.scatter(
        across,
        up,
        s=12,
        c=["0.7" if pd.isna(group) else f"C{group - 1}" for group in table["group"]],
    )
    for row in np.argsort(-np.hypot(across, up).to_numpy())[: 2 * _NAMED_ROWS]:
        axes.annotate(printable(table["row"][row]), (across[row], up[row]))
    axes.set(xlabel="pattern 1", ylabel="pattern 2", aspect="equal", adjustable="datalim")
