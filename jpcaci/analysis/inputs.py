"""Users' data and options, checked before any work is done."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_FLOATS = 2**28
"""The largest result, in numbers: 2 GiB."""


@dataclass(frozen=True)
class Dataset:
    values: Floats
    variables: tuple[Any, ...]
    index: pd.Index
    is_named: bool
    """The variables' names are the user's, not x1, x2, ..."""

    def column(self, j: int) -> str:
        return f"Column {self.variables[j]!r}" + ("" if self.is_named else f" (index {j})")

    def check_finite(self, name: str = "data") -> None:
        if not np.isfinite(self.values).all():
            row, j = np.argwhere(~np.isfinite(self.values))[0]
            found = (
                "a missing value (NaN)" if np.isnan(self.values[row, j]) else "an infinite value"
            )
            raise ValueError(
                f"{self.column(int(j))} of {name} has {found} in row {self.index[row]}; "
                "drop the row or fill in the value."
            )


def dataset(data: Any, name: str = "data", least_rows: int = 1, finite: bool = True) -> Dataset:
    """A table of real numbers, from an array or a DataFrame; checked to be `finite` by default."""
    is_named = isinstance(data, pd.DataFrame)
    table: Any = data if is_named else _as_array(data, name)
    if table.ndim != 2 or table.shape[1] == 0:
        raise ValueError(
            f"{name} has shape {table.shape}; give a table with a row for each observation and a "
            "column for each variable."
        )
    n, p = table.shape
    if n < least_rows:
        raise ValueError(f"{name} has too few rows: {n}. Give at least {least_rows} rows.")
    variables = tuple(table.columns) if is_named else tuple(f"x{j + 1}" for j in range(p))
    index = table.index if is_named else pd.RangeIndex(n)

    result = Dataset(np.empty((0, p)), variables, index, is_named)
    if is_named or table.dtype.kind not in "biuf":
        frame = table if is_named else pd.DataFrame(table)
        for j, dtype in enumerate(frame.dtypes):
            if dtype.kind not in "biuf":
                _check_numbers(frame.iloc[:, j], f"{result.column(j)} of {name}")
        table = frame.to_numpy(np.float64, na_value=np.nan)
    result = replace(result, values=np.asarray(table, np.float64))
    if finite:
        result.check_finite(name)
    return result


def _as_array(data: Any, name: str) -> NDArray[Any]:
    if hasattr(data, "toarray"):
        raise ValueError(f"{name} is a sparse matrix; pass {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray):
        return data.astype(np.float64).filled(np.nan)
    # Lists become objects first, or one word would turn every number into text.
    array = np.array(data, object) if isinstance(data, list | tuple) else np.asarray(data)
    if array.ndim == 1 and array.dtype == object and any(np.ndim(row) for row in array):
        raise ValueError(f"The rows of {name} differ in length; give each row every variable.")
    return array


def _check_numbers(values: pd.Series, column: str) -> None:
    kind = "categorical" if isinstance(values.dtype, pd.CategoricalDtype) else None
    for row, value in values.dropna().items():
        is_real = isinstance(value, numbers.Number | np.bool_) and not isinstance(
            value, complex | np.complexfloating
        )
        if kind or not is_real:
            kind = kind or ("text" if isinstance(value, str) else type(value).__name__)
            raise ValueError(
                f"{column} is not numeric: row {row} holds the {kind} value {value!r}. "
                "Drop the column, or convert it to real numbers."
            )


def pca_dataset(data: Any, standardize: bool, least_rows: int, finite: bool = True) -> Dataset:
    """A `dataset` that has the variation that a PCA needs."""
    check_flag("standardize", standardize)
    table = dataset(data, least_rows=least_rows, finite=finite)
    values = table.values
    # The first rows nearly always settle it, without a pass over the data.
    suspects = np.flatnonzero((values[:32] == values[0]).all(0)).tolist()
    constant = [j for j in suspects if (values[:, j] == values[0, j]).all()]
    _check_variation(table, constant, standardize)
    return table


def check_variances(covariance: Dataset, standardize: bool) -> None:
    """What `pca_dataset` asks of data, for a covariance matrix."""
    check_flag("standardize", standardize)
    constant = np.flatnonzero(np.diag(covariance.values) <= 0).tolist()
    _check_variation(covariance, constant, standardize)


def _check_variation(table: Dataset, constant: Sequence[int], standardize: bool) -> None:
    if standardize and len(constant):
        raise ValueError(
            f"{table.column(constant[0])} is constant, "
            "so it has no correlations; drop the column, or do not standardize."
        )
    if len(constant) == len(table.variables):
        raise ValueError(
            "Every column is constant, so there are no components; give data that vary."
        )


def covariance_matrix(cov: Any, name: str = "cov") -> Dataset:
    """A symmetric positive semi-definite matrix."""
    table = dataset(cov, name)
    matrix = table.values
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} has shape {matrix.shape}; give a square covariance matrix.")
    deviations = np.sqrt(np.abs(np.diag(matrix)))
    units = np.where(deviations > 0, deviations, deviations.max() or 1)
    scaled = matrix / units[:, None] / units
    i, j = np.unravel_index(np.abs(scaled - scaled.T).argmax(), scaled.shape)
    if abs(scaled[i, j] - scaled[j, i]) > 1e-6:
        raise ValueError(
            f"{name} is not symmetric: it holds {matrix[i, j]} and {matrix[j, i]} for "
            f"{table.variables[i]!r} and {table.variables[j]!r}. Correct one of them."
        )
    try:
        np.linalg.cholesky(scaled + 1e-7 * np.eye(len(scaled)))
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{name} is not positive semi-definite, so no data have it as their covariance; "
            "check it for a typing error or too few digits."
        ) from None
    return Dataset(matrix / 2 + matrix.T / 2, table.variables, table.index, table.is_named)


def matching_rows(rows: Any, like: Dataset, name: str) -> Dataset:
    """New rows, or one row, with the variables of `like`; matched by name where both have names."""
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T
    elif not isinstance(rows, pd.DataFrame):
        rows = np.atleast_2d(_as_array(rows, name))
    p = len(like.variables)
    if rows.ndim == 2 and rows.shape[1] != p:
        raise ValueError(
            f"{name} has {rows.shape[1]} features (columns), but the fit has {p}; give those {p}."
        )
    if like.is_named and isinstance(rows, pd.DataFrame) and tuple(rows.columns) != like.variables:
        if missing := [each for each in like.variables if each not in rows.columns]:
            raise ValueError(
                f"{name} lacks the column {missing[0]!r}; give the columns that were fitted."
            )
        rows = rows[list(like.variables)]
    return dataset(rows, name)


def whole_number(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(
            f"{name}={value!r} is impossible; use a whole number from {least} to {most}."
        )
    return int(value)


def row_positions(name: str, rows: Any, n: int) -> NDArray[np.intp]:
    """Distinct positions among n rows, from positions or from a boolean mask."""
    positions = np.asarray(sorted(rows) if isinstance(rows, set) else rows)
    if positions.dtype == bool and positions.shape == (n,):
        positions = np.flatnonzero(positions)
    valid = positions.ndim == 1 and positions.dtype.kind in "iu" and len(positions) > 0
    if (
        not valid
        or positions.min() < 0
        or positions.max() >= n
        or len(set(positions)) < len(positions)
    ):
        raise ValueError(
            f"{name} is impossible; use positions from 0 to {n - 1}, each at most once."
        )
    return positions


def checked_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)


def fraction(name: str, value: Any, example: float = 0.95) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ValueError(
            f"{name}={value!r} is impossible; use a number between 0 and 1, such as {example}."
        )
    return float(value)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name}={value!r} is impossible; use True or False.")


def check_size(floats: int, what: str, remedy: str, most: int = MOST_FLOATS) -> None:
    if floats > most:
        raise ValueError(
            f"{what} would be {floats:,} numbers ({floats / 2**27:,.1f} GiB), and the limit is "
            f"{most:,}; {remedy}."
        )
