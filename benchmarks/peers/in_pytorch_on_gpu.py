"""Times a training step in PyTorch on one GPU, as a CUDA graph of the whole step.

on_gpu.py starts one of these for each workload, and gives each a line of input when it may go on. So all
compile at once, but they take turns whenever anything is timed.
"""

import argparse
import fcntl
import json
import time
from typing import Any

import timing
import torch
from pytorch_everyday import everyday_step
from pytorch_gan import gan_step
from timing import Step
from torch import nn
from torch._inductor.runtime.benchmarking import benchmarker


class Autocast(nn.Module):
    def __init__(self, inner: nn.Module, enabled: bool) -> None:
        super().__init__()
        self.inner, self.enabled = inner, enabled

    def forward(self, *inputs: torch.Tensor) -> Any:
        with torch.autocast(inputs[0].device.type, torch.bfloat16, enabled=self.enabled):
            return self.inner(*inputs)


def make_step(workload: str, compiled: bool, mixed: bool) -> Step:
    if workload in timing.TASKS:
        return everyday_step(workload, compiled, mixed)

    def wrap(network: nn.Module) -> Any:
        return torch.compile(Autocast(network, mixed), dynamic=False, disable=not compiled)

    return gan_step(*timing.GANS[workload], 64, torch.channels_last, wrap)


def tune_in_turns() -> None:
    """Inductor picks its kernels by timing them, which the other processes' timings would disturb."""
    time_kernel = benchmarker.benchmark_gpu

    def alone(*args: Any, **kwargs: Any) -> Any:
        with open(__file__) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return time_kernel(*args, **kwargs)

    benchmarker.benchmark_gpu = alone


def warmed_up(step: Step, stream: torch.cuda.Stream) -> Step:
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return step


def milliseconds(step: Step, stream: torch.cuda.Stream, seconds: float) -> float:
    """The batch stays on the GPU, and nothing waits for a step or reads its loss."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()

    def mean_of(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            graph.replay()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    return mean_of(max(3, int(seconds / mean_of(3)))) * 1e3


def take_turn(**answer: float) -> None:
    torch.cuda.empty_cache()
    print(json.dumps(answer), flush=True)
    input()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=[*timing.TASKS, *timing.GANS])
    parser.add_argument("precision", choices=["tf32", "mixed_bfloat16"])
    parser.add_argument("--seconds", type=float, default=0.5)
    args = parser.parse_args()
    mixed = args.precision == "mixed_bfloat16"
    torch.set_default_device("cuda")
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.benchmark = True
    tune_in_turns()
    stream = torch.cuda.Stream()
    eager, compiled = (make_step(args.workload, compiles, mixed) for compiles in (False, True))
    take_turn()
    take_turn(eager=milliseconds(warmed_up(eager, stream), stream, args.seconds))
    warmed_up(compiled, stream)
    take_turn()
    print(json.dumps({"compiled": milliseconds(compiled, stream, args.seconds)}), flush=True)


if __name__ == "__main__":
    main()
