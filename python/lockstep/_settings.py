"""Settings travel to the C++ API as a job has them, in JSON."""

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _core

Path = str | os.PathLike[str]


class Settings(dict[str, Any]):
    """One map of a job, such as a schedule or a feature column. A plain dict serves as well."""


def plain(value: Any) -> Any:
    """The value in the types of JSON."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    name = getattr(value, "__name__", "")
    if getattr(_core.ops, name, None) is value:
        return name  # an activation, such as ops.relu
    raise TypeError(f"a setting is a number, text, a list, a dict or an op such as ops.relu, not {value!r}")


def to_json(value: Any) -> str:
    return json.dumps(plain(value), ensure_ascii=False)
