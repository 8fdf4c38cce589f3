#!/usr/bin/env python3
"""Times training on one GPU beside PyTorch, and prints the table of docs/cuda.md.

Run it with a Python that has numpy and torch. A workload that fails is reported, and the others go on.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from peers.timing import GANS, TASKS

import jobs

HERE = Path(__file__).resolve().parent
# A workload is in mixed_bfloat16, unless it names another precision.
WORKLOADS = [*GANS, *TASKS, *(name + ":tf32" for name in GANS)]


def name_and_precision(workload: str) -> tuple[str, str]:
    name, _, precision = workload.partition(":")
    return name, precision or "mixed_bfloat16"


def in_lockstep(workload: str, program: Path, overrides: list[str]) -> float | None:
    """The milliseconds a step between the first and the third line of progress, which are seconds apart."""
    name, precision = name_and_precision(workload)
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"model_dir={folder}/model", "device=cuda", f"precision={precision}", *overrides]
        endless = ["train.steps=1000000000", "train.checkpoint_every=1000000000", "train.log_every=20"]
        command = [str(program), "train", str(jobs.on_noise(name, Path(folder))), *endless, *settings]
        marks: list[tuple[int, float]] = []
        log = ""
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                log += line
                if step := re.search(r"step (\d+)/", line):
                    marks.append((int(step[1]), time.perf_counter()))
                if len(marks) == 3:
                    process.kill()
                    return (marks[2][1] - marks[0][1]) / (marks[2][0] - marks[0][0]) * 1e3
    print(f"{workload} failed in Lockstep:\n{log[-2000:]}", file=sys.stderr)
    return None


class Twin:
    """A process of peers/in_pytorch_on_gpu.py."""

    def __init__(self, workload: str, processes: ExitStack) -> None:
        self.workload = workload
        self.times: dict[str, float] = {}
        self.log = processes.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, HERE / "peers/in_pytorch_on_gpu.py", *name_and_precision(workload)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env={"TORCHINDUCTOR_COMPILE_THREADS": "4", **os.environ},
        )
        processes.enter_context(self.process)

    def go_on(self) -> None:
        print(file=self.process.stdin, flush=True)

    def has_answered(self) -> bool:
        for line in self.process.stdout or ():
            if line.startswith("{"):
                self.times |= json.loads(line)
                if json.loads(line):
                    print(f"{self.workload} in PyTorch: {line}", end="", file=sys.stderr)
                return True
        self.log.seek(0)
        print(f"{self.workload} failed in PyTorch:\n{self.log.read()[-2000:]}", file=sys.stderr)
        return False

    def takes_turn(self) -> bool:
        self.go_on()
        return self.has_answered()


def in_pytorch(workloads: list[str]) -> dict[str, dict[str, float]]:
    with ExitStack() as processes:
        twins = [Twin(workload, processes) for workload in workloads]
        running = [twin for twin in twins if twin.has_answered()]
        running = [twin for twin in running if twin.takes_turn()]
        for twin in running:
            twin.go_on()
        for twin in [twin for twin in running if twin.has_answered()]:
            twin.takes_turn()
    return {twin.workload: twin.times for twin in twins}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="for Lockstep's jobs")
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/bin/lockstep")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="the default is all")
    parser.add_argument("--alone", action="store_true", help="leave PyTorch out")
    args = parser.parse_args()
    workloads = args.workload or WORKLOADS
    ours = {}
    for workload in workloads:
        ours[workload] = in_lockstep(workload, args.program, args.overrides)
        print(f"{workload} in Lockstep: {ours[workload]}", file=sys.stderr)
    peers = {} if args.alone else in_pytorch(workloads)
    print("| Workload | Lockstep, ms | PyTorch eager, ms | PyTorch compiled, ms | Ratio to the faster |")
    print("|---|---|---|---|---|")
    complete = True
    for workload in workloads:
        own, theirs = ours[workload], peers.get(workload, {})
        times = [f"{ms:.3g}" if ms else "" for ms in (own, theirs.get("eager"), theirs.get("compiled"))]
        ratio = f"{min(theirs.values()) / own:.2f}×" if own and theirs else ""
        print(f"| `{workload}` | {' | '.join(times)} | {ratio} |", flush=True)
        complete &= own is not None and (args.alone or len(theirs) == 2)
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()
