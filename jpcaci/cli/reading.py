"""A user's file as a table of numbers, or a message that names the line and the remedy."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from jpcaci.analysis.inputs import Floats
from jpcaci.cli.layout import Grid, read_grid

_MISSING = re.compile(r"|na|n/a|#n/a|nan|null|none|\?|-|\.", re.IGNORECASE)
_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_NUMBER = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}([{group} '\xa0\u202f]\d{{3}})+|\d+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Format:
    """How to read a file; None leaves it to be worked out."""

    drop: Sequence[str] = ()
    index: str | None = None
    header: bool | None = None
    decimal: str | None = None


def read_table(
    path: Path, form: Format, label: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The numeric columns, with rows counted from 1 unless they have names, and `label`'s texts."""
    if form.decimal not in (None, *_NUMBER):
        raise ValueError(f"--decimal {form.decimal} is unknown; use . or ,")
    grid = read_grid(path, form.header)
    for note in grid.notes:
        print(f"Note: {note}", file=sys.stderr)

    label_at = None if label is None else _find(grid, label, "--label")
    index_at = _find(grid, form.index, "--index") if form.index is not None else None
    apart = {label_at, index_at, *(_find(grid, name, "--drop") for name in form.drop)}
    if index_at is None and 0 not in apart and not grid.names[0]:
        index_at = _checked_row_names(grid)
    used = [j for j in range(len(grid.names)) if j not in apart and j != index_at]
    if not used:
        raise ValueError(f"{path} has no column of numbers left; drop fewer columns.")

    index = (
        pd.RangeIndex(1, len(grid.line_numbers) + 1)
        if index_at is None
        else pd.Index(grid.columns[index_at])
    )
    if _SUMMARY_ROW.fullmatch(str(index[-1])):
        raise ValueError(
            f"Line {grid.line_numbers[-1]} is a summary "
            f"({index[-1]!r}), not an observation; remove it."
        )
    labels = [] if label_at is None else grid.columns[label_at]
    if "" in labels:
        raise ValueError(
            f"Line {grid.line_numbers[labels.index('')]} has no label; remove the row or label it."
        )
    names = [grid.names[j] or f"x{j + 1}" for j in used]
    return pd.DataFrame(_numbers(grid, used, form.decimal), index, names), labels


def read_covariance(path: Path, decimal: str | None) -> pd.DataFrame:
    """A square matrix. Its shape shows whether it has a header, and a column of names."""
    has_header = len((grid := read_grid(path, header=True)).line_numbers) >= _numeric_width(grid)
    grid = read_grid(path, has_header)
    has_names = len(grid.names) == len(grid.line_numbers) + 1
    return read_table(
        path, Format(index=grid.names[0] if has_names else None, header=has_header, decimal=decimal)
    )[0]


def _numeric_width(grid: Grid) -> int:
    return sum(
        bool(name) and _is_number(column[0])
        for name, column in zip(grid.names, grid.columns, strict=True)
    )


def _is_number(cell: str) -> bool:
    return any(np.isfinite(_parse(cell, mark)) for mark in _NUMBER)


def _find(grid: Grid, name: str, option: str) -> int:
    """A column by its name, or else by its number from 1."""
    if grid.names.count(name) > 1:
        raise ValueError(
            f"{option} {name}: several columns have that name; give its number instead."
        )
    if name in grid.names:
        return grid.names.index(name)
    if (folded := [each.casefold() for each in grid.names]).count(name.casefold()) == 1:
        return folded.index(name.casefold())
    if name.isdecimal() and 1 <= int(name) <= len(grid.names):
        return int(name) - 1
    columns = ", ".join(each or f"{j + 1} (unnamed)" for j, each in enumerate(grid.names))
    raise ValueError(
        f"{option} {name}: there is no such column. Give a name or a number among: {columns}."
    )


def _checked_row_names(grid: Grid) -> int:
    """An unnamed first column holds row names, as R and pandas write them, unless it is data."""
    cells = grid.columns[0]
    is_counting = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    if not is_counting and all(map(_is_number, cells)):
        raise ValueError(
            "The first column holds numbers but has no name; name it, "
            "or pass --index 1 or --drop 1."
        )
    return 0


def _numbers(grid: Grid, used: list[int], decimal: str | None) -> Floats:
    columns = [grid.columns[j] for j in used]
    if decimal != "," and grid.separator != ";":
        try:
            values = np.array(columns, np.float64).T
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass  # the slow way finds the style, or the cell at fault

    readings = {
        mark: np.array([[_parse(cell, mark) for cell in column] for column in columns]).T
        for mark in decimal or ".,"
    }
    best, *other = sorted(
        readings.values(), key=lambda values: np.count_nonzero(~np.isfinite(values))
    )
    if not np.isfinite(best).all():
        faults = np.argwhere(~np.isfinite(best))
        # Text says more about the cause than the empty cells beside it.
        row, j = min(faults[: len(used)], key=lambda at: (at[0], not columns[at[1]][at[0]]))
        place = f"Column {grid.names[used[j]] or used[j] + 1!r}, line {grid.line_numbers[row]}"
        if _MISSING.fullmatch(cell := columns[j][row]):
            raise ValueError(
                f"{place}: the value is missing; fill it in, remove the row, or --drop the column."
            )
        raise ValueError(
            f"{place}: {cell!r} is not a finite number. Correct it, or leave "
            "the column out with --drop or --index."
        )
    if other and np.isfinite(other[0]).all() and (other[0] != best).any():
        row, j = np.argwhere(other[0] != best)[0]
        raise ValueError(
            f"Line {grid.line_numbers[row]}: {columns[j][row]!r} could be {best[row, j]:g} or "
            f"{other[0][row, j]:g}; pass --decimal . or --decimal ,"
        )
    return best


def _parse(cell: str, mark: str) -> float:
    cell = cell.replace("−", "-")
    if not _NUMBER[mark].fullmatch(cell):
        return np.nan
    return float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
