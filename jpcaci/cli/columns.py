"""Which columns are variables, and which label the rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jpcaci.analysis.inputs import Floats
from jpcaci.cli.cells import is_missing, is_number
from jpcaci.cli.layout import Layout

_RANGE = re.compile(r"(\d+)-(\d+)")
_NAMES_SHOWN = 30
# 5 kg, 12% and $3 are measurements to correct, not names.
_QUANTITY = re.compile(r"[-+−(<>$€£¥ ]*[\d.,]*\d\D{0,6}")
_IDENTIFIER = re.compile(
    r"unnamed: ?0(\.\d+)*|\.\.\.\d|level_0|_*index_level_0_*|(.*[ _.])?id|(?-i:.*[a-z]I[dD])"
    r"|row[ _.]?(names?|id)",
    re.IGNORECASE,
)
_NUMBERING = re.compile(
    r"(?-i:X(\.\d+)?)|#|№|index|idx|番号|(row|obs|observation|case|record|serial|sample|subject)"
    r"|((row|case|record|serial|sample|subject|s|sl|sr)[ _.]*)?(no|nr|num|number|#)\.?",
    re.IGNORECASE,
)


def find(names: list[str], name: str, option: str) -> int:
    """A column by its name, or else by its number from 1."""
    if names.count(name) > 1:
        raise ValueError(
            f"{option} {name}: several columns have that name; give its number instead."
        )
    if name in names:
        return names.index(name)
    if (folded := [each.casefold() for each in names]).count(name.casefold()) == 1:
        return folded.index(name.casefold())
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    shown = [each or f"{j + 1} (unnamed)" for j, each in enumerate(names[:_NAMES_SHOWN])]
    shown += [f"... ({len(names):,} in all)"] * (len(names) > len(shown))
    raise ValueError(
        f"{option} {name}: there is no such column. "
        f"Give a name or a number among: {', '.join(shown)}."
    )


def find_all(names: list[str], choices: Sequence[str] | None, option: str) -> list[int]:
    """Each choice is a column, or else a list such as a,b or a range of numbers such as 2-5."""
    known = {name.casefold() for name in names}
    found: list[int] = []
    for choice in choices or ():
        for part in [choice] if choice.casefold() in known else map(str.strip, choice.split(",")):
            span = None if part.casefold() in known else _RANGE.fullmatch(part)
            if span and 1 <= int(span[1]) <= int(span[2]) <= len(names):
                found += range(int(span[1]) - 1, int(span[2]))
            else:
                found.append(find(names, part, option))
    return list(dict.fromkeys(found))


def holds_names(layout: Layout, j: int) -> bool:
    """Whether a column at the left is to be read as text, judging by its first rows."""
    if not layout.names[j]:
        return j == 0 or not is_number(layout.head[0][j])
    cells = [row[j] for row in layout.head if not is_missing(row[j])]
    quantities = sum(is_number(cell) or bool(_QUANTITY.fullmatch(cell)) for cell in cells)
    return 2 * quantities < len(cells)


def check_names(layout: Layout, j: int, cells: NDArray[np.object_]) -> None:
    """Refuses a column that `holds_names` took for names, if the whole of it looks like data."""
    is_distinct = pd.Index(cells, object).is_unique
    if layout.names[j]:
        if not is_distinct and not _IDENTIFIER.fullmatch(layout.names[j]):
            raise ValueError(
                f"{layout.title(j)} holds text that repeats, such as {cells[0][:60]!r}; "
                f"leave it out with --drop {j + 1}, or name the rows by it with --index {j + 1}."
            )
    elif not (is_distinct and all(map(str.isdecimal, cells))) and all(map(is_number, cells)):
        raise ValueError(
            "The first column holds numbers but has no name; name it, pass --index 1 or --drop 1, "
            "or pass --skip-lines if the line above is a title."
        )


def counts_rows(values: Floats) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def numbers_rows(layout: Layout, j: int, values: Floats) -> bool:
    """Whether a numeric column at the left is a saved row number or an identifier.

    Years and doses run in order too, so that alone is not enough.
    """
    name = layout.names[j]
    if j == 0 and counts_rows(values):
        return True
    if not ((values >= 0) & (values == np.round(values))).all():
        return False
    if name == "X" and {"Y", "y"} & set(layout.names):
        return counts_rows(values)  # R's name for row names is also a coordinate's
    return bool(_IDENTIFIER.fullmatch(name)) or (
        bool(_NUMBERING.fullmatch(name)) and pd.Index(values).is_unique
    )
