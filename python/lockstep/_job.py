"""Running a job, from a file or from an estimator's arguments."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _core, _log
from ._hooks import Hook, events_of, interruption
from ._predictor import Predictor
from ._ranks import communicator_of
from ._settings import Path, to_json


@dataclasses.dataclass
class Run:
    """A job, as a file or as settings, with what only a program can give it."""

    job: Path | Mapping[str, Any]
    overrides: Mapping[str, Any]
    communicator: Any
    quiet: bool
    train_data: Any = None
    eval_data: Any = None
    model_fn: Callable[..., _core.Spec] | None = None

    def open(self, hooks: Sequence[Hook] = ()) -> _core.Job:
        ranks, events = communicator_of(self.communicator), [events_of(hook) for hook in hooks]
        parts = _core.job_parts(ranks, self.train_data, self.eval_data, self.model_fn, events, self.quiet)
        if isinstance(self.job, Mapping):
            return _core.Job.from_text(to_json(self.job), parts)
        assignments = [f"{key}={to_json(value)}" for key, value in self.overrides.items()]
        return _core.Job.from_file(self.job, assignments, parts)

    def train(self, hooks: Sequence[Hook], fresh: bool) -> dict[str, Any] | None:
        _log.choose_progress_bar()
        with interruption() as watch:
            return self.open([watch, *hooks]).train(fresh)


class Job:
    """An estimator, its data and its run, as a YAML file describes them.

    `job` is a job file, a model directory, or the same keys as a dict. `overrides` change a file's keys,
    as in `{"train.epochs": 10}`.
    """

    def __init__(
        self,
        job: Path | Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        *,
        communicator: Any = None,
        quiet: bool = False,
    ) -> None:
        if overrides and isinstance(job, Mapping):
            raise TypeError("overrides are for a job in a file; change the dict itself")
        self._run = Run(
            job if isinstance(job, Mapping) else os.path.abspath(job), overrides or {}, communicator, quiet
        )
        self._run.open()  # to report a fault here

    def train(self, *, hooks: Sequence[Hook] = (), fresh: bool = False) -> dict[str, Any] | None:
        """Starts or resumes, and returns the final evaluation, if the job has data for one.

        `fresh` moves an existing model directory aside, and starts at step 0.
        """
        return self._run.train(hooks, fresh)

    def evaluate(self, *, importance: bool = False) -> dict[str, Any]:
        """The metrics. `importance` adds "importance/COLUMN": the rise of the loss when that is shuffled."""
        return self._run.open().evaluate(importance)

    def explain(self) -> str:
        """The layers, kernels and memory of a training step, which does not run."""
        return self._run.open().explain()

    def predictor(self) -> Predictor:
        """The model as it now predicts."""
        return Predictor(self._run.open().predictor())
