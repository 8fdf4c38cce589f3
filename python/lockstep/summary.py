"""Values for the model's log and TensorBoard. They are computed only on logged steps."""

from ._core import Tensor
from ._graph import current_scope


def scalar(name: str, value: Tensor) -> None:
    """Logs a tensor without dimensions."""
    current_scope().summary(name, value, True)


def histogram(name: str, values: Tensor) -> None:
    """Logs the distribution of all elements, over the global batch."""
    current_scope().summary(name, values, False)
