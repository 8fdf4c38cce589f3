#!/usr/bin/env python3
"""Measures what must not grow with a job's size, and prints the tables of docs/performance.md.

Run it with a Python that has numpy, after `scripts/build`. It needs GNU time, and 8 GB in TMPDIR.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
CLASSES = 100


@dataclass
class Cost:
    seconds: float
    megabytes: float


class Bench:
    """Runs commands in the working directory."""

    def __init__(self, program: Path) -> None:
        self.program = program

    def run(self, *words: str) -> Cost:
        # A child's peak starts at its parent's size, so a small program stands between.
        start = time.monotonic()
        command: list[str | Path] = ["time", "--format=%M", self.program, *words]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return Cost(time.monotonic() - start, int(done.stderr.split()[-1]) * 1024 / 1e6)

    @staticmethod
    def write_job(name: str, estimator: dict[str, object], data: dict[str, str], **train: int) -> str:
        job = {"model_dir": name, "estimator": estimator, "optimizer": "adam", "data": {"train": data}}
        Path(f"{name}.yaml").write_text(json.dumps({**job, "train": {"batch_size": 64, **train}}))
        return f"{name}.yaml"

    def outputs(self, rows: int) -> None:
        draw = np.random.default_rng(0)
        lines = [f"{a:.4f},{b:.4f},c{row % CLASSES}\n" for row, (a, b) in enumerate(draw.random((1000, 2)))]
        for count in (1000, rows // 10, rows):
            Path(f"{count}.csv").write_text("a,b,y\n" + "".join(lines) * (count // 1000))
        classifier: dict[str, object] = {"type": "dnn_classifier", "hidden_units": [16], "label": "y"}
        self.run("train", self.write_job("table", classifier, {"format": "csv", "path": "1000.csv"}, steps=9))
        np.save("images.npy", draw.random((64, 32, 32, 3), dtype=np.float32))
        gan: dict[str, object] = {"type": "gan", "generator": {"width": 8}, "discriminator": {"width": 8}}
        self.run("train", self.write_job("gan", gan, {"format": "npy", "features": "images.npy"}, steps=9))

        print("| Command | Rows | Peak MB | At a tenth of the rows | Ratio | Seconds |")
        cases = [("predict", name, rows) for name in ("out.csv", "out.jsonl", "out.npz")]
        for command, name, count in [
            *cases,
            ("generate", "out.npy", rows // 5),
            ("generate", "out", rows // 50),
        ]:
            costs = []
            for size in (count // 10, count):
                source = (
                    ["table", "--input", f"{size}.csv"]
                    if command == "predict"
                    else ["gan", "--count", str(size)]
                )
                costs.append(self.run(command, *source, "--output", name))
                shutil.rmtree(name) if os.path.isdir(name) else os.remove(name)
            few, many = costs
            print(
                f"| `{command}` to `{name}` | {count:,} | {many.megabytes:.0f} | {few.megabytes:.0f} "
                f"| {many.megabytes / few.megabytes:.2f} | {many.seconds:.0f} |",
                flush=True,
            )

    def steps(self, logged: int, rounds: int) -> None:
        """Both models really train that far, and log every step."""
        draw = np.random.default_rng(0)
        np.save("x.npy", draw.random((4096, 16), dtype=np.float32))
        np.save("y.npy", draw.integers(4, size=4096))
        classifier: dict[str, object] = {"type": "dnn_classifier", "hidden_units": [32]}
        data = {"format": "npy", "features": "x.npy", "labels": "y.npy"}
        job = self.write_job("log", classifier, data, log_every=1)
        self.run("train", job, "model_dir=long", f"train.steps={logged}")
        timed = 20_000
        resumes: dict[str, list[float]] = {"short": [], "long": []}
        runs: dict[str, list[float]] = {"short": [], "long": []}
        for done in range(rounds):
            self.run("train", job, "model_dir=short", "train.steps=1000", "--fresh")
            starts = [("short", 1000), ("long", logged + done * (timed + 1))]
            for name, step in starts[:: 1 if done % 2 else -1]:
                for costs, last in ((resumes, step + 1), (runs, step + 1 + timed)):
                    costs[name].append(
                        self.run("train", job, f"model_dir={name}", f"train.steps={last}").seconds
                    )
        per_step = {name: np.subtract(runs[name], resumes[name]) / timed * 1e6 for name in runs}
        print("| Logged steps | Log, MB | Seconds to resume for one step | µs per step | Median ratio |")
        for name, step in (("short", 1000), ("long", logged)):
            size = Path(name, "metrics.jsonl").stat().st_size / 1e6
            ratio = statistics.median(per_step[name] / per_step["short"])
            resume, micros = statistics.median(resumes[name]), statistics.median(per_step[name])
            print(f"| {step:,} | {size:.0f} | {resume:.2f} | {micros:.0f} | {ratio:.3f} |", flush=True)

    def compilation(self) -> None:
        np.save("maps.npy", np.zeros((16, 8, 8, 8), np.float32))
        np.save("sums.npy", np.zeros((16, 8), np.float32))
        block: list[dict[str, object]] = [
            {"type": "conv2d", "filters": 8, "kernel_size": 3, "padding": "same"},
            {"type": "batch_normalization"},
        ]
        data = {"format": "npy", "features": "maps.npy", "labels": "sums.npy"}
        print("| Layers | Seconds to compile for 2 ranks |")
        for depth in (250, 1000, 4000):
            layers = [*block * (depth // 2), {"type": "global_average_pooling2d"}]
            job = self.write_job("deep", {"type": "model", "loss": "mse", "layers": layers}, data, steps=1)
            print(f"| {depth:,} | {self.run('explain', job, '--ranks', '2').seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/lockstep")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--logged", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    bench = Bench(options.program.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        bench.outputs(options.rows)
        bench.steps(options.logged, options.rounds)
        bench.compilation()


if __name__ == "__main__":
    main()
