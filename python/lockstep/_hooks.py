"""Code that runs beside training, and Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ._core import TrainContext


class Hook:
    """Override the events that you need. Every rank calls them, and an exception on any ends the run."""

    def begin(self, context: TrainContext) -> None:
        """Called once the run has been checked and restored, unless it has no step left to take."""

    def after_step(self, context: TrainContext) -> None:
        """Called after each step."""

    def after_evaluation(self, context: TrainContext, metrics: dict[str, Any]) -> None:
        """Called after each evaluation during training."""

    def after_checkpoint(self, context: TrainContext) -> None:
        """Called after each checkpoint. If you override it, training waits while checkpoints are written."""

    def end(self, context: TrainContext) -> None:
        """Called after the last checkpoint."""


def events_of(hook: Hook) -> dict[str, Callable[..., None]]:
    """Only those that it overrides, so that a step need not wait for the interpreter."""
    if not isinstance(hook, Hook):
        raise TypeError(f"a hook must be an instance of lockstep.Hook, not {hook!r}")
    events = {name: getattr(hook, name) for name in vars(Hook) if not name.startswith("_")}
    return {
        name: event
        for name, event in events.items()
        if getattr(event, "__func__", None) is not getattr(Hook, name)
    }


class _Interruption(Hook):
    def __init__(self) -> None:
        self.has_begun = self.is_requested = False
        self.message = ""

    def on_sigint(self, number: int, frame: FrameType | None) -> None:
        if self.is_requested or not self.has_begun:  # the user insists, or there is nothing to lose yet
            raise KeyboardInterrupt
        self.is_requested = True

    def begin(self, context: TrainContext) -> None:
        self.has_begun = True

    def end(self, context: TrainContext) -> None:
        self.is_requested |= context.was_signalled
        self.message = f"stopped with a checkpoint of step {context.step}; train again to resume"


@contextlib.contextmanager
def interruption() -> Iterator[Hook]:
    """A signal stops training with a checkpoint. KeyboardInterrupt follows that, on all ranks."""
    hook = _Interruption()
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, hook.on_sigint)
    try:
        yield hook
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if hook.is_requested:
        raise KeyboardInterrupt(hook.message)
