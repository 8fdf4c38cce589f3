"""The columns of NumPy's, pandas's and Arrow's data, as dense arrays or lists of Python's own values."""

import datetime
import decimal
import sys
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import InputError

Values = NDArray[Any] | list[Any]

# The nearest element type that tensors have, by NumPy's kind and size.
_WIDER = {"i1": np.int32, "i2": np.int32, "u2": np.int32, "u4": np.int64, "u8": np.int64, "f16": np.float64}


def columns_of(data: Any, unnamed: str) -> list[tuple[str, Values]]:
    """Data that is one array becomes the column `unnamed`."""
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2):
        named = data.items()
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        import pyarrow

        table = pyarrow.table(data)
        named = zip(table.column_names, table.columns, strict=True)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        named = ((name, data[name]) for name in data.dtype.names)
    elif isinstance(data, list) and data and isinstance(data[0], Mapping):
        named = (
            (name, [row.get(name) for row in data])
            for name in dict.fromkeys(name for row in data for name in row)
        )
    elif hasattr(data, "__array__") or isinstance(data, list):
        named = [(unnamed, data)]
    else:
        raise TypeError(
            f"expected a DataFrame, a dict of arrays, an array or a Dataset, found {type(data).__name__}; "
            "for a file, use a function of lockstep.data, such as csv(path)"
        )
    return [(str(name), values_of(column)) for name, column in named]


def values_of(column: Any) -> Values:
    if hasattr(column, "iloc") and column.ndim == 1:
        column = column.values if isinstance(column.dtype, np.dtype) else column.array
    if hasattr(column, "isna") and column.ndim == 1:  # an array of one of pandas's own types
        if column.dtype.name == "category":
            names = [*map(_category, column.categories), None]
            return [names[code] for code in column.codes.tolist()]
        if column.dtype.kind not in "iu" or column.isna().any():
            return list(column)
        column = column.to_numpy(getattr(column.dtype, "numpy_dtype", None))  # a sparse type has none
    if hasattr(column, "to_pylist"):
        kind = str(column.type)
        if kind.startswith("dictionary"):
            return [None if value is None else _category(value) for value in column.to_pylist()]
        is_whole = kind.startswith(("int", "uint", "bool")) and column.null_count == 0
        if not is_whole and kind not in ("halffloat", "float", "double"):
            return list(column.to_pylist())
    elif isinstance(column, list) and _would_lose_type(column):
        return column
    elif isinstance(column, np.ma.MaskedArray) and column.mask.any():
        return list(column.tolist())
    try:
        array = np.atleast_1d(column)
    except ValueError:  # rows of different lengths
        return list(column)
    if array.dtype.kind in "biuf" and not (array.dtype == np.uint64 and (array >> 63).any()):
        return dense(array)
    if isinstance(column, list):  # NumPy would have turned its numbers into text
        return column
    if array.ndim > 1:
        raise InputError(f"found an array of {array.dtype} with {array.ndim} axes; give text in a DataFrame")
    return list(_in_microseconds(array).tolist())


def _category(value: Any) -> str:
    """As text, so that a number among categories is not taken for an amount."""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _would_lose_type(values: list[Any]) -> bool:
    """Beside a NaN, NumPy would turn truth values and long ids into real numbers."""
    is_exact = (
        isinstance(value, bool) or (isinstance(value, int) and abs(value) > 2**53) for value in values
    )
    return any(isinstance(value, float) for value in values) and any(is_exact)


def dense(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself, unless its layout or element type is one that Lockstep lacks."""
    dtype = _WIDER.get(array.dtype.str[1:], array.dtype.newbyteorder("="))
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def _in_microseconds(value: Any) -> Any:
    """Times in a finer unit would turn into integers."""
    return value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "mM" else value


def plain_value(value: Any) -> Any:
    """None, a number, text or a list for a cell that is none of these; else the cell itself."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas is not None and isinstance(value, pandas.Interval | pandas.Period):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return _in_microseconds(value).tolist()
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, datetime.date | datetime.time | uuid.UUID):
        return str(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value
