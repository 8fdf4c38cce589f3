"""Data sets in files or in memory. The arguments are the keys of a job's `data.train`."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._dataset import Dataset, Row, names_in, row_function
from ._formats import *  # noqa: F403


def from_frame(frame: Any, labels: str | Sequence[str] | None = None, **keys: Any) -> Dataset:
    """A DataFrame, an Arrow table or a dict of arrays, in which the columns `labels` are labels.

    `keys` are those of a Parquet file, such as `missing` and `skip_columns`, and `pixel_range`.
    """
    return Dataset({**keys, "format": "frame", "labels": labels}, frame)


def from_arrays(features: Any, labels: Any = None, **keys: Any) -> Dataset:
    """Features and their labels, each an array or anything that from_frame takes. Rows pair by position."""
    return Dataset({**keys, "format": "frame"}, features, labels)


def from_function(
    rows: int, function: Callable[[_core.RowContext], Row], labels: str | Sequence[str] = ()
) -> Dataset:
    """An epoch of `rows` rows. `function(context)` returns each as a dict, in which `labels` are labels."""
    each = row_function(lambda _, context: function(context))
    return Dataset({"format": "dataset"}, _core.source_from_function(rows, each, names_in(labels)))
