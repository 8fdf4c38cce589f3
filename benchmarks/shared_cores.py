#!/usr/bin/env python3
"""Counts the steps of one job and of two at once on two cores, for the table of docs/performance.md.

Run it with a Python that has numpy, after `scripts/build`. Each round runs every arrangement in turn, and the
table has the medians, and the quartiles of each ratio.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]


def write_jobs(folder: Path) -> dict[str, Path]:
    draw = np.random.default_rng(0)

    def saved(name: str, *row: int) -> str:
        values = draw.random((4096, *row), dtype=np.float32) if row else draw.integers(10, size=4096)
        np.save(folder / name, values)
        return f"{name}.npy"

    def job(name: str, estimator: dict[str, object], data: dict[str, object], batch: int) -> Path:
        train = {"batch_size": batch, "steps": 10**9, "checkpoint_every": 10**9}
        settings = {"estimator": estimator, "optimizer": "adam", "data": {"train": {"format": "npy", **data}}}
        (folder / f"{name}.yaml").write_text(json.dumps({**settings, "train": train}))
        return folder / f"{name}.yaml"

    def widths(width: int) -> dict[str, object]:
        return {"generator": {"width": width}, "discriminator": {"width": width}}

    layers = {"hidden_units": [256, 128, 64], "dropout": 0.2, "batch_norm": True}
    labelled: dict[str, object] = {"features": saved("x", 784), "labels": saved("y")}
    captioned = {"image": saved("images", 32, 32, 3), "caption": saved("captions", 256)}
    text_to_image = {"type": "text_to_image_gan", "image_size": 32, **widths(16)}
    return {
        "dnn": job("dnn", {"type": "dnn_classifier", **layers}, labelled, 128),
        "gan_tiny": job("tiny", {"type": "gan", **widths(8)}, {"features": saved("dots", 16, 16, 1)}, 32),
        "gan_small": job("small", text_to_image, {"features": captioned}, 64),
    }


def steps_of(program: Path, job: Path, copies: int, threads: int | None, seconds: float) -> int:
    """The steps that `copies` jobs make together. Without `threads` they choose their own."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    if threads:
        settings["OMP_NUM_THREADS"] = str(threads)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(copy)) for copy in range(copies)]
        command: list[str | Path] = [program, "train", job, f"train.max_time={seconds}"]
        runs = [
            subprocess.Popen([*command, f"model_dir={folder}"], env=settings, stderr=subprocess.DEVNULL)
            for folder in folders
        ]
        if any([run.wait() for run in runs]):
            raise SystemExit(f"failed: {program} train {job}")
        return sum(json.loads((folder / "status.json").read_text())["step"] for folder in folders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/lockstep")
    parser.add_argument("--against", type=Path, help="another build, to compare one job alone with")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=16)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    arrangements = {
        "One job": (options.program, 1, None),
        "Two of one thread": (options.program, 2, 1),
        "Two by default": (options.program, 2, None),
    }
    if options.against:
        arrangements = {"One job of the other build": (options.against, 1, None), **arrangements}
    pairs = [("Two by default", "Two of one thread")]
    if options.against:
        pairs.append(("One job", "One job of the other build"))
    print("| Steps per second |", " | ".join([*arrangements, *(f"{a} / {b}" for a, b in pairs)]), "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, job in write_jobs(Path(scratch)).items():
            steps: dict[str, list[int]] = {title: [] for title in arrangements}
            for done in range(options.rounds):
                for title, (program, copies, threads) in list(arrangements.items())[:: -1 if done % 2 else 1]:
                    steps[title].append(steps_of(program, job, copies, threads, options.seconds))
            cells = [f"{statistics.median(counts) / options.seconds:.0f}" for counts in steps.values()]
            for a, b in pairs:
                low, median, high = statistics.quantiles(np.divide(steps[a], steps[b]))
                cells.append(f"{median:.2f} ({low:.2f} to {high:.2f})")
            print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
