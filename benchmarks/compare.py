#!/usr/bin/env python3
"""Times Lockstep beside PyTorch, TensorFlow and JAX, and prints the table of docs/performance.md.

Run it with a Python that has numpy, torch, timm, keras, tensorflow and jax, after `scripts/build all`.
Each round times every peer and then Lockstep, and takes the ratio to that round's fastest peer.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peers.timing import EVERYDAY

import jobs

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "benchmarks/peers"
# A step takes the difference between runs of these lengths, which includes the input and leaves out start-up.
TRAINING_STEPS = {
    "dnn": (200, 4200),
    "gan_small": (5, 155),
    "gan_full": (2, 12),
    "flowers_64": (5, 125),
    "lstm": (2, 42),
    **dict.fromkeys(["resnet", "resnext", "unet"], (2, 62)),
    **dict.fromkeys(["mobilenet", "mlp"], (2, 122)),
    "gpt": (2, 32),
}
MIXED = ":bfloat16"
PREDICTIONS = ["resnet50/1", "resnet50/32", "mobilenet/1", "mobilenet/32"]


@dataclass
class Timing:
    peer: str
    step_ms: float
    peak_mb: int


def output_of(command: list[str | Path]) -> str:
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "KERAS_BACKEND": "tensorflow"}
    )
    if done.returncode != 0:
        sys.exit(f"{done.stderr[-2000:]}\nfailed: {' '.join(map(str, command))}")
    return done.stdout


def peer_timer(command: list[str | Path], backend: str, processes: ExitStack) -> Callable[[], Timing]:
    """Starts a peer, which compiles its model once, and then waits for its turns."""
    log = processes.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
    process = subprocess.Popen(
        [*command, "--in-turns"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
        env={**os.environ, "KERAS_BACKEND": backend},
    )
    processes.enter_context(process)

    def answer() -> Timing:
        for line in process.stdout or ():
            if line.startswith("{"):
                return Timing(**json.loads(line))
        log.seek(0)
        sys.exit(f"{log.read()[-2000:]}\nfailed: {' '.join(map(str, command))}")

    def timer() -> Timing:
        print(file=process.stdin, flush=True)
        return answer()

    answer()
    return timer


def peer_timers(workload: str, torch_python: str, processes: ExitStack) -> list[Callable[[], Timing]]:
    name, _, batch = workload.removesuffix(MIXED).partition("/")
    options = ["--batch", batch] if batch else ["--bfloat16"] if workload.endswith(MIXED) else []
    modes, backends = ["eager", "channels_last"], ["tensorflow", "jax"]
    if batch:
        modes = ["compiled", "channels_last"]
    elif name in EVERYDAY:
        modes, backends = ["eager", "compiled"], []
    elif name in ("dnn", "lstm"):
        modes = ["eager"]
    elif name == "flowers_64":
        modes, backends = [*modes, "compiled"], []
    elif name == "gan_full":
        backends = ["tensorflow"]  # JAX takes minutes over it
    in_pytorch: list[str | Path] = [torch_python, PEERS / "in_pytorch.py", name, *options]
    in_keras: list[str | Path] = [sys.executable, PEERS / "in_keras.py", name, *options]
    return [
        *(peer_timer([*in_pytorch, mode], "", processes) for mode in modes),
        *(peer_timer(in_keras, backend, processes) for backend in backends),
    ]


def fastest(workload: str, timings: list[Timing]) -> Timing:
    print(f"{workload}:", *(f"{t.peer} {t.step_ms:.4g} ms;" for t in timings), file=sys.stderr)
    return min(timings, key=lambda timing: timing.step_ms)


def keras_file(name: str, folder: Path) -> Path:
    output_of([sys.executable, PEERS / "in_keras.py", name, "--save", folder / "model.keras"])
    return folder / "model.keras"


def flowers_job(folder: Path) -> Path:
    """The recipe, on noise with 30 captions."""
    pictures = folder / "pictures"
    pictures.mkdir()
    for index, pixels in enumerate(
        np.random.default_rng(0).integers(256, size=(512, 64, 64, 3), dtype=np.uint8)
    ):
        (pictures / f"{index}.ppm").write_bytes(b"P6 64 64 255\n" + pixels.tobytes())
        (pictures / f"{index}.txt").write_text(f"{index % 30} flowers")
    recipe = (ROOT / "configs/flowers_64.yaml").read_text()
    (folder / "job.yaml").write_text(recipe.replace("../datasets/captioned_flowers", "pictures"))
    return folder / "job.yaml"


def job_of(workload: str, folder: Path) -> Path:
    if workload == "dnn":
        output_of([ROOT / "scripts/fashion-mnist"])
        return ROOT / "configs/fashion_dnn.yaml"
    if workload == "flowers_64":
        return flowers_job(folder)
    if workload == "lstm":
        return jobs.lstm(keras_file(workload, folder), folder)
    return jobs.on_noise(workload, folder)


def train(command: list[str | Path], steps: int) -> tuple[float, int]:
    """Returns the seconds and the peak megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, f"model_dir={folder}", f"train.steps={steps}"], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            sys.exit(log.read())
    return seconds, usage.ru_maxrss // 1024


