#!/usr/bin/env python3
"""Captions a folder of flower photographs, which has a folder for each kind, as "red tulips" and the like.

The colour is the commonest near a photograph's centre. The copies are sorted into a folder for each colour,
so they also serve a CycleGAN between two colours. It needs NumPy and Pillow.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

# Each colour with the hue in degrees at which it ends. Greens and blues are leaves and sky.
HUE_ENDS = [
    ("red", 15),
    ("orange", 38),
    ("yellow", 68),
    ("", 255),
    ("purple", 300),
    ("pink", 345),
    ("red", 361),
]


def main_colour(file: Path) -> str:
    with Image.open(file) as photograph:
        centre = np.asarray(photograph.convert("RGB").resize((64, 64)).convert("HSV"))[8:-8, 8:-8] / 255
    hue, saturation, value = np.moveaxis(centre, -1, 0)
    bands = np.digitize(360 * hue[(saturation > 0.25) & (value > 0.3)], [end for _, end in HUE_ENDS])
    votes = {"white": 0.6 * np.count_nonzero((saturation < 0.2) & (value > 0.65))}  # skies are white too
    for band, (name, _) in enumerate(HUE_ENDS):
        if name:
            votes[name] = votes.get(name, 0) + np.count_nonzero(bands == band)
    return max(votes, key=votes.__getitem__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("output", type=Path, help="a new folder")
    args = parser.parse_args()
    args.output.mkdir(parents=True)
    for file in sorted(args.photographs.glob("*/*.jpg")):
        colour, kind = main_colour(file), file.parent.name
        copy = args.output / colour / f"{kind}_{file.name}"
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(file, copy)
        plural = {"daisy": "daisies", "dandelion": "dandelions"}.get(kind, kind)
        copy.with_suffix(".txt").write_text(f"{colour} {plural}\n")


if __name__ == "__main__":
    main()
