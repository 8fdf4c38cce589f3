"""The classifier and the regressor as scikit-learn estimators, for its pipelines and searches."""

import numbers
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _estimator, _ready_made, columns
from ._core import single_process
from ._dataset import names_in
from ._predictor import Predictor
from ._settings import Settings


def _as_floats(column: Any) -> NDArray[np.float64]:
    return np.asarray(column.to_numpy(float, na_value=np.nan) if hasattr(column, "iloc") else column, float)


def _holds_truth_values(column: Any) -> bool:
    """Beside a gap, pandas keeps them as objects."""
    if column.dtype.kind != "O":
        return bool(column.dtype.kind == "b")
    present = column.dropna()
    return len(present) > 0 and all(isinstance(value, bool | np.bool_) for value in present)


class _Model:
    """A trained model that can be pickled: the bytes of its .lockstep file."""

    def __init__(self, contents: bytes) -> None:
        self.contents = contents
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.lockstep")
            file.write_bytes(contents)
            self.predictor = Predictor.load(file, communicator=single_process())

    def __reduce__(self) -> tuple[Any, ...]:
        return _Model, (self.contents,)


class _Network(BaseEstimator):
    def __init__(
        self,
        hidden_units: Sequence[int] = (64, 64),
        *,
        activation_fn: str = "relu",
        dropout: float = 0.0,
        batch_norm: bool = False,
        optimizer: str = "adam",
        learning_rate: float | Mapping[str, Any] = 0.003,
        batch_size: int = 32,
        epochs: int = 30,
        random_state: Any = 0,
        estimator_options: Mapping[str, Any] | None = None,
        train_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.hidden_units = hidden_units
        self.activation_fn = activation_fn
        self.dropout = dropout
        self.batch_norm = batch_norm
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.random_state = random_state
        self.estimator_options = estimator_options
        self.train_options = train_options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, reset: bool) -> dict[str, Any]:
        """A data frame keeps its text and dates. An array's columns go by their places."""
        if hasattr(X, "iloc") and X.ndim == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            values = [column for _, column in X.items()]
        else:
            values = list(
                validate_data(
                    self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=2 if reset else 1
                ).T
            )
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(len(values))])
        table = dict(zip(names, values, strict=True))
        truths = {name for name, column in table.items() if _holds_truth_values(column)}
        if reset:
            self._text_columns = {name for name in table if table[name].dtype.kind == "O"} - truths
        return table | {name: _as_floats(table[name]) for name in truths - self._text_columns}

    def _targets(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return np.asarray(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"))

    def _chooses_columns(self) -> bool:
        return bool({"feature_columns", "exclude"} & set(self.estimator_options or ()))

    def _encodings(self, table: dict[str, Any]) -> list[Settings] | None:
        """Where all are numbers, each is a feature, even one that Lockstep would take for a row's id."""
        if self._chooses_columns() or any(column.dtype.kind not in "biuf" for column in table.values()):
            return None
        by_rank = "number_embedding" in (self.estimator_options or ())
        return [
            columns.numeric(
                name,
                standardize=not by_rank,
                quantiles=by_rank,
                mark_missing=bool(np.isnan(_as_floats(column)).any()),
            )
            for name, column in table.items()
        ]

    def _fit(
        self,
        kind: type[_estimator.BaseEstimator],
        table: dict[str, Any],
        y: NDArray[Any],
        sample_weight: Any,
        **head: Any,
    ) -> None:
        check_consistent_length(next(iter(table.values())), y, sample_weight)
        features, encodings = set(table), self._encodings(table)
        unused = "_" * max(map(len, table))
        head["label"] = f"target{unused}"
        table[head["label"]] = y
        if sample_weight is not None:
            head["weight_column"] = f"weight{unused}"
            table[head["weight_column"]] = weights = column_or_1d(sample_weight, dtype=np.float64)
            if not weights.any():
                raise ValueError("every sample_weight is zero, so there is nothing to learn")
        is_seed = isinstance(self.random_state, numbers.Integral)
        arguments = {
            "hidden_units": self.hidden_units,
            "activation_fn": self.activation_fn,
            "dropout": self.dropout,
            "batch_norm": self.batch_norm,
            "optimizer": {"type": self.optimizer, "learning_rate": self.learning_rate},
            "seed": self.random_state if is_seed else check_random_state(self.random_state).randint(1 << 31),
            "quiet": True,
            "feature_columns": encodings,
            **(self.estimator_options or {}),
            **head,
        }
        with tempfile.TemporaryDirectory() as folder:
            model = kind(**arguments, model_dir=Path(folder, "model"), communicator=single_process())  # type: ignore[call-arg]
            model.train(table, batch_size=self.batch_size, epochs=self.epochs, **(self.train_options or {}))
            model.export(Path(folder, "model.lockstep"))
            trained = _Model(Path(folder, "model.lockstep").read_bytes())
        options = self.estimator_options or {}
        if "feature_columns" not in options:
            # A column that was taken for an id may be what the target follows from.
            unread = features - {*trained.predictor.inputs, *names_in(options.get("exclude"))}
            if varying := sorted(name for name in unread if len(set(map(str, table[name]))) > 1):
                raise ValueError(
                    f"{varying} would be left out, as ids are; in estimator_options, list them "
                    "under `exclude`, or give `feature_columns`"
                )
        self.model_ = trained

    def _predict(self, X: Any, output: str) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return self.model_.predictor.predict(self._table(X, reset=False), outputs=output)[output].astype(
            np.float64
        )


class DNNClassifier(ClassifierMixin, _Network):
    """lockstep.DNNClassifier on a matrix or a data frame, in which values may be missing.

    `estimator_options` are further arguments of that class, and `train_options` of its train.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "DNNClassifier":
        """Trains a new model in this process."""
        table = self._table(X, reset=True)
        y = column_or_1d(self._targets(y, None), warn=True)
        check_classification_targets(y)
        classes, ids = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("a classifier needs two classes, but y has one class")
        self._fit(
            _ready_made.DNNClassifier,
            table,
            ids,
            sample_weight,
            label_vocabulary=range(len(classes)),
            **self._keys_by_id(classes),
        )
        self.classes_ = classes
        return self

    def _keys_by_id(self, classes: NDArray[Any]) -> dict[str, Any]:
        """The model knows a class by its place in `classes_`, and the options name it by its label."""
        ids, options = (
            {label: place for place, label in enumerate(classes.tolist())},
            self.estimator_options or {},
        )
        keys: dict[str, Any] = {}
        try:
            if isinstance(options.get("class_weights"), Mapping):
                keys["class_weights"] = {
                    ids[label]: weight for label, weight in options["class_weights"].items()
                }
            if "positive_class" in options:
                keys["positive_class"] = ids[options["positive_class"]]
        except KeyError as label:
            raise ValueError(f"estimator_options: there is no class {label}; y has {list(ids)}") from None
        return keys

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`."""
        probabilities = self._predict(X, "probabilities")
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class DNNRegressor(RegressorMixin, _Network):
    """lockstep.DNNRegressor on a matrix or a data frame, in which values may be missing.

    `estimator_options` are further arguments of that class, and `train_options` of its train.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "DNNRegressor":
        """Trains a new model in this process."""
        table = self._table(X, reset=True)
        self._fit(
            _ready_made.DNNRegressor,
            table,
            column_or_1d(self._targets(y, np.float64), warn=True),
            sample_weight,
        )
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """One number for each row."""
        return self._predict(X, "predictions").reshape(-1)
