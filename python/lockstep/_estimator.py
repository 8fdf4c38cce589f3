"""An estimator is a job whose data, and perhaps whose model function, are in memory."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dataset import UNNAMED_LABEL, Dataset, Reading, as_dataset, names_in
from ._hooks import Hook
from ._job import Run
from ._keys import EVAL_KEYS, TRAIN_HELP, JobKeys, TrainKeys
from ._model_fn import EstimatorSpec, native_model_fn
from ._predictor import Predictor
from ._ranks import communicator_of
from ._settings import Path, plain

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BaseEstimator:
    """What all estimators can do. Data is a DataFrame, an Arrow table, a dict of arrays, an array, a pair of
    features and labels, a Dataset, or a function that returns one of these.
    """

    _model_fn: Callable[..., _core.Spec] | None = None
    _reads_table = False

    def __init__(self, estimator: Mapping[str, Any], model_dir: Path, keys: Mapping[str, Any]) -> None:
        for key in keys.keys() - JobKeys.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no argument '{key}'")
        self._job = {"model_dir": os.path.abspath(model_dir), **keys}
        self._communicator = self._job.pop("communicator", None)
        self._quiet = bool(self._job.pop("quiet", False))
        self._estimator = plain(estimator)
        self._last_data: dict[str, Dataset] = {}

    @property
    def model_dir(self) -> str:
        """Where the model, its checkpoints and its log are."""
        return str(self._job["model_dir"])

    def train(
        self,
        data: Any,
        eval_data: Any = None,
        *,
        shuffle: bool | None = None,
        hooks: Sequence[Hook] = (),
        fresh: bool = False,
        **keys: Unpack[TrainKeys],
    ) -> dict[str, Any] | None:
        """Starts or resumes, and returns the final evaluation, if there is data for one.

        `keys` are those of a job's `train` and `eval`, such as batch_size, epochs and holdout.
        `epochs` and `steps` count from the model's first step, so raise them to train a finished run on.
        `fresh` moves an existing model directory aside, and starts again.
        """
        datasets = {"train": as_dataset(data) if shuffle is None else as_dataset(data).shuffle(shuffle)}
        if getattr(eval_data, "ndim", None) == 1:
            raise TypeError("the second argument is data to evaluate on; give labels as train((x, y), ...)")
        if eval_data is not None:
            datasets["eval"] = as_dataset(eval_data)
        metrics = self._new_run(datasets, keys).train(hooks, fresh)
        self._last_data = datasets
        return metrics

    train.__doc__ = f"{train.__doc__}\n{TRAIN_HELP}"

    def evaluate(
        self, data: Any = None, *, batch_size: int | None = None, importance: bool = False
    ) -> dict[str, Any]:
        """The metrics on `data`, or else on the evaluation data or holdout of the latest call of train.

        `importance` adds "importance/COLUMN": how much the loss rises when that column is shuffled.
        """
        run = self._stored_run()
        datasets = self._last_data if data is None else {"eval": as_dataset(data)}
        if isinstance(self, BaseGan):  # it may compare its samples with its training data
            datasets = {**self._last_data, **datasets}
        changes = {f"data.{name}": section for name, section in self._give(run, datasets).items()}
        if batch_size is None and "eval" in datasets:
            batch_size = datasets["eval"]._batch_size
        if batch_size is not None:
            changes["eval.batch_size"] = batch_size
        run.overrides = {**run.overrides, **changes}
        return run.open().evaluate(importance)

    def predict(self, data: Any, **options: Any) -> dict[str, NDArray[Any]]:
        """As Predictor.predict. For many calls, keep the predictor()."""
        return self.predictor().predict(data, **options)

    def predictor(self) -> Predictor:
        """The model as it now predicts."""
        return Predictor(self._stored_run().open().predictor())

    def export(self, file: Path, **options: Any) -> None:
        """As Predictor.export. Rank 0 does it alone, so the others need not call it."""
        if (communicator_of(self._communicator) or _core.world()).rank == 0:
            run = dataclasses.replace(self._stored_run(), communicator=_core.single_process())
            Predictor(run.open().predictor()).export(file, **options)

    def explain(self, data: Any, batch_size: int | None = None) -> str:
        """The layers, kernels and memory of a training step, which does not run."""
        return (
            self._new_run({"train": as_dataset(data)}, {"batch_size": batch_size, "steps": 1})
            .open()
            .explain()
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(model_dir={self.model_dir!r})"

    def _run(self, job: Path | Mapping[str, Any], overrides: Mapping[str, Any]) -> Run:
        return Run(job, overrides, self._communicator, self._quiet, model_fn=self._model_fn)

    def _new_run(self, datasets: Mapping[str, Dataset], keys: Mapping[str, Any]) -> Run:
        sections: dict[str, dict[str, Any]] = {"train": {}, "eval": {}}
        for name, dataset in datasets.items():
            sections[name]["batch_size"] = dataset._batch_size
        for key, value in keys.items():
            if key not in TrainKeys.__annotations__:
                raise TypeError(f"train has no argument '{key}'")
            if value is not None:
                sections["eval" if key in EVAL_KEYS else "train"][EVAL_KEYS.get(key, key)] = value
        job = {**self._job, "estimator": self._estimator, **sections}
        run = self._run(job, {})
        job["data"] = self._give(run, datasets)
        return run

    def _stored_run(self) -> Run:
        """The stored job with this estimator's arguments, so that it refuses those of another model."""
        of_job = {key: value for key, value in self._job.items() if key != "optimizer" and value is not None}
        return self._run(
            self.model_dir, of_job | {f"estimator.{key}": value for key, value in self._estimator.items()}
        )

    def _give(self, run: Run, datasets: Mapping[str, Dataset]) -> dict[str, Any]:
        """Hands the data to the run, and returns the job's section `data`."""
        section = {}
        for name, dataset in datasets.items():
            section[name], given = dataset._described(self._reading())
            setattr(run, f"{name}_data", given)
        return section

    def _reading(self) -> Reading:
        keys = self._estimator
        has_head = self._reads_table or "head" in keys or "label" in keys
        label = (keys["head"] if isinstance(keys.get("head"), dict) else keys).get("label")
        return Reading(
            has_head or "feature_columns" in keys,
            has_head,
            label if isinstance(label, str) else UNNAMED_LABEL,
        )


