"""Predictions of a trained model, as NumPy arrays."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dataset import Reading, as_dataset, names_in
from ._ranks import communicator_of
from ._settings import Path, to_json


def _typed(names: Sequence[str]) -> NDArray[Any]:
    """A model stores its classes as text. Numbers and truth values must equal the labels again."""
    try:
        values = [json.loads(name) for name in names]
    except ValueError:
        return np.array(names)
    kinds = {type(value) for value in values}
    is_exact = [json.dumps(value) for value in values] == list(names)
    return np.array(values if is_exact and (kinds <= {int, float} or kinds == {bool}) else names)


class Predictor:
    """A trained model, loaded once. It needs neither its job nor its code, and is thread-safe."""

    def __init__(self, model: _core.Predictor) -> None:
        self._model = model
        self._reading = Reading(model.reads_table, model.reads_table)

    @classmethod
    def load(
        cls,
        model: Path,
        *,
        device: str = "cpu",
        seed: int = 0,
        input_range: tuple[float, float] | None = None,
        communicator: Any = None,
    ) -> "Predictor":
        """`model` is a model directory, or a .lockstep, Keras or .onnx file.

        `input_range` is black and white for a model that does not know its own. Under mpirun, all ranks make
        the same calls and share the rows, unless the communicator is `single_process()`.
        """
        return cls(_core.Predictor.load(model, device, seed, communicator_of(communicator), input_range))

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that the model reads."""
        return self._model.inputs

    @property
    def outputs(self) -> list[str]:
        """The names of the model's own predictions."""
        return self._model.outputs

    @property
    def classes(self) -> NDArray[Any]:
        """A classifier's classes, in the order of its probabilities."""
        return _typed(self._model.class_names)

    def predict(
        self,
        data: Any,
        *,
        batch_size: int | None = None,
        outputs: str | Sequence[str] = (),
        layers: str | Sequence[str] = (),
        seed: int | None = None,
    ) -> dict[str, NDArray[Any]]:
        """A row for each of `data`, in order. A classifier also gives `classes`, and pictures `file`.

        `outputs` picks among the predictions, and `layers` adds the results of the layers at those paths.
        """
        made = self._model.predict(self._rows(data, batch_size), names_in(outputs), names_in(layers), seed)
        predictions = {}
        for name, values in made.items():
            if isinstance(values, list) and name.endswith("class_names"):
                head = name.removesuffix("class_names")
                predictions[head + "classes"] = _typed(values)[made[head + "class_ids"].reshape(-1)]
            else:
                predictions[name] = np.asarray(values)
        return predictions

    def write_predictions(
        self,
        data: Any,
        output: Path,
        *,
        batch_size: int | None = None,
        outputs: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        seed: int | None = None,
    ) -> None:
        """Writes them as they are made, as the command `predict` does. `keep` copies columns of the data."""
        self._model.write(self._rows(data, batch_size), output, names_in(outputs), names_in(keep), seed)

    def export(
        self,
        file: Path,
        *,
        outputs: str | Sequence[str] = (),
        input_shapes: Sequence[Sequence[int]] = (),
        encoded_inputs: bool = False,
    ) -> None:
        """Writes the model as one .lockstep, .onnx, .safetensors or .keras file."""
        self._model.export(file, names_in(outputs), input_shapes, encoded_inputs)

    def _rows(self, data: Any, batch_size: int | None) -> _core.Source:
        dataset = as_dataset(data)
        settings, given = dataset._described(self._reading)
        return self._model.rows(
            to_json(settings), given, dataset._batch_size if batch_size is None else batch_size
        )
