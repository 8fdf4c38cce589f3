#!/usr/bin/env python3
"""usage: benchmarks/from_python.py ADULT_FOLDER

Times a training step of configs/census.yaml from Python, on a DataFrame, beside the C++ program `lockstep` on
the file, and a Predictor's answer for one row. It needs pandas and PyYAML, and `lockstep` on the path.
Exits with 1 if the weights differ, Python's step takes over 1.03 times as long, or a row takes 1 ms.
"""

import contextlib
import io
import logging
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import lockstep
import pandas as pd
import yaml

JOB = Path(__file__).resolve().parents[1] / "configs/census.yaml"
ROUNDS, STEPS, ROWS = 15, 4_000, 2_000
MOST_RATIO, MOST_MILLISECONDS = 1.03, 1


def microseconds_per_step(log: str) -> float:
    """By the run's last line of progress, so that neither side's start counts."""
    return 1e6 / float(re.findall(r"([0-9.]+) steps/s", log)[-1])


def milliseconds_per_row(predictor: lockstep.Predictor, rows: list[Any]) -> float:
    seconds = []
    for row in rows:
        start = time.perf_counter()
        predictor.predict(row)
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds)


def main(folder: Path, scratch: Path) -> bool:
    job = yaml.safe_load(JOB.read_text())
    file = folder.resolve() / "adult.data"
    frame = pd.read_csv(file, names=job["data"]["train"]["columns"], skipinitialspace=True)
    del job["estimator"]["type"]
    ratios = []
    for turn in range(ROUNDS):
        of_cpp, of_python = scratch / f"cpp{turn}", scratch / f"python{turn}"
        keys = [f"model_dir={of_cpp}", f"data.train.path={file}", "data.eval=null", f"train.steps={STEPS}"]
        done = subprocess.run(["lockstep", "train", JOB, *keys], check=True, capture_output=True, text=True)
        model = lockstep.DNNClassifier(**job["estimator"], optimizer=job["optimizer"], model_dir=of_python)
        with contextlib.redirect_stderr(io.StringIO()) as log:
            model.train(frame, batch_size=job["train"]["batch_size"], steps=STEPS)
        cpp, python = microseconds_per_step(done.stderr), microseconds_per_step(log.getvalue())
        ratios.append(python / cpp)
        print(f"a step: {cpp:.1f} us from C++, {python:.1f} us from Python")
    ours, theirs = lockstep.read_variables(of_python), lockstep.read_variables(of_cpp)
    are_same = all((ours[name] == theirs[name]).all() for name in theirs)
    print(f"median ratio {statistics.median(ratios):.3f}; same weights: {are_same}")

    logging.getLogger("lockstep").setLevel("ERROR")  # of rare countries
    predictor = lockstep.Predictor.load(of_python)
    as_dict = milliseconds_per_row(predictor, frame[:ROWS].to_dict("records"))
    as_frame = milliseconds_per_row(predictor, [frame[row : row + 1] for row in range(ROWS)])
    print(f"one row: {as_dict:.2f} ms as a dict, {as_frame:.2f} ms as a DataFrame")
    return are_same and statistics.median(ratios) <= MOST_RATIO and max(as_dict, as_frame) < MOST_MILLISECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(sys.argv[1]), Path(temporary)))
