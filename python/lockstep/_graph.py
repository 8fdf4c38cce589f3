"""The scope in which a model function builds, which C++ passes as an argument and Python keeps implicit."""

import contextlib
import contextvars
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._columns import dense
from ._core import InputError, Tensor, Variable
from ._settings import to_json

Shape = Sequence[int | _core.BatchSize]

#: The global batch size, for a shape.
BATCH = _core.BatchSize()

_scope: contextvars.ContextVar[_core.Scope] = contextvars.ContextVar("scope")


def current_scope() -> _core.Scope:
    try:
        return _scope.get()
    except LookupError:
        raise InputError("layers, variables and random numbers can be made only inside a model_fn") from None


@contextlib.contextmanager
def building_in(scope: _core.Scope) -> Iterator[None]:
    outer = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(outer)


def variable_scope(
    name: str,
    reuse: bool | Literal["auto"] | None = None,
    *,
    unique: bool = False,
    trainable: bool = True,
    training: bool | None = None,
    partitioned: bool = False,
    device: str | None = None,
) -> contextlib.AbstractContextManager[None]:
    """Names the layers and variables that are made in a `with` block.

    To share weights, enter the same name again with `reuse=True`; "auto" makes what is not there yet.
    `unique` takes the next free name of NAME, NAME_1 and so on, as a layer does.
    """
    if reuse not in (None, False, True, "auto"):
        raise InputError(f"reuse: expected True, False or 'auto', found {reuse!r}")
    scope = current_scope().enter_unique(name) if unique else current_scope().enter(name)
    if reuse:
        scope = scope.with_reuse(reuse != "auto")
    if not trainable:
        scope = scope.frozen()
    if training is not None:
        scope = scope.with_training(training)
    if partitioned:
        scope = scope.partitioned()
    return building_in(scope if device is None else scope.on(device))


def constant(value: Any, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor of an array's values. Python's own real numbers become float32."""
    array = np.asarray(value, dtype)
    if array.dtype == np.float64 and dtype is None and not hasattr(value, "dtype"):
        array = array.astype(np.float32)
    return _core.constant(dense(array))


def variable(
    name: str,
    shape: Shape | None = None,
    dtype: DTypeLike | None = None,
    initializer: Any = "glorot_uniform",
    regularizer: str | Mapping[str, Any] | None = None,
    trainable: bool = True,
) -> Variable:
    """A variable of the current scope. `initializer` is one of `initializers`, a name, or a value."""
    first_value: str | Tensor
    if isinstance(initializer, str | Mapping):
        first_value = to_json(initializer)
    else:
        first_value = initializer if isinstance(initializer, Tensor) else constant(initializer)
        shape = first_value.shape if shape is None else shape
    if shape is None:
        raise InputError(f"the variable '{name}' needs a shape or a first value")
    penalty = None if regularizer is None else to_json(regularizer)
    return current_scope().variable(name, shape, dtype, first_value, penalty, trainable)


def get_variable(
    name: str,
    shape: Shape | None = None,
    dtype: DTypeLike | None = None,
    initializer: Any = "glorot_uniform",
    regularizer: str | Mapping[str, Any] | None = None,
    trainable: bool = True,
) -> Tensor:
    """The value of `variable(...)`, for a weight that only the optimizer changes."""
    return variable(name, shape, dtype, initializer, regularizer, trainable).value()


def global_step() -> Tensor:
    """The training steps completed before this one, as an int64 scalar. It is 0 outside training."""
    return current_scope().step()


def is_training() -> bool:
    """Whether layers such as dropout now act as in training."""
    return current_scope().training


def keep_average(decay: float = 0.999, warm_up: bool = True) -> None:
    """Evaluates and predicts with a moving average of this scope's variables. Call it before the layers."""
    current_scope().keep_average(decay, warm_up)


def prediction_input(name: str, row_shape: Sequence[int] = (), dtype: DTypeLike = "float32") -> Tensor:
    """An input that only prediction has, such as a decoder's latent. It is a column of the data."""
    return _core.prediction_input(current_scope(), name, row_shape, dtype)


class Features(Mapping[str, Tensor]):
    """The columns of one global batch, by name."""

    def __init__(self, columns: _core.Features) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> Tensor:
        return self._columns.tensor(name)

    def __contains__(self, name: object) -> bool:
        return name in self._columns.names()

    def get(self, name: str, default: Any = None) -> Any:
        return self._columns.tensor(name) if name in self else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns.names())

    def __len__(self) -> int:
        return len(self._columns.names())

    def vocabulary_size(self, name: str) -> int:
        """Text arrives as the ids of its words, which are below this number. 0 is padding."""
        return self._columns.vocabulary_size(name)


def native_columns(columns: Features | Tensor | None) -> _core.Features:
    """A model function gets a single array as a tensor, which still knows where it came from."""
    native = getattr(columns, "_columns", None)
    if not isinstance(native, _core.Features):
        raise InputError("expected the features or labels just as the model_fn got them")
    return native


def input_layer(features: Features | Tensor, feature_columns: Any = "auto") -> Tensor:
    """The feature columns side by side, as [batch, width]. The Estimator must have been given them."""
    listed = None if feature_columns == "auto" else to_json(feature_columns)
    return _core.input_layer(current_scope(), native_columns(features), listed)


def call_layer(settings: dict[str, Any]) -> Any:
    """Settings name a layer's tensors, so each gets a name here. A mask stays with its tensor."""
    values: dict[str, tuple[Tensor, Tensor | None]] = {}

    def named(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [named(item) for item in value]
        if not isinstance(value, Tensor):
            return value
        name = f"value_{len(values)}"
        values[name] = (value, getattr(value, "_mask", None))
        return name

    text = to_json({key: named(value) for key, value in settings.items()})
    outputs = []
    for tensor, mask in current_scope().layer(text, values):
        vars(tensor)["_mask"] = mask
        outputs.append(tensor)
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def call_loss(settings: dict[str, Any], labels: Tensor, predictions: Tensor) -> Tensor:
    return _core.loss(to_json(settings), labels, predictions)
