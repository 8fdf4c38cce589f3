"""What the peers share: timing a step, and one line of JSON for compare.py."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

Step = Callable[[], object]
TRAINING = ["dnn", "gan_small", "gan_full", "flowers_64", "lstm"]
PREDICTION = ["resnet50", "mobilenet"]
LSTM_BATCH, LSTM_STEPS, LSTM_FEATURES, LSTM_UNITS = 64, 100, 128, 256


@dataclass
class Task:
    """The rows that a network trains on. A bound of 0 means real numbers, and any other means ids."""

    batch: int
    features: tuple[int, ...]
    labels: tuple[int, ...] = ()
    tokens: int = 0
    classes: int = 10


EVERYDAY = {
    "resnet": Task(32, (32, 32, 3)),
    "mobilenet": Task(32, (64, 64, 3)),
    "resnext": Task(32, (64, 64, 3)),
    "unet": Task(8, (64, 64, 3), (64, 64, 3), classes=0),
    "gpt": Task(4, (256,), (256,), tokens=4096, classes=4096),
    "mlp": Task(512, (256,)),
}
# For GPUs. GPT-2's vocabulary is rounded up to a multiple of 64, as those who train it do.
LARGE = {
    "resnet50": Task(256, (224, 224, 3), classes=1000),
    "gpt2": Task(16, (1024,), (1024,), tokens=50304, classes=50304),
}
TASKS = EVERYDAY | LARGE
# The widths of the generator and the discriminator, and the side of the pictures.
GANS = {"gan_small": (16, 16, 32), "gan_full": (128, 64, 64)}


def seconds_of(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def calls_for(step: Step, seconds: float) -> int:
    """Warms the step up, and returns how many calls fill the time."""
    for _ in range(2):
        step()
    return max(3, int(seconds / seconds_of(step)))


def measure(peer: str, step: Step, calls: int, steps_per_call: int = 1) -> str:
    step_ms = statistics.median(seconds_of(step) for _ in range(calls)) * 1e3 / steps_per_call
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return json.dumps({"peer": peer, "step_ms": step_ms, "peak_mb": peak_mb})


def report(timed: Callable[[], str], in_turns: bool) -> None:
    """Prints a timing. In turns, it prints another for each line of the input."""
    print(timed(), flush=True)
    for _ in sys.stdin if in_turns else ():
        print(timed(), flush=True)
