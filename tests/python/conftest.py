import os
import re
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest

os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    """`kind` follows from `size` and `colour`."""
    draw = np.random.default_rng(0)
    size, colour = draw.normal(size=400).round(3), draw.choice(["red", "green", "blü"], 400)
    return pd.DataFrame(
        {
            "size": size,
            "count": pd.array([None if row % 9 == 0 else row % 23 for row in range(400)], dtype="Int64"),
            "colour": colour,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(0, 9000, 400), unit="h"),
            "is_new": draw.random(400) > 0.5,
            "kind": np.where(colour == "red", "ripe", np.where(size > 0, "large", "small")),
        }
    )


@pytest.fixture
def run():
    """Runs a command, or Python code on some ranks, and returns all that it printed."""

    def run(*command, code=None, ranks=None, fails=False):
        if code is not None:
            command = (sys.executable, "-c", textwrap.dedent(code))
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
        done = subprocess.run(
            [*launcher, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    return run


@pytest.fixture
def last_hash():
    return lambda log: re.findall(r"hash (\w{64})", log)[-1]
