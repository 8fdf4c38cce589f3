"""A model function in the form of tf.estimator's, and what it returns."""

import dataclasses
import enum
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core
from ._core import InputError, Tensor
from ._dataset import UNNAMED_FEATURE, names_in
from ._graph import Features, building_in, current_scope, native_columns
from ._settings import Settings, to_json


class ModeKeys(str, enum.Enum):
    """What a model function is building for."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "predict"


@dataclasses.dataclass(frozen=True, eq=False)
class Phase:
    """One update within a training step, as `Optimizer.minimize` describes it."""

    name: str | None
    loss: Tensor | Callable[[], Tensor]
    optimizer: Mapping[str, Any]
    scope: Sequence[str]
    every: int


class Optimizer(Settings):
    """An update rule, from `lockstep.optimizers`."""

    def minimize(
        self,
        loss: Tensor | Callable[[], Tensor],
        scope: str | Sequence[str] = (),
        *,
        name: str | None = None,
        every: int = 1,
    ) -> Phase:
        """The `train_op` that updates the variables in `scope`, or all, on each step that `every` divides.

        In a list of phases, a `loss` that is a function reads the variables as earlier phases left them.
        """
        return Phase(name, loss, self, names_in(scope), every)


@dataclasses.dataclass(eq=False)
class EstimatorSpec:
    """What a model function returns. Each mode reads only its own fields.

    `class_names` are what a prediction named `class_ids` stands for.
    """

    mode: ModeKeys
    predictions: Mapping[str, Tensor] | Tensor | None = None
    loss: Tensor | None = None
    train_op: Phase | Sequence[Phase] | None = None
    eval_metric_ops: Mapping[str, _core.Metric] | None = None
    class_names: Sequence[str] | None = None
    _of_head: _core.Spec | None = dataclasses.field(default=None, repr=False)


class Head(Settings):
    """From logits and labels to the loss, metrics and predictions. The Estimator must be given it too."""

    def logits_dimension(self, features: Features | Tensor) -> int:
        """The width of the logits that it takes, which may depend on the classes that training found."""
        return _core.logits_dimension(to_json(self), native_columns(features))

    def create_estimator_spec(
        self,
        features: Features | Tensor,
        mode: ModeKeys,
        logits: Tensor,
        labels: Features | Tensor | None = None,
        optimizer: Optimizer | None = None,
    ) -> EstimatorSpec:
        """The whole spec. Its predictions and metrics are dicts, to which you may add your own."""
        columns = native_columns(features)
        label_columns = _core.Features() if labels is None else native_columns(labels)
        made = _core.head_spec(to_json(self), current_scope(), columns, label_columns, logits)
        train_op = None if optimizer is None or made.loss is None else optimizer.minimize(made.loss)
        return EstimatorSpec(mode, dict(made.predictions), made.loss, train_op, made.metrics, _of_head=made)


def _as_argument(columns: _core.Features, is_one_tensor: bool) -> Features | Tensor | None:
    if not is_one_tensor:
        return Features(columns)
    tensor = columns.tensor(columns.names()[0])
    vars(tensor)["_columns"] = columns
    return tensor


def _add_training(native: _core.Spec, spec: EstimatorSpec, scope: _core.Scope) -> None:
    phases = [spec.train_op] if isinstance(spec.train_op, Phase) else spec.train_op
    if not isinstance(phases, Sequence) or not phases or not all(isinstance(each, Phase) for each in phases):
        raise InputError("training needs a train_op: optimizer.minimize(loss), or a list of such phases")
    first = phases[0]
    is_plain = len(phases) == 1 and not first.scope and first.name is None and first.every == 1
    if is_plain and isinstance(first.loss, Tensor):
        native.set_loss(first.loss)
        native.set_optimizer(to_json(first.optimizer))
        return
    native.set_loss(None)
    for number, phase in enumerate(phases, 1):

        def loss(given: Tensor | Callable[[], Tensor] = phase.loss) -> Tensor:
            with building_in(scope):
                return given if isinstance(given, Tensor) else given()

        name = phase.name or (phase.scope[0].replace("/", "_") if phase.scope else f"phase_{number}")
        native.add_phase(name, loss, to_json(phase.optimizer), phase.scope, phase.every)


def _native_spec(spec: Any, mode: ModeKeys, scope: _core.Scope) -> _core.Spec:
    if not isinstance(spec, EstimatorSpec):
        raise TypeError(f"a model_fn must return an EstimatorSpec, not {type(spec).__name__}")
    native = spec._of_head or _core.Spec()
    if mode == ModeKeys.TRAIN:
        _add_training(native, spec, scope)
    elif mode == ModeKeys.EVAL:
        native.set_loss(spec.loss)
        native.metrics = _checked("eval_metric_ops", spec.eval_metric_ops or {}, _core.Metric)
    else:
        named = (
            {"predictions": spec.predictions} if isinstance(spec.predictions, Tensor) else spec.predictions
        )
        native.predictions = list(_checked("predictions", named or {}, Tensor).items())
        if spec.class_names is not None:
            native.class_names = [str(name) for name in spec.class_names]
    return native


def _checked(field: str, values: Mapping[str, Any], kind: type) -> dict[str, Any]:
    for name, value in values.items():
        if not isinstance(value, kind):
            raise TypeError(f"{field}['{name}'] must be a {kind.__name__}, not {type(value).__name__}")
    return dict(values)


def native_model_fn(
    model_fn: Callable[..., EstimatorSpec], params: Mapping[str, Any]
) -> Callable[[_core.Scope, _core.Features, _core.Features], _core.Spec]:
    """`model_fn` gets the features, and by name those of `labels`, `mode` and `params` that it has."""
    wanted = inspect.signature(model_fn).parameters

    def build(scope: _core.Scope, features: _core.Features, labels: _core.Features) -> _core.Spec:
        mode = ModeKeys(scope.mode)
        offered = {
            "labels": None if mode == ModeKeys.PREDICT else _as_argument(labels, len(labels.names()) == 1),
            "mode": mode,
            "params": dict(params),
        }
        given = _as_argument(features, features.names() == [UNNAMED_FEATURE])
        with building_in(scope):
            spec = model_fn(given, **{name: value for name, value in offered.items() if name in wanted})
        return _native_spec(spec, mode, scope)

    return build
