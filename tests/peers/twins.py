"""What the PyTorch twins share. Tensors keep Lockstep's layouts, with the channels last."""

import numpy as np
import torch
import torch.nn.functional as F


def load(folder):
    """The arrays below a folder, by their paths."""
    return {
        str(file.relative_to(folder).with_suffix("")): torch.from_numpy(np.load(file))
        for file in folder.rglob("*.npy")
    }


def on_channels_first(function, x):
    return function(x.movedim(-1, 1)).movedim(1, -1)


def conv2d(x, kernel, **options):
    return on_channels_first(lambda x: F.conv2d(x, kernel.permute(3, 2, 0, 1), **options), x)


def conv3d(x, kernel, **options):
    return on_channels_first(lambda x: F.conv3d(x, kernel.permute(4, 3, 0, 1, 2), **options), x)


def dense(v, name, x):
    return x @ v[f"{name}/kernel"] + v.get(f"{name}/bias", 0)


def rotary(x, base=10000):
    """For [batch, time, heads, features], as complex numbers."""
    half = x.shape[-1] // 2
    angles = torch.outer(torch.arange(x.shape[1]).to(x), base ** -(torch.arange(half).to(x) / half))
    turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones_like(angles), angles)[:, None]
    return torch.cat([turned.real, turned.imag], -1)


def modulated_conv2d(x, kernel, style, demodulate=True):
    """With a kernel for each example, as the paper has it."""
    kernels = kernel * style[:, None, None, :, None]
    if demodulate:
        kernels = kernels * torch.rsqrt(kernels.square().sum((1, 2, 3), keepdim=True) + 1e-8)
    return torch.cat(
        [conv2d(image[None], own, padding="same") for image, own in zip(x, kernels, strict=True)]
    )


def minibatch_stddev(x, size):
    spread = (x.unflatten(0, (-1, size)).var(1, correction=0) + 1e-8).sqrt().mean((1, 2, 3))
    return torch.cat([x, spread.repeat_interleave(size).view(-1, 1, 1, 1).expand(*x.shape[:3], 1)], -1)
