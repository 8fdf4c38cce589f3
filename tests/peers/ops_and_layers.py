"""usage: ops_and_layers.py PEER_CASES

Ops and layers equal PyTorch's in value and gradient.
A twin has the name of its case in peer_cases.cpp or the op table.
"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import twins
from twins import on_channels_first


def digits(*truths):
    return sum(truth.int() * 2**place for place, truth in enumerate(reversed(truths)))


def nonzero_or(divide):
    return lambda a, b: torch.where(b == 0, 0, divide(a, torch.where(b == 0, 1, b)))


def padded(mode):
    def twin(x):
        rows, columns = np.arange(x.shape[1]), np.arange(x.shape[2])
        return x[:, np.pad(rows, (2, 1), mode)][:, :, np.pad(columns, (1, 2), mode)]

    return twin


def resized(size, mode, **options):
    return lambda x: on_channels_first(lambda x: F.interpolate(x, size, mode=mode, **options), x)


def sampled(align_corners=False, **options):
    def twin(x, grid):
        grid = grid.expand(len(x), -1, -1, -1)
        return on_channels_first(lambda x: F.grid_sample(x, grid, align_corners=align_corners, **options), x)

    return twin


def einstein(equation):
    return lambda *operands: torch.einsum(equation, *operands)


def put(x, ids, updates):
    """One update after another, since PyTorch leaves open which of several stays."""
    for at in range(ids.shape[1]):
        x = x.scatter(1, ids[:, at : at + 1], updates[:, at : at + 1])
    return x


OPS = {
    "floor": lambda x: x.floor() * x,
    "ceil": lambda x: x.ceil() * x,
    "round": lambda x: x.round() * x,
    "round a tie": lambda x, factor: (x / 2).round().double() * factor,
    "remainder": lambda a, b: a % b + a % -b,
    "remainder of integers": nonzero_or(torch.remainder),
    "floor_divide": lambda a, b: torch.div(a, b, rounding_mode="floor"),
    "floor_divide integers": nonzero_or(torch.floor_divide),
    "pow": torch.pow,
    "pow by numbers": lambda x: (-x) ** 3 + x**-2 + x**1.7 + 2**x,
    "pow of a negative base": lambda x, y: (-x) ** y,
    "rsqrt": torch.rsqrt,
    "clip": lambda x, high: x.clamp(-torch.ones_like(high), high),
    "sign": lambda x: (x.relu() - (-1 - x).relu()).sign() * x,
    "isnan, isinf, isfinite": lambda x: digits(x.log().isnan(), x.log().isinf(), x.log().isfinite()),
    "comparisons": lambda a, b: digits(a != b, a <= b, a >= b),
    "logic": lambda a, b: digits(b.logical_not(), a.logical_and(b), a.logical_or(b), a.logical_xor(b)),
    "arange": lambda x: x * torch.arange(1, -1, -0.5),
    "arange over the batch": lambda x: x * torch.arange(len(x)),
    "custom gradient": lambda a, b: F.softplus(a * b),
    "custom gradient, straight through": lambda x: x + (x.round() - x).detach(),
    "split and stack": lambda x: torch.stack(x.chunk(3, 1), -1),
    "split by sizes": lambda x: torch.mul(*x.split([1, 3], -1)),
    "split the batch": lambda x: x.chunk(2)[1],
    "squeeze": lambda x: x.squeeze(1),
    "tile": lambda x: x.tile(2, 1, 3),
    "strided slice": lambda x: x[:, 1:-1:3][..., list(range(7))[-2::-2]],
    "pad by the edge": padded("edge"),
    "pad by reflecting": padded("reflect"),
    "pad symmetrically": padded("symmetric"),
    "pad by wrapping": padded("wrap"),
    "pixel shuffle": lambda x: on_channels_first(torch.nn.PixelShuffle(2), x),
    "pixel unshuffle": lambda x: on_channels_first(torch.nn.PixelUnshuffle(2), x),
    "argmin": lambda x: x.argmin(1),
    "argmin of bytes": lambda x: x.argmin(-1),
    "take along": lambda x, ids: x.take_along_dim(ids, 1),
    "take along, whole rows": lambda x, ids: x.take_along_dim(ids.long(), 1),
    "take along, broadcast": lambda x, ids: x.take_along_dim(ids, -1),
    "take along the batch": lambda x, ids: x.take_along_dim(ids, 0),
    "scatter": put,
    "scatter a scalar": lambda x, ids, value: put(x, ids.expand(len(x), -1), value.expand(len(x), 2)),
    "scatter_add": lambda x, ids, updates: x.scatter_add(1, ids.expand_as(updates), updates),
    "sort": lambda x: x.sort(1).values,
    "argsort with ties": lambda x: torch.cat(
        [x.argsort(stable=True, descending=down) for down in (False, True)], 1
    ),
    "sort the batch": lambda x: x.sort(0, descending=True).values,
    "top_k": lambda x: x.topk(5).values,
    "top_k of the batch": lambda x: x.topk(2).values,
    "min": lambda x: x.amin((0, 1)),
    "min of bytes": lambda x: x.amin(1),
    "any and all": lambda x: digits(x.any(2), x.all(2), x.all((0, 2))),
    "cumsum": lambda x: x.cumsum(1),
    "cumsum of integers, reversed": lambda x: x.flip(-1).cumsum(-1).flip(-1),
    "cumsum along the batch": lambda x: x.cumsum(0),
    "row groups": lambda x: torch.cat([group.mean(0).expand_as(group) for group in x.split(3)]),
    "matmul by one matrix": lambda a, b: a @ b.T,
    "matmul, broadcast": torch.matmul,
    "matmul of one matrix": lambda a, b: a.T @ b,
    "matmul of vectors": lambda a, b, c: a @ b @ c,
    "einsum of heads": einstein("bqhd,bkhd->bhqk"),
    "einsum with a weight": einstein("...hd, hdo -> ...o"),
    "einsum, a weight for each head": einstein("bhi,hio->bho"),
    "einsum over the batch": einstein("tbi,tbj"),
    "einsum of three": einstein("bi,ijo,bj->bo"),
    "einsum of a diagonal": einstein("bii,ij->bji"),
    "max pool 3-D": lambda x: on_channels_first(torch.nn.MaxPool3d((3, 2, 2), (2, 2, 1)), x) ** 2,
    "average pool 3-D": lambda x: on_channels_first(torch.nn.AvgPool3d(3, 1, 1, count_include_pad=False), x),
    "resize, nearest": resized((3, 7), "nearest-exact"),
    "resize, bilinear": resized((3, 7), "bilinear"),
    "resize by whole factors": resized((6, 6), "bilinear"),
    "resize, bicubic": resized((4, 6), "bicubic"),
    "resize, antialiased": resized((4, 5), "bilinear", antialias=True),
    "resize, bicubic and antialiased": resized((4, 6), "bicubic", antialias=True),
    "grid_sample": sampled(),
    "grid_sample, edge": sampled(padding_mode="border"),
    "grid_sample, symmetric": sampled(padding_mode="reflection"),
    "grid_sample, reflected corners": sampled(padding_mode="reflection", align_corners=True),
    "grid_sample, nearest": sampled(mode="nearest"),
    "conv 3-D": lambda x, kernel: twins.conv3d(x, kernel, stride=(2, 1, 1)),
    "conv 3-D, same, in groups": lambda x, kernel: twins.conv3d(
        x, kernel, padding="same", dilation=(2, 1, 1), groups=2
    ),
}


def encoder_layer(v, x, heads, activation, norm_first, **masks):
    """PyTorch's own block, with our variables in place of its parameters."""
    parts = [f"b/attention/{part}" for part in ("query", "key", "value")]
    parameters = {
        "self_attn.in_proj_weight": torch.cat([v[f"{part}/kernel"].flatten(1).T for part in parts]),
        "self_attn.in_proj_bias": torch.cat([v[f"{part}/bias"].flatten() for part in parts]),
        "self_attn.out_proj.weight": v["b/attention/attention_output/kernel"].flatten(0, 1).T,
        "self_attn.out_proj.bias": v["b/attention/attention_output/bias"],
    }
    for theirs, ours in (("linear1", "hidden"), ("linear2", "output")):
        parameters |= {f"{theirs}.weight": v[f"b/{ours}/kernel"].T, f"{theirs}.bias": v[f"b/{ours}/bias"]}
    for theirs, ours in (("norm1", "attention_norm"), ("norm2", "hidden_norm")):
        parameters |= {f"{theirs}.weight": v[f"b/{ours}/gamma"], f"{theirs}.bias": v[f"b/{ours}/beta"]}
    hidden = len(v["b/hidden/bias"])
    block = torch.nn.TransformerEncoderLayer(
        x.shape[-1], heads, hidden, 0, activation, batch_first=True, norm_first=norm_first, dtype=x.dtype
    )
    return torch.func.functional_call(block, parameters, x, masks, strict=True)


