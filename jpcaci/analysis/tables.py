"""Labels for the cells of statistics, and results that print as tables."""

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jpcaci.core.question import Question
from jpcaci.core.statistics import NAMED


@dataclass(frozen=True)
class Cells:
    """The elements of some statistics, flattened and joined as the core returns them."""

    shapes: dict[str, tuple[int, ...]]
    variables: tuple[Any, ...]
    projector_rank: int | None = None
    """The number of components, if one statistic is the named projector."""

    @classmethod
    def of(cls, question: Question, variables: tuple[Any, ...]) -> "Cells":
        with jax.enable_x64(True):
            shapes = question.shapes(len(variables))
        named = dict(zip((each.name for each in question.statistics), shapes, strict=True))
        return cls(
            named, variables, question.count if NAMED["projector"] in question.statistics else None
        )

    def __len__(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def split(self, values: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Each statistic's part of `values` (..., k), in its own shape."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes.values()])
        parts = np.split(values, ends[:-1], axis=-1)
        return {
            name: part.reshape((*values.shape[:-1], *shape))
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def frame(
        self, block_name: str, blocks: Sequence[Any] | pd.Index, columns: dict[str, NDArray[Any]]
    ) -> pd.DataFrame:
        """A long table by block, statistic, component and variable, from arrays (blocks, k)."""
        # A matrix's columns are its components, so tables read it column by column.
        order = np.concatenate(
            [
                np.moveaxis(np.atleast_1d(part), -1, 0).ravel()
                for part in self.split(np.arange(len(self))).values()
            ]
        )
        labels = pd.DataFrame(
            [
                (name, *label)
                for name, shape in self.shapes.items()
                for label in self._labels(name, shape)
            ],
            columns=["statistic", "component", "variable"],
            dtype=object,
        ).astype({"statistic": str, "component": "Int64"})
        table = labels.iloc[np.tile(np.arange(len(order)), len(blocks))].reset_index(drop=True)
        table.insert(0, block_name, pd.Index(blocks).to_flat_index().repeat(len(order)))
        for name, values in columns.items():
            table[name] = np.broadcast_to(values, (len(blocks), len(order)))[:, order].ravel()
        return table

    def _labels(self, name: str, shape: tuple[int, ...]) -> list[tuple[int | None, Any]]:
        if not shape:
            return [(None, None)]
        if name == "projector" and self.projector_rank:
            return [
                (self.projector_rank, f"{a}, {b}") for a in self.variables for b in self.variables
            ]
        within: Sequence[Any] = [None]
        if shape[:-1] == (len(self.variables),):
            within = self.variables
        elif len(shape) > 1:
            within = [", ".join(str(i + 1) for i in index) for index in np.ndindex(shape[:-1])]
        return [(component + 1, variable) for component in range(shape[-1]) for variable in within]


def printable(text: object) -> str:
    """`text` with control characters spelled out, so that a terminal does not obey them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def render(frame: pd.DataFrame, hidden: int = 0) -> str:
    """A table as aligned text. Long `status` entries become numbered notes below it."""
    notes: dict[str, int] = {}

    def cell(name: str, value: Any) -> str:
        if name == "status" and value != "ok":
            numbers = (notes.setdefault(note, len(notes) + 1) for note in value.split(" | "))
            return "".join(f"[{number}]" for number in numbers)
        if isinstance(value, float):
            return f"{value:.6g}" if name not in _SHARES else f"{value:.4f}"
        return "" if value is None or value is pd.NA else printable(value)

    columns = []
    for name, values in frame.items():
        texts = [printable(name), *(cell(name, value) for value in values.astype(object))]
        justify = str.rjust if values.dtype.kind in "iuf" else str.ljust
        width = max(map(len, texts))
        columns.append([justify(text, width) for text in texts])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    lines += [f"... and {hidden:,} more rows"] * (hidden > 0)
    return "\n".join([*lines, *(f"[{number}] {printable(note)}" for note, number in notes.items())])


_ROWS_SHOWN = 60
_SHARES = ("coverage", "mcse", "miss_low", "miss_high")


class Tabular(abc.ABC):
    """A result that is a table under a heading."""

    @abc.abstractmethod
    def heading(self) -> str: ...

    @abc.abstractmethod
    def to_frame(self) -> pd.DataFrame: ...

    def head(self, n_rows: int) -> tuple[pd.DataFrame, int]:
        """The first rows of the table, and its full length."""
        frame = self.to_frame()
        return frame.head(n_rows), len(frame)

    def __repr__(self) -> str:
        frame, length = self.head(_ROWS_SHOWN)
        heading = "\n".join(map(printable, self.heading().split("\n")))
        return f"{heading}\n{render(frame, length - len(frame))}"
