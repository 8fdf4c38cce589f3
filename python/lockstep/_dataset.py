"""Data as a job's `data.train` describes it, with what is in memory beside it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._columns import Values, columns_of, dense
from ._settings import to_json

Row = dict[str, Any]

#: The names of a feature and a label that came as one array.
UNNAMED_FEATURE, UNNAMED_LABEL = "input_array", "label"


@dataclasses.dataclass(frozen=True)
class Reading:
    """Which columns of numbers a model wants as a table's cells, which may be missing. Others stay arrays."""

    features_as_cells: bool = False
    labels_as_cells: bool = False
    label: str = UNNAMED_LABEL


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows in files or in memory, from a function of `lockstep.data`. They are read when they are used."""

    _settings: Mapping[str, Any]
    _features: Any = None
    _labels: Any = None
    _batch_size: int | None = None

    def batch(self, size: int) -> "Dataset":
        """Sets the global batch size, which the ranks share."""
        return dataclasses.replace(self, _batch_size=size)

    def shuffle(self, enabled: bool = True) -> "Dataset":
        """Says whether training reorders the rows in each epoch, as it does by default."""
        return dataclasses.replace(self, _settings={**self._settings, "shuffle": enabled})

    def map(
        self, function: Callable[[Row, _core.RowContext], Row], labels: str | Sequence[str] = ()
    ) -> "Dataset":
        """Passes each row, a dict of its features and labels, through `function(row, context)`.

        Take random numbers from the context, so that any number of ranks and a resume give the same run.
        `labels` names the labels that the function adds.
        """
        settings, data = self._described(Reading())
        source = _core.open_source(to_json(settings), data)
        for name, values, _ in data if settings["format"] == "frame" else ():
            if isinstance(values, list) and name not in source.text_columns and any(map(_is_exact, values)):
                raise _core.InputError(
                    f"map would round the text, categories or long integers of '{name}' to float32; "
                    "convert the column, or change the frame itself"
                )
        source = source.map(row_function(function), names_in(labels))
        return Dataset(
            {"format": "dataset", "shuffle": settings.get("shuffle")}, source, None, self._batch_size
        )

    def __repr__(self) -> str:
        return f"Dataset({to_json(self._settings)})"

    def _described(self, reading: Reading) -> tuple[dict[str, Any], Any]:
        """The section of a job, and the data that goes with it."""
        settings = dict(self._settings)
        if settings["format"] != "frame":
            return settings, self._features
        features = columns_of(self._features, UNNAMED_FEATURE)
        labels = [] if self._labels is None else columns_of(self._labels, reading.label)
        settings["labels"] = label_names = names_in(settings.get("labels")) + [name for name, _ in labels]
        is_table = any(isinstance(values, list) or values.ndim == 1 for _, values in features)
        labels_as_cells = reading.labels_as_cells and (is_table or reading.label != UNNAMED_LABEL)
        if labels_as_cells:
            labels = [(name, _without_unit_axis(values)) for name, values in labels]
        columns = [
            (name, values, not (labels_as_cells if name in label_names else reading.features_as_cells))
            for name, values in features + labels
        ]
        return {**settings, "labels": label_names or None}, columns


def _is_exact(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, int | np.integer) and abs(int(value)) > 2**24)


def _without_unit_axis(values: Values) -> Values:
    return values[:, 0] if isinstance(values, np.ndarray) and values.shape[1:] == (1,) else values


def as_dataset(data: Any) -> Dataset:
    """A function stands for what it returns, and a pair for features and their labels."""
    if callable(data):
        data = data()
    if isinstance(data, Dataset):
        return data
    if isinstance(data, tuple) and len(data) == 2:
        return Dataset({"format": "frame"}, *data)
    if data is None:
        raise TypeError("expected data, found None")
    return Dataset({"format": "frame"}, data)


def names_in(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def row_function(function: Callable[[Row, _core.RowContext], Row]) -> Callable[[Row, _core.RowContext], Row]:
    def with_arrays(row: Row, context: _core.RowContext) -> Row:
        made = function(row, context)
        if not isinstance(made, Mapping):
            raise TypeError(f"a row function must return a dict, not {type(made).__name__}")
        return {
            name: value if isinstance(value, str) else numbers(name, value) for name, value in made.items()
        }

    def numbers(name: str, value: Any) -> Any:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"a row function must give numbers, but '{name}' is {value!r}")
        return dense(array)

    return with_arrays
