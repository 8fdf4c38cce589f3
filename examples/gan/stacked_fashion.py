#!/usr/bin/env python3
"""A test of mode coverage: three Fashion-MNIST garments, stacked as the channels of one picture.

  stacked_fashion.py make FASHION_MNIST_FOLDER stacked.npy
  stacked_fashion.py count GAN CLASSIFIER      how many of the 1,000 combinations the GAN draws

It needs NumPy. CLASSIFIER is a Lockstep model of Fashion-MNIST, such as that of configs/fashion_dnn.yaml.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

SIDE, CLASSES, IDX_HEADER_BYTES = 28, 10, 16


def make(source: Path, output: Path) -> None:
    raw = gzip.decompress((source / "train-images-idx3-ubyte.gz").read_bytes())
    garments = np.frombuffer(raw, np.uint8, offset=IDX_HEADER_BYTES).reshape(-1, SIDE, SIDE)
    random = np.random.default_rng(0)
    output.parent.mkdir(parents=True, exist_ok=True)
    np.save(output, np.stack([random.permutation(garments) for _ in range(3)], axis=-1))


def count(lockstep: str, gan: Path, classifier: Path, samples: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        stacked, single, found = (Path(folder, name) for name in ("stacked.npy", "single.npy", "found.npz"))
        subprocess.run([lockstep, "generate", gan, "--count", str(samples), "--output", stacked], check=True)
        np.save(single, np.load(stacked).transpose(0, 3, 1, 2).reshape(-1, SIDE, SIDE))
        subprocess.run([lockstep, "predict", classifier, "--input", single, "--output", found], check=True)
        probabilities = np.load(found)["probabilities"]
    combinations = probabilities.argmax(-1).reshape(-1, 3) @ [CLASSES**2, CLASSES, 1]
    shares = np.unique(combinations, return_counts=True)[1] / samples
    figures = {
        "modes": len(shares),
        "reverse_kl": round(float(np.sum(shares * np.log(shares * CLASSES**3))), 3),
        "confidence": round(float(probabilities.max(-1).mean()), 3),
    }
    print(json.dumps(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["make", "count"])
    parser.add_argument("paths", type=Path, nargs=2)
    parser.add_argument("--samples", type=int, default=25_600)
    parser.add_argument("--lockstep", default="build/bin/lockstep")
    args = parser.parse_args()
    first, second = args.paths
    if args.command == "make":
        make(first, second)
    else:
        count(args.lockstep, first, second, args.samples)


if __name__ == "__main__":
    main()