def conditional(norm):
    def twin(v, x, condition):
        gamma, beta = (twins.dense(v, f"n/{name}", condition)[:, None, None] for name in ("gamma", "beta"))
        return norm(x) * (1 + gamma) + beta

    return twin


def over_channels(norm, *arguments, **options):
    return lambda x: on_channels_first(lambda x: norm(x.contiguous(), *arguments, eps=1e-3, **options), x)


LAYERS = {
    "rms norm": lambda v, x: F.rms_norm(x, [6], v["n/scale"], 1e-6),
    "learned positions": lambda v, x: x + v["p/positions"][:3],
    "rotary positions": lambda _, x: twins.rotary(x, 100),
    "tied embedding": lambda v, ids: v["embedding/embeddings"][ids].tanh() @ v["embedding/embeddings"].T,
    "transformer block": lambda v, x: encoder_layer(
        v, x, 2, "gelu", True, src_mask=torch.ones(5, 5).triu(1).bool()
    ),
    "transformer block, norm last": lambda v, x, lengths: encoder_layer(
        v, x, 3, "relu", False, src_key_padding_mask=torch.arange(5) >= lengths[:, None]
    ),
    "modulated convolution": lambda v, x, style: (
        twins.modulated_conv2d(x, v["c/kernel"], style) + v["c/bias"]
    ),
    "conditional batch norm": conditional(over_channels(F.batch_norm, None, None, training=True)),
    "conditional group norm": conditional(over_channels(F.group_norm, 2)),
    "conditional instance norm": conditional(over_channels(F.instance_norm)),
    "conditional layer norm": conditional(lambda x: F.layer_norm(x, [4], eps=1e-3)),
    "minibatch stddev": lambda _, x: twins.minibatch_stddev(x, 2),
    "conv3d layer": lambda v, x: twins.conv3d(x, v["c/kernel"]) + v["c/bias"],
}


class OpsAndLayers(unittest.TestCase):
    def compare(self, case, twin):
        inputs, variables, gradients = (
            twins.load(case / part) for part in ("inputs", "variables", "gradients")
        )
        sources = {name: (inputs | variables)[name].requires_grad_() for name in gradients}
        y = twin(variables, *(inputs[name] for name in sorted(inputs)))
        ours = np.load(case / "y.npy")
        self.assertEqual(ours.shape, y.shape)
        np.testing.assert_allclose(ours, y.detach(), rtol=1e-9, atol=1e-9)
        if y.requires_grad:
            y.backward(torch.from_numpy(np.load(case / "weights.npy")))
        for name, source in sources.items():
            expected = torch.zeros_like(source) if source.grad is None else source.grad
            np.testing.assert_allclose(gradients[name], expected, rtol=1e-8, atol=1e-8, err_msg=name)

    def test_values_and_gradients(self):
        every = LAYERS | {name: lambda _, *x, twin=twin: twin(*x) for name, twin in OPS.items()}
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.argv[1], folder], check=True)
            for name, twin in every.items():
                with self.subTest(name):
                    self.compare(Path(folder, name), twin)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