def lockstep_timer(workload: str, folder: Path, ranks: int) -> Callable[[], Timing]:
    name, _, batch = workload.removesuffix(MIXED).partition("/")
    if batch:
        model = keras_file(name, folder)
        return lambda: Timing(
            **json.loads(output_of([ROOT / "build/benchmarks/predict_speed", model, batch]).splitlines()[-1])
        )
    launcher: list[str | Path] = (
        [ROOT / ".conda/bin/mpirun", "--allow-run-as-root", "-n", str(ranks)] if ranks > 1 else []
    )
    command = [*launcher, ROOT / "build/bin/lockstep", "train", job_of(name, folder), "data.eval=null"]
    if workload.endswith(MIXED):
        command.append("precision=mixed_bfloat16")
    short, long = TRAINING_STEPS[name]
    train(command, short)  # warms the file cache

    def timer() -> Timing:
        (start, _), (total, peak_mb) = train(command, short), train(command, long)
        return Timing("Lockstep", (total - start) / (long - short) * 1e3, peak_mb)

    return timer


def table_row(workload: str, rounds: list[tuple[Timing, Timing]]) -> str:
    """Shows the round with the median ratio."""
    ratios = [peer.step_ms / own.step_ms for peer, own in rounds]
    ratio = statistics.median_low(ratios)
    peer, own = rounds[ratios.index(ratio)]
    spread = f"{ratio:.1f}× ({min(ratios):.1f} to {max(ratios):.1f})"
    times = f"{own.step_ms:.4g} | {peer.peer} | {peer.step_ms:.4g}"
    return f"| `{workload}` | {times} | {spread} | {own.peak_mb}, {peer.peak_mb} |"


def main() -> None:
    workloads = [*TRAINING_STEPS, *(name + MIXED for name in EVERYDAY), *PREDICTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", action="append", choices=workloads, help="the default is all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--ranks", type=int, default=1, help="of Lockstep's training")
    parser.add_argument(
        "--torch", default=sys.executable, metavar="PYTHON", help="if PyTorch is in another one"
    )
    args = parser.parse_args()
    print("| Workload | Lockstep, ms | Fastest peer | Its ms | Ratio: median (range) | Peak MB of both |")
    print("|---|---|---|---|---|---|")
    for workload in args.workload or workloads:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
            peers = peer_timers(workload, args.torch, processes)
            timer = lockstep_timer(workload, Path(folder), args.ranks)
            rounds = [(fastest(workload, [peer() for peer in peers]), timer()) for _ in range(args.rounds)]
        print(table_row(workload, rounds), flush=True)


if __name__ == "__main__":
    main()
