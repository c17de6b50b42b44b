"""Tables to the terminal and to files."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from jpcaci.analysis.tables import printable, render

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def show(heading: str, table: pd.DataFrame, hidden: int = 0) -> None:
    print(*map(printable, heading.split("\n")), render(table, hidden), sep="\n")


@dataclass(frozen=True)
class Destinations:
    """Where the results go. They are checked first, so that no long run ends in an error."""

    table: Path | None
    plot: Path | None

    def check(self, *sources: Path | None) -> "Destinations":
        for option, path in (("--output", self.table), ("--plot", self.plot)):
            if path is None:
                continue
            if not path.parent.is_dir():
                raise ValueError(
                    f"{option} {path}: the folder {path.parent} does not exist; create it first."
                )
            if path.exists() and any(source and path.samefile(source) for source in sources):
                raise ValueError(f"{option} {path} would overwrite the input; choose another name.")
        if self.plot and self.plot == self.table:
            raise ValueError("--output and --plot name the same file; choose two names.")
        if self.plot and self.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise ValueError(f"--plot {self.plot}: use a name that ends in .png, .pdf or .svg.")
        if self.plot and importlib.util.find_spec("matplotlib") is None:
            raise ValueError("--plot needs matplotlib; install it, or jpcaci's 'plot' extra.")
        return self

    def save(self, result: Any, table: pd.DataFrame | None = None) -> None:
        if self.table:
            table = result.to_frame() if table is None else table
            texts = {
                name: column.map(_as_text)
                for name, column in table.items()
                if column.dtype.kind == "O"
            }
            table.assign(**texts).to_csv(self.table, index=False)
        if self.plot:
            from jpcaci.plot import figure

            figure(result).savefig(self.plot, dpi=150)


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula. A label such as -1 is only a number."""
    if (
        isinstance(value, str)
        and value.startswith(_FORMULA_STARTS)
        and not value[1:].replace(".", "", 1).isdecimal()
    ):
        return f"'{value}"
    return value
