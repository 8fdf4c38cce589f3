"""The operations on tensors. Each checks its arguments at once, and none converts a dtype by itself."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import DTypeLike

from . import _graph, _settings
from ._core import Tensor
from ._core.ops import *  # noqa: F403
from ._graph import constant as constant

# A random number follows from the seed, the step, the scope and its place in the global batch.


def random_uniform(shape: _graph.Shape, dtype: DTypeLike = "float32") -> Tensor:
    """Random numbers in [0, 1)."""
    return _graph.current_scope().random_uniform(shape, dtype)


def random_normal(shape: _graph.Shape, dtype: DTypeLike = "float32") -> Tensor:
    """Random numbers from the standard normal distribution."""
    return _graph.current_scope().random_normal(shape, dtype)


def random_integers(shape: _graph.Shape, low: int, high: int) -> Tensor:
    """Random integers from `low` to `high` - 1."""
    return _graph.current_scope().random_integers(shape, low, high)


def random_categorical(logits: Tensor) -> Tensor:
    """One class for each row, drawn with the probabilities softmax(logits)."""
    return _graph.current_scope().random_categorical(logits)


def scheduled(schedule: Mapping[str, Any]) -> Tensor:
    """The value that one of `schedules` has in this step, such as the weight of a loss."""
    return _graph.current_scope().schedule(_settings.to_json(schedule))
