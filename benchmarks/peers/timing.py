"""What the peers share: timing a step, and one line of JSON for compare.py."""

import json
import resource
import statistics
import time
from collections.abc import Callable

Step = Callable[[], object]
TRAINING = ["dnn", "gan_small", "gan_full", "lstm"]
PREDICTION = ["resnet50", "mobilenet"]
LSTM_BATCH, LSTM_STEPS, LSTM_FEATURES, LSTM_UNITS = 64, 100, 128, 256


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
