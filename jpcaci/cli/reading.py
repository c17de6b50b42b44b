"""A user's file as a table of numbers, or a message that names the line and the remedy."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from jpcaci.cli import columns
from jpcaci.cli.body import Body, read_body
from jpcaci.cli.cells import is_number
from jpcaci.cli.format import Format
from jpcaci.cli.layout import Layout, find_layout
from jpcaci.cli.writing import listed, note

_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(
    path: Path, form: Format, label: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The variables, with rows counted from 1 unless they have names, and `label`'s texts."""
    layout = find_layout(path, form)
    label_at = None if label is None else columns.find(layout.names, label, "--label")
    index_at = None if form.index is None else columns.find(layout.names, form.index, "--index")
    given = [j for j in (label_at, index_at) if j is not None]
    used = _chosen(layout, form, given)
    named = list(itertools.takewhile(lambda j: columns.holds_names(layout, j), used[:-1]))
    named = [] if form.columns else named
    body = read_body(layout, used[len(named) :], [*given, *named], form)

    row_names = {} if form.columns else _row_names(layout, body, used, named)
    values, used = body.values[:, len(row_names) - len(named) :], used[len(row_names) :]
    index = next(reversed(row_names.values()), pd.RangeIndex(1, len(values) + 1))
    if index_at is not None:
        index = pd.Index(body.texts[index_at])
    if _SUMMARY_ROW.fullmatch(str(index[-1])):
        raise ValueError(
            f"Line {body.line_numbers[-1]} is a summary "
            f"({index[-1]!r}), not an observation; remove it."
        )
    table = pd.DataFrame(values, index, _variable_names(layout, used), copy=False)
    labels = None if label_at is None else body.texts[label_at]
    complete = _complete_rows(body, labels, form)

    layout.report()
    for j in row_names:
        if layout.names[j]:
            note(
                f"{layout.title(j)} was taken as row labels, not as a variable; "
                + ("--index says so outright." if j in named else _how_to_keep(layout, j))
            )
    if not complete.all():
        left_out = body.line_numbers[~complete].tolist()
        note(
            f"Left out {len(left_out):,} of {len(table):,} rows for missing cells, "
            f"on {listed(left_out)}."
        )
        table = table[complete]
    return table, [] if labels is None else labels[complete].tolist()


def read_covariance(path: Path, form: Format) -> pd.DataFrame:
    """A square matrix. Its shape shows whether it has a header, and a column of names."""
    if form.drop_incomplete:
        raise ValueError("--drop-incomplete is for rows of data; a covariance needs every cell.")
    layout = find_layout(path, replace(form, header=form.header is not False))
    size = sum(map(len, layout.blocks))
    if form.header is None:
        first_row = zip(layout.names, layout.head[0], strict=True)
        has_header = size >= sum(bool(name) and is_number(cell) for name, cell in first_row)
        # Variables that are numbered make a header, and a column, of the same numbers.
        has_header |= not is_number(layout.names[0]) and layout.names[1:2] == layout.head[0][:1]
        form, size = replace(form, header=has_header), size + (not has_header)

    layout = find_layout(path, form)
    names_at = [0] * (len(layout.names) == size + 1)
    if form.index is not None:
        names_at = [columns.find(layout.names, form.index, "--index")]
    used = _chosen(layout, form, names_at)
    values = read_body(layout, used, [], form).values
    layout.report()
    variables = [j for j in range(len(layout.names)) if j not in names_at]
    if len(variables) == len(values):  # a variable that is left out takes its row with it
        values = values[np.searchsorted(variables, used)]
    return pd.DataFrame(values, columns=_variable_names(layout, used))


def _chosen(layout: Layout, form: Format, given: list[int]) -> list[int]:
    wanted = columns.find_all(layout.names, form.columns, "--columns") or range(len(layout.names))
    apart = {*given, *columns.find_all(layout.names, form.drop, "--drop")}
    if not (used := [j for j in wanted if j not in apart]):
        raise ValueError("No column of numbers is left; drop fewer columns, or check --separator.")
    return used


def _variable_names(layout: Layout, used: list[int]) -> list[str]:
    return [layout.names[j] or f"x{j + 1}" for j in used]


def _row_names(
    layout: Layout, body: Body, used: list[int], named: list[int]
) -> dict[int, pd.Index]:
    """The columns at the left that label the rows. A file gains one each time it is saved again."""
    found = {}
    for j in named:
        columns.check_names(layout, j, body.texts[j])
        found[j] = pd.Index(body.texts[j])
    for j, values in zip(used[len(named) : -1], body.values.T, strict=False):
        if not columns.numbers_rows(layout, j, values):
            break
        found[j] = pd.Index(values.astype(np.int64))
    return found


def _how_to_keep(layout: Layout, j: int) -> str:
    return f"to analyse it, pass --columns {j + 1}-{len(layout.names)}."


def _complete_rows(body: Body, labels: np.ndarray | None, form: Format) -> np.ndarray:
    complete = ~np.isnan(body.values).any(1)
    if labels is not None:
        complete &= labels != ""
    if not complete.all() and not form.drop_incomplete:
        raise ValueError(
            f"Line {body.line_numbers[complete.argmin()]} has no label; label it, "
            "or pass --drop-incomplete to leave out such rows."
        )
    if not complete.any():
        raise ValueError("Every row has a missing cell; --drop the columns that are most empty.")
    return complete
