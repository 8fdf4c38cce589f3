#!/usr/bin/env python3
"""Measures the memory of a partitioned table, and how long a large checkpoint holds training up.

Run it with a Python that has numpy, after `scripts/build`. It needs GNU time, 16 GB of memory
and 20 GB in TMPDIR.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
TABLE_ROWS, TABLE_WIDTH = 7_812_500, 64  # 2 GB
EVERY = 40  # steps between checkpoints, which leaves time to write one


def write_job(name: str, estimator: object, optimizer: object, data: object, **train: int) -> str:
    job = {"model_dir": name, "estimator": estimator, "optimizer": optimizer, "data": {"train": data}}
    Path(f"{name}.yaml").write_text(json.dumps({**job, "train": {"batch_size": 16, **train}}))
    return f"{name}.yaml"


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)


def final_hash(model_dir: str) -> str:
    return str(json.loads(Path(model_dir, "status.json").read_text())["hash"])


def table(program: Path, mpirun: Path) -> None:
    ids = np.random.default_rng(0).integers(TABLE_ROWS, size=256)
    Path("ids.csv").write_text("id,y\n" + "".join(f"{number},{number % 2}\n" for number in ids))
    column = {"type": "embedding", "key": "id", "num_buckets": TABLE_ROWS, "dimension": TABLE_WIDTH}
    estimator = {
        "type": "dnn_classifier",
        "hidden_units": [8],
        "label": "y",
        "feature_columns": [{**column, "partitioned": True}],
    }
    print("| Optimizer | Run | Share, MB | Largest rank, MB | Seconds |")
    for optimizer, copies in (("sgd", 1), ("adagrad", 2)):
        job = write_job(
            "table", estimator, optimizer, {"format": "csv", "path": "ids.csv"}, checkpoint_every=4
        )
        for verb, ranks, steps in (("starts", 4, 6), ("resumes", 3, 10)):
            Path("peaks").write_text("")
            start = time.monotonic()
            launcher: list[str | Path] = [mpirun, "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
            measure = ["time", "--format=%M", "--append", "--output=peaks"]
            run(
                *launcher, *measure, program, "train", job, f"train.steps={steps}", "train.keep_checkpoints=1"
            )
            peak = max(map(int, Path("peaks").read_text().split())) * 1024 / 1e6
            share = copies * TABLE_ROWS * TABLE_WIDTH * 4 / ranks / 1e6
            seconds = time.monotonic() - start
            print(f"| {optimizer} | {verb} on {ranks} | {share:.0f} | {peak:.0f} | {seconds:.0f} |")
        on_ranks = final_hash("table")
        shutil.rmtree("table")
        run(program, "train", job, "train.steps=10", "train.checkpoint_every=10")
        if final_hash("table") != on_ranks:
            raise SystemExit("one process has reached another hash")
        shutil.rmtree("table")


def dense_job(steps: int) -> str:
    """A classifier of 100 million parameters, whose checkpoint has 1.2 GB with Adam's state."""
    draw = np.random.default_rng(0)
    np.save("x.npy", draw.normal(size=(256, 5000)).astype(np.float32))
    np.save("y.npy", draw.integers(3, size=256))
    estimator = {"type": "dnn_classifier", "hidden_units": [10000, 5000], "n_classes": 3}
    data = {"format": "npy", "features": "x.npy", "labels": "y.npy"}
    optimizer = {"type": "adam", "learning_rate": 1e-5}
    shutil.rmtree("dense", ignore_errors=True)
    return write_job("dense", estimator, optimizer, data, steps=steps, checkpoint_every=EVERY, log_every=1)


def times_of_steps(program: Path, job: str, until: int, more_seconds: float = 0) -> list[float]:
    """When each step's line reached the log. The job is killed `more_seconds` after that of step `until`."""
    log = Path("dense/metrics.jsonl")
    times: list[float] = []
    with subprocess.Popen([program, "train", job], stderr=subprocess.DEVNULL) as training:
        while len(times) < until:
            if training.poll() is not None:
                raise SystemExit(f"the job has ended with code {training.returncode}")
            lines = log.read_text().count('"mode": "train"') if log.exists() else 0
            times += [time.monotonic()] * (lines - len(times))
            time.sleep(0.005)
        time.sleep(more_seconds)
        training.kill()
    return times


def stall(program: Path) -> None:
    saves = 3
    times = times_of_steps(program, dense_job(10 * EVERY), until=(saves + 1) * EVERY)
    lengths = [later - earlier for earlier, later in pairwise(times)]  # from that of step 2 on
    usual = statistics.median(lengths[EVERY // 2 : EVERY - 1])
    print(f"A step takes {usual:.2f} s.\n| Checkpoint | Training stands still, s | Time lost in all, s |")
    for step in range(EVERY, (saves + 1) * EVERY, EVERY):
        after = lengths[step - 1 : step - 1 + EVERY]
        print(f"| step {step} | {after[0] - usual:.2f} | {sum(after) - usual * len(after):.2f} |")


def kill(program: Path) -> None:
    steps = 2 * EVERY + 30
    run(program, "train", dense_job(steps))
    undisturbed = final_hash("dense")
    print("| kill -9, s after the save began | Checkpoints left | The resumed run's hash |")
    for delay in (0.1, 1.5, 4):
        job = dense_job(steps)
        times_of_steps(program, job, until=2 * EVERY, more_seconds=delay)
        left = sorted(path.name for path in Path("dense/checkpoints").iterdir())
        run(program, "train", job)
        if final_hash("dense") != undisturbed:
            raise SystemExit(f"a kill after {delay} s has changed the run")
        print(f"| {delay} | {', '.join(left)} | the same |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["table", "stall", "kill"])
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/lockstep")
    parser.add_argument("--mpirun", type=Path, default=ROOT / ".conda/bin/mpirun")
    arguments = parser.parse_args()
    program, mpirun = arguments.program.resolve(), arguments.mpirun.absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.part == "table":
            table(program, mpirun)
        else:
            {"stall": stall, "kill": kill}[arguments.part](program)


if __name__ == "__main__":
    main()
