"""usage: examples.py EXAMPLE_CASES

The example models equal their twins in PyTorch, in loss and gradients, on the same weights and random draws.
"""

import math
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import twins
from twins import dense, on_channels_first


def numbered(name, count):
    return name if count == 0 else f"{name}_{count}"


def doubled(x):
    return on_channels_first(lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), x)


def char_gpt(v, inputs, _draws):
    def norm(name, x, epsilon=1e-5):
        return F.rms_norm(x, x.shape[-1:], v[f"{name}/scale"], epsilon)

    x = v["tokens/embeddings"][inputs["tokens"].long()]
    for block in (numbered("transformer_block", count) for count in range(3)):
        normal = norm(f"{block}/attention_norm", x)
        q, k, value = (
            torch.tensordot(normal, v[f"{block}/attention/{part}/kernel"], 1)
            for part in ("query", "key", "value")
        )
        heads = (part.transpose(1, 2) for part in (twins.rotary(q), twins.rotary(k), value))
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2)
        x = x + torch.tensordot(mixed, v[f"{block}/attention/attention_output/kernel"], 2)
        x = x + dense(
            v, f"{block}/output", F.gelu(dense(v, f"{block}/hidden", norm(f"{block}/hidden_norm", x)))
        )
    logits = norm("rms_normalization", x, 1e-6) @ v["tokens/embeddings"].T
    return F.cross_entropy(logits.flatten(0, 1), inputs["next"].long().flatten())


def vae(v, inputs, draws):
    def convolve(name, x, **options):
        return twins.conv2d(x, v[f"{name}/kernel"], **options) + v[f"{name}/bias"]

    def reflected(x):
        return on_channels_first(torch.nn.ReflectionPad2d(1), x)

    x = inputs["image"][..., None]
    for name in ("encoder/conv2d", "encoder/conv2d_1"):
        x = F.silu(convolve(name, x, stride=2))
    centre, log_variance = dense(v, "encoder/dense", x.flatten(1)).chunk(2, 1)
    posterior = torch.distributions.Normal(centre, (log_variance / 2).exp())
    x = F.silu(dense(v, "decoder/dense", centre + posterior.scale * next(draws))).view(-1, 7, 7, 32)
    x = F.silu(convolve("decoder/conv2d", reflected(doubled(x))))
    logits = on_channels_first(torch.nn.PixelShuffle(2), convolve("decoder/conv2d_1", reflected(x)))[..., 0]
    reconstruction = F.binary_cross_entropy_with_logits(logits, inputs["image"], reduction="sum")
    divergence = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1)).sum()
    weight = 0.1 + 0.9 * 3 / 1000  # the tests' clock stands at step 3
    return (reconstruction + weight * divergence) / len(x)


class StyleGan2:
    def __init__(self, v, inputs, draws):
        self.v, self.real, self.draws = v, inputs["image"] * 2 - 1, draws

    def kernel(self, name):
        kernel = self.v[f"{name}/kernel"]
        return kernel / math.sqrt(kernel[..., 0].numel())

    def linear(self, name, x):
        return x @ self.kernel(name) + self.v[f"{name}/bias"]

    def convolve(self, name, x):
        return twins.conv2d(x, self.kernel(name), padding="same") + self.v[f"{name}/bias"]

    @staticmethod
    def activated(x):
        return F.leaky_relu(x, 0.2) * math.sqrt(2)

    def styled(self, name, x, w):
        y = twins.modulated_conv2d(x, self.v[f"{name}/conv/kernel"], self.linear(f"{name}/style", w) + 1)
        return self.activated(
            y + self.v[f"{name}/conv/bias"] + next(self.draws) * self.v[f"{name}/noise_strength"]
        )

    def fake(self):
        w = F.rms_norm(next(self.draws), [64], eps=1e-8)
        for name in ("generator/mapping", "generator/mapping_1"):
            w = self.activated(self.linear(name, w))
        x, image = self.v["generator/start"].expand(len(w), -1, -1, -1), 0
        for size in (4, 8, 16, 32):
            block = f"generator/size{size}"
            if size > 4:
                x, image = self.styled(f"{block}/up", doubled(x), w), doubled(image)
            x = self.styled(f"{block}/same", x, w)
            style = self.linear(f"{block}/rgb_style", w) + 1
            colours = twins.modulated_conv2d(x, self.kernel(f"{block}/rgb"), style, demodulate=False)
            image = image + colours + self.v[f"{block}/rgb/bias"]
        return image

    def score(self, image):
        def halved(x):
            return on_channels_first(torch.nn.AvgPool2d(2), x)

        x = self.activated(self.convolve("discriminator/rgb", image))
        for block in (numbered("discriminator/block", count) for count in range(3)):
            y = self.activated(self.convolve(f"{block}/same", x))
            y = self.activated(self.convolve(f"{block}/down", halved(y)))
            x = (y + self.convolve(f"{block}/skip", halved(x))) / math.sqrt(2)
        x = self.activated(self.convolve("discriminator/last", twins.minibatch_stddev(x, 4)))
        return self.linear(
            "discriminator/score", self.activated(self.linear("discriminator/hidden", x.flatten(1)))
        )

    def discriminator(self):
        return F.softplus(self.score(self.fake())).mean() + F.softplus(-self.score(self.real)).mean()

    def r1(self):
        (slope,) = torch.autograd.grad(
            self.score(self.real.requires_grad_()).sum(), self.real, create_graph=True
        )
        return slope.square().sum() / len(slope) * 0.1 / 2 * 16

    def generator(self):
        return F.softplus(-self.score(self.fake())).mean()


class Examples(unittest.TestCase):
    def compare(self, case, twin):
        variables, inputs, draws, ours = (
            twins.load(case / part) for part in ("variables", "inputs", "draws", "gradients")
        )
        for value in variables.values():
            value.requires_grad_()
        loss = twin(variables, inputs, (draws[place] for place in sorted(draws, key=int)))
        np.testing.assert_allclose(np.load(case / "loss.npy"), loss.item(), rtol=1e-10)
        theirs = torch.autograd.grad(loss, list(variables.values()), materialize_grads=True)
        errors = {
            name: ((ours[name] - gradient).norm() / (gradient.norm() + 1e-6)).item()
            for name, gradient in zip(variables, theirs, strict=True)
        }
        worst = max(errors, key=errors.get)
        print(f"{case.name}: loss {loss.item():.6f}, largest gradient error {errors[worst]:.1e} in {worst}")
        self.assertLess(errors[worst], 1e-8)

    def test_losses_and_gradients(self):
        cases = {"char_gpt": char_gpt, "vae": vae}
        for phase in (StyleGan2.discriminator, StyleGan2.r1, StyleGan2.generator):
            cases[phase.__name__] = lambda *arguments, phase=phase: phase(StyleGan2(*arguments))
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.argv[1], folder], check=True)
            for name, twin in cases.items():
                with self.subTest(name):
                    self.compare(Path(folder, name), twin)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
