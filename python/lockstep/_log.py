"""Lockstep's messages go to the logger "lockstep", and its progress bar to sys.stderr."""

import atexit
import logging
import sys

from . import _core

logger = logging.getLogger("lockstep")

_ERASE_LINE = "\033[K"


def _is_shown(level: int) -> bool:
    """Until the program sets up logging, all is shown that the logger's own level allows."""
    return logger.isEnabledFor(level) if logger.hasHandlers() else level >= logger.level


def _log(message: str, severity: int) -> None:
    level = (logging.INFO, logging.WARNING, logging.ERROR)[severity]
    if logger.hasHandlers():
        logger.log(level, "%s", message)
    elif _is_shown(level):
        _write(("", "warning: ", "error: ")[severity] + message + "\n")


def _write(text: str) -> None:
    if sys.stderr is not None:
        sys.stderr.write(text)
        sys.stderr.flush()


def _draw_in_notebook(text: str) -> None:
    """A notebook returns the carriage, but erases nothing."""
    _write(text.removesuffix(_ERASE_LINE).ljust(80) + "\r" if text.endswith(_ERASE_LINE) else text)


def choose_progress_bar() -> None:
    """For the run that starts next. Without a bar, it logs its progress as lines."""
    if not _is_shown(logging.INFO) or sys.stderr is None:
        _core.set_progress_handler(None)
    elif type(sys.stderr).__module__.startswith("ipykernel"):
        _core.set_progress_handler(_draw_in_notebook)
    else:
        _core.set_progress_handler(_write if sys.stderr.isatty() else None)


def connect() -> None:
    _core.set_log_handler(_log)
    atexit.register(_core.set_log_handler, None)
    atexit.register(_core.set_progress_handler, None)
