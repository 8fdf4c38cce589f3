"""usage: standard_fid.py LOCKSTEP

Checks `fid` against pytorch-fid, whose Inception gets seeded random weights in place of the published file.
It needs pytorch-fid and safetensors.
"""

import json
import pathlib
import subprocess
import sys
import tempfile
from unittest import mock

import numpy as np
import torch
from pytorch_fid import inception
from safetensors.torch import save_file

JOB = """model_dir: run
estimator: {type: image_to_image_gan, generator: {width: 4}}
data:
  train: &data {format: npy, features: inputs.npy, labels: targets.npy}
  eval: *data
train: {batch_size: 8, steps: 2}
eval: {feature_extractor: inception.safetensors}
"""


def random_weights():
    torch.manual_seed(0)
    network = inception._inception_v3(num_classes=1008, aux_logits=False, weights=None)
    for name, value in network.state_dict().items():
        if name.endswith("conv.weight"):
            torch.nn.init.kaiming_normal_(value)
        elif name.endswith(("running_var", "bn.weight")):
            value.uniform_(0.8, 1.2)
        elif name.endswith(("running_mean", "bn.bias")):
            value.normal_(0, 0.1)
    return network.state_dict()


def frechet_distance(a, b):
    """The trace of the root of the covariances' product is the nuclear norm of the centred rows' products."""
    x, y = ((rows - rows.mean(0)) / np.sqrt(len(rows) - 1) for rows in (a, b))
    return (
        np.sum((a.mean(0) - b.mean(0)) ** 2)
        + np.sum(x**2)
        + np.sum(y**2)
        - 2 * np.linalg.norm(x @ y.T, "nuc")
    )


def check(folder, side, weights, network):
    def lockstep(*words):
        return subprocess.run([LOCKSTEP, *words], cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    def features(pictures):
        with torch.no_grad():
            return (
                network(torch.tensor(pictures).permute(0, 3, 1, 2).float() / 255)[0]
                .flatten(1)
                .double()
                .numpy()
            )

    inputs, targets = np.random.default_rng(0).integers(256, size=(2, 16, side, side, 3), dtype=np.uint8)
    np.save(folder / "inputs.npy", inputs)
    np.save(folder / "targets.npy", targets)
    save_file(weights, folder / "inception.safetensors")
    (folder / "job.yaml").write_text(JOB)
    ours = json.loads(lockstep("train", "job.yaml"))["fid"]
    lockstep("predict", "run", "--input", "inputs.npy", "--output", "made.npz")
    made = np.round(np.load(folder / "made.npz")["target"] * 255)
    theirs = frechet_distance(features(targets), features(made))
    print(f"{side} pixels: ours {ours:.6g}, with pytorch-fid's features {theirs:.6g}")
    assert abs(ours / theirs - 1) < 1e-3


LOCKSTEP = str(pathlib.Path(sys.argv[1]).resolve())
WEIGHTS = random_weights()
with mock.patch.object(inception, "load_state_dict_from_url", return_value=WEIGHTS):
    NETWORK = inception.InceptionV3().eval()
for size in (32, 400):
    with tempfile.TemporaryDirectory() as scratch:
        check(pathlib.Path(scratch), size, WEIGHTS, NETWORK)
