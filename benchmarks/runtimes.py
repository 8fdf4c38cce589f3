#!/usr/bin/env python3
"""Times predictions from the same ONNX files in Lockstep, ONNX Runtime and OpenVINO, all in float32.

Run it with a Python that has torch, torchvision, onnxruntime, openvino and huggingface_hub, after
`scripts/build all`. Each round times the three in turn, and takes the ratio to that round's faster peer.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch
import torchvision
from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parents[1]
THREADS = len(os.sched_getaffinity(0))
TOKENS = 128
SECONDS = 2


def resnet50(folder: Path) -> Path:
    path = folder / "resnet50.onnx"
    network, example = torchvision.models.resnet50().eval(), (torch.zeros(2, 3, 224, 224),)
    torch.onnx.export(network, example, path, dynamic_shapes=[{0: "batch"}], verbose=False)
    return path


def minilm(_: Path) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def median_ms(predict: Callable[[], object]) -> float:
    predict()
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 3:
        start = time.perf_counter()
        predict()
        times.append(time.perf_counter() - start)
    time.sleep(0.3)  # its threads spin for a while
    return statistics.median(times) * 1e3


def peers(path: Path, batch: int) -> dict[str, Callable[[], object]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options)
    inputs = {
        port.name: np.random.default_rng(0).random((batch, *port.shape[1:]), np.float32)
        if "float" in port.type
        else np.ones((batch, TOKENS), np.int64)
        for port in session.get_inputs()
    }
    model = openvino.Core().read_model(path)
    model.reshape({name: list(x.shape) for name, x in inputs.items()})  # fixed shapes are its fastest way
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": THREADS}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return {"ONNX Runtime": lambda: session.run(None, inputs), "OpenVINO": lambda: request.infer(inputs)}


def lockstep_ms(path: Path, batch: int) -> float:
    program = ROOT / "build/benchmarks/predict_speed"
    command = [program, path, batch, "--length", TOKENS, "--seconds", SECONDS]
    output = subprocess.check_output([str(part) for part in command], text=True)
    return float(json.loads(output.splitlines()[-1])["step_ms"])


def table_row(label: str, path: Path, batch: int, count: int) -> str:
    """Shows the round with the median ratio."""
    others = peers(path, batch)
    rounds = [(lockstep_ms(path, batch), *map(median_ms, others.values())) for _ in range(count)]
    ratios = [own / min(theirs) for own, *theirs in rounds]
    ratio = statistics.median_high(ratios)
    times = " | ".join(f"{ms:.4g}" for ms in rounds[ratios.index(ratio)])
    return f"| {label} | {batch} | {times} | {ratio:.2f}× ({min(ratios):.2f} to {max(ratios):.2f}) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print("| Network | Batch | Lockstep, ms | ONNX Runtime | OpenVINO | Our time over the faster one's |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for label, make in (("ResNet-50", resnet50), ("MiniLM", minilm)):
            path = make(Path(folder))
            for batch in (1, 32):
                print(table_row(label, path, batch, rounds), flush=True)


if __name__ == "__main__":
    main()
