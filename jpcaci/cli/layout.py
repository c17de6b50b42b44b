"""Find the table in a text file: its separator, its header and its rows."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

_SEPARATORS = ("\t", ";", "|", ",", " ")
_LOOKS_NUMERIC = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    names: list[str]
    """A column without a name has ""."""
    columns: list[list[str]]
    line_numbers: list[int]
    separator: str
    notes: list[str]
    """What was passed over or assumed, for the user to see."""


def read_grid(path: Path, header: bool | None) -> Grid:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    separator = next((each for each in _SEPARATORS if _separates(text, each)), ",")
    try:
        lines = list(_lines(text, separator))
    except csv.Error as error:
        raise ValueError(
            f"{path} is not a CSV file ({error}); check its quotation marks."
        ) from None
    if not lines:
        raise ValueError(f"{path} is empty; give a file with a row for each observation.")

    width = collections.Counter(_filled(cells) for _, cells in lines[::-1]).most_common(1)[0][0]
    first, last = 0, len(lines)
    while (
        first + 1 < last
        and _is_remark(lines[first][1], width)
        and not _is_short_header(lines[first][1], lines[first + 1][1], width)
    ):
        first += 1
    while (
        last - 1 > first
        and _filled(lines[last - 1][1]) == 1
        and _is_remark(lines[last - 1][1], width)
    ):
        last -= 1
    skipped = [str(number) for number, _ in lines[:first] + lines[last:]]
    notes = [f"Skipped text outside the table, on line {', '.join(skipped)}."] * bool(skipped)

    lines = lines[first:last]
    if not (_has_header(lines) if header is None else header):
        notes += ["The first line holds numbers, so it was read as data."] * (header is None)
        lines.insert(0, (0, [f"x{j + 1}" if cell else "" for j, cell in enumerate(lines[0][1])]))
    if len(lines) < 2:
        raise ValueError(f"{path} has a header and no rows; give a row for each observation.")
    names, columns = _columns(lines[0][1], lines[1:])
    return Grid(names, columns, [number for number, _ in lines[1:]], separator, notes)


def _lines(text: str, separator: str) -> Iterator[Line]:
    """The lines that hold anything, without their trailing empty cells."""
    source = io.StringIO(text) if separator != " " else map(str.strip, text.split("\n"))
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _separates(text: str, separator: str) -> bool:
    widths = [
        _filled(cells) for _, cells in itertools.islice(_lines(text[:100_000], separator), 200)
    ]
    return 2 * sum(width > 1 for width in widths) > len(widths)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_remark(cells: list[str], width: int) -> bool:
    return _filled(cells) < width and not _all_numeric(cells)


def _is_short_header(cells: list[str], following: list[str], width: int) -> bool:
    """Headers often leave the first column, of row labels, without a name."""
    return _filled(cells) == width - 1 and any(map(_LOOKS_NUMERIC.fullmatch, following))


def _all_numeric(cells: list[str]) -> bool:
    return all(_LOOKS_NUMERIC.fullmatch(cell) for cell in cells if cell)


def _has_header(lines: list[Line]) -> bool:
    (number, cells), following = lines[0], lines[min(1, len(lines) - 1)][1]
    numbers = [cell.replace(",", ".") for cell in cells if _LOOKS_NUMERIC.fullmatch(cell)]
    names_a_number = any(
        name and not _LOOKS_NUMERIC.fullmatch(name) and _LOOKS_NUMERIC.fullmatch(below)
        for name, below in zip(cells[::-1], following[::-1], strict=False)
    )
    # pandas names the columns of a bare array 0, 1, 2, ...
    counts_columns = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    if not numbers or names_a_number or counts_columns:
        return True
    # Years and wavelengths make headers too, and they run in order.
    steps = pd.to_numeric(pd.Series(numbers), "coerce").diff()[1:]
    if len(steps) and ((steps > 0).all() or (steps < 0).all()):
        raise ValueError(
            f"Line {number} could be a header or a row of data; pass --header or --no-header."
        )
    return False


def _columns(names: list[str], rows: list[Line]) -> tuple[list[str], list[list[str]]]:
    usual = collections.Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    if len(names) == usual - 1 and names[0]:
        names = ["", *names]
    for number, cells in rows:
        if len(cells) > len(names):
            raise ValueError(
                f"Line {number} has {len(cells)} values, and the header has {len(names)} names; "
                "name every column, and quote values that hold the separator."
            )
    columns = itertools.zip_longest(names, *(cells for _, cells in rows), fillvalue="")
    kept = [column for column in columns if any(column)]
    return [column[0] for column in kept], [list(column[1:]) for column in kept]
