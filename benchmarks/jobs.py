"""Writes the benchmarks' jobs, and noise for them to train on."""

import json
from pathlib import Path

import everyday
import numpy as np
from peers.timing import GANS, LSTM_BATCH, LSTM_FEATURES, LSTM_STEPS, TASKS

CROSS_ENTROPY = {"type": "sparse_categorical_crossentropy", "from_logits": True}
ROWS = 512
Section = dict[str, object]


def noise(file: Path, *row: int, ids: int = 0) -> str:
    draw, shape = np.random.default_rng([*file.name.encode()]), (ROWS, *row)
    np.save(file, draw.integers(ids, size=shape) if ids else draw.random(shape, dtype=np.float32))
    return file.name


def written(folder: Path, estimator: Section, data: Section, batch_size: int) -> Path:
    job = {
        "estimator": estimator,
        "optimizer": {"type": "adam", "learning_rate": 2e-4},
        "data": {"train": {"format": "npy", **data}},
        "train": {"batch_size": batch_size},
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return folder / "job.yaml"


def lstm(keras_file: Path, folder: Path) -> Path:
    data: Section = {
        "features": noise(folder / "x.npy", LSTM_STEPS, LSTM_FEATURES),
        "labels": noise(folder / "y.npy", ids=10),
    }
    estimator: Section = {"type": "model", "model": str(keras_file), "loss": CROSS_ENTROPY}
    return written(folder, estimator, data, LSTM_BATCH)


def gan(workload: str, folder: Path) -> Path:
    generator, discriminator, size = GANS[workload]
    estimator: Section = {
        "type": "text_to_image_gan",
        "image_size": size,
        "noise_size": 100,
        "caption_units": 128,
        "generator_average": 0,
        "generator": {"width": generator},
        "discriminator": {"width": discriminator},
    }
    features = {
        "image": noise(folder / "images.npy", size, size, 3),
        "caption": noise(folder / "captions.npy", 256),
    }
    return written(folder, estimator, {"features": features}, 64)


def on_noise(workload: str, folder: Path) -> Path:
    """The job of one of TASKS or GANS."""
    if workload in GANS:
        return gan(workload, folder)
    task = TASKS[workload]
    estimator: Section = {
        "type": "model",
        "layers": everyday.LAYERS[workload](),
        "loss": CROSS_ENTROPY if task.classes else "mean_squared_error",
    }
    data: Section = {
        "features": noise(folder / "x.npy", *task.features, ids=task.tokens),
        "labels": noise(folder / "y.npy", *task.labels, ids=task.classes),
    }
    return written(folder, estimator, data, task.batch)