class BaseGan(BaseEstimator):
    """An estimator that makes samples."""

    def generate(
        self,
        output: Path,
        count: int = 1,
        *,
        seed: int = 0,
        captions: str | Sequence[str] = (),
        classes: str | Sequence[Any] = (),
        fixed: Mapping[str, Any] | None = None,
    ) -> None:
        """Writes pictures or rows, as the command does. `fixed` gives columns of a table one value each."""
        assignments = [f"{column}={value}" for column, value in (fixed or {}).items()]
        _core.generate(
            self.model_dir,
            output,
            count,
            seed,
            names_in(captions),
            [str(name) for name in names_in(classes)],
            assignments,
            communicator_of(self._communicator),
        )


def _described(value: Any) -> str:
    """The same text in every process for equal parameters, and another for others."""
    if isinstance(value, Mapping):
        return str(sorted((_described(key), _described(item)) for key, item in value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item) for item in value]
        return f"[{', '.join(items if isinstance(value, Sequence) else sorted(items))}]"
    if isinstance(value, np.ndarray | np.generic):
        return _described(value.tolist())
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    has_own_text = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
    return re.sub(" at 0x[0-9a-f]+", "", repr(value if has_own_text else getattr(value, "__dict__", value)))


def _recorded(parameter: Any) -> str:
    """Text may be a secret or a path, so a model directory gets only its digest."""
    text = _described(parameter)
    is_plain = re.fullmatch(r"([-+.,0-9e \[\]]|True|False|None){1,100}", text)
    return text if is_plain else hashlib.sha256(text.encode()).hexdigest()[:16]


class Estimator(BaseEstimator):
    """Trains, evaluates and predicts with `model_fn(features, labels, mode, params)`.

    The function builds the model for the whole global batch, as if there were one process, and returns an
    EstimatorSpec. If it calls `input_layer` or a head, give the same `feature_columns` and `head` here too.
    """

    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: Path,
        params: Mapping[str, Any] | None = None,
        *,
        feature_columns: str | Sequence[Mapping[str, Any]] | None = None,
        head: Mapping[str, Any] | None = None,
        input_range: Sequence[float] | None = None,
        max_words: int | None = None,
        **keys: Unpack[JobKeys],
    ) -> None:
        if keys.get("optimizer") is not None:
            raise TypeError("a model_fn gives its optimizer itself, in its train_op")
        params = params or {}
        estimator = {
            "type": "model_fn",
            "params": {str(name): _recorded(value) for name, value in params.items()},
            "feature_columns": feature_columns,
            "head": head,
            "input_range": input_range,
            "max_words": max_words,
        }
        super().__init__(estimator, model_dir, keys)
        self._model_fn = native_model_fn(model_fn, params)
