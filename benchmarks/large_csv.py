#!/usr/bin/env python3
"""Trains one epoch on CSV files of rising size, and prints the time and peak memory of each run.

Exits with 1 if a run takes 500 MB or more, or if the time per row of the largest file is over 1.3 times
that of the one before it.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_MEGABYTES = 500
MOST_SLOWDOWN = 1.3
DISTINCT_ROWS = 100_000
NUMBERS, CATEGORIES = 6, 8


def random_row(draw: random.Random) -> str:
    """About as wide as a row of the Adult data. Its label follows from two of its cells."""
    numbers = [draw.gauss(0, 1) for _ in range(NUMBERS)]
    categories = [draw.randrange(5 * (column + 1)) for column in range(CATEGORIES)]
    label = "yes" if numbers[0] + categories[0] / 2 > 1 else "no"
    return ",".join([*(f"{x:.3f}" for x in numbers), *(f"kind-{c}" for c in categories), label]) + "\n"


def write_table(path: Path, rows: int) -> None:
    draw = random.Random(0)
    pool = [random_row(draw) for _ in range(min(rows, DISTINCT_ROWS))]
    names = [*(f"x{i}" for i in range(NUMBERS)), *(f"c{i}" for i in range(CATEGORIES)), "label"]
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.write(",".join(names) + "\n")
        for done in range(0, rows, len(pool)):
            file.write("".join(draw.choices(pool, k=min(len(pool), rows - done))))


def train(lockstep: Path, table: Path) -> tuple[float, float, float]:
    """Returns the seconds, the peak megabytes and the accuracy on the held-out rows."""
    job = {
        "model_dir": "model",
        "estimator": {"type": "dnn_classifier", "hidden_units": [64, 32], "label": "label"},
        "optimizer": {"type": "adam"},
        "data": {"train": {"format": "csv", "path": table.name}},
        "train": {"batch_size": 1024, "epochs": 1},
        "eval": {"holdout": 0.05},
    }
    job_file, log = table.with_name("job.yaml"), table.with_name("log")
    job_file.write_text(json.dumps(job))
    with log.open("w") as errors:
        start = time.monotonic()
        process = subprocess.Popen([lockstep, "train", job_file], stdout=errors, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(log.read_text())
    last = json.loads((table.parent / "model" / "metrics.jsonl").read_text().splitlines()[-1])
    return seconds, usage.ru_maxrss * 1024 / 1e6, last["accuracy"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 3_000_000, 10_000_000])
    parser.add_argument("--gzip", action="store_true", help="compress the files")
    parser.add_argument("--lockstep", type=Path, default=Path(__file__).parents[1] / "build/bin/lockstep")
    arguments = parser.parse_args()

    print("| Rows | File (MB) | Seconds | us per row | Peak memory (MB) | Accuracy |")
    print("|---|---|---|---|---|---|")
    costs, peaks = [], []
    for rows in sorted(arguments.rows):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / ("table.csv.gz" if arguments.gzip else "table.csv")
            write_table(table, rows)
            seconds, peak, accuracy = train(arguments.lockstep, table)
            size = table.stat().st_size / 1e6
        costs.append(seconds / rows * 1e6)
        peaks.append(peak)
        print(f"| {rows:,} | {size:.0f} | {seconds:.1f} | {costs[-1]:.2f} | {peak:.0f} | {accuracy:.4f} |")
    linear = len(costs) < 2 or costs[-1] <= MOST_SLOWDOWN * costs[-2]
    return 0 if linear and max(peaks) < MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
