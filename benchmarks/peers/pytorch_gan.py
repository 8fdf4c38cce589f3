"""The default text_to_image_gan and its step, in PyTorch."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from timing import Step
from torch import Tensor, nn

NOISE, CAPTION, CAPTION_UNITS = 100, 256, 128
Wrap = Callable[[nn.Module], nn.Module]


def conv(cin: int, cout: int, kernel: int, stride: int = 1, act: bool = True) -> nn.Sequential:
    layer = nn.Conv2d(cin, cout, kernel, stride, (kernel - 1) // 2)
    return nn.Sequential(layer, *([nn.LeakyReLU(0.2, True)] if act else []), nn.BatchNorm2d(cout))


def deconv(cin: int, cout: int) -> nn.Module:
    return nn.ConvTranspose2d(cin, cout, 3, 2, 1, output_padding=1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = width // 4
        self.body = nn.Sequential(
            conv(width, inner, 1), conv(inner, inner, 3), conv(inner, width, 3, act=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Generator(nn.Module):
    def __init__(self, base: int, size: int) -> None:
        super().__init__()
        self.text = nn.Sequential(nn.Linear(CAPTION, CAPTION_UNITS), nn.LeakyReLU(0.2))
        self.seed = nn.Sequential(nn.Linear(NOISE + CAPTION_UNITS, base * 128), nn.BatchNorm1d(base * 128))
        layers = [
            Residual(base * 8),
            deconv(base * 8, base * 4),
            nn.BatchNorm2d(base * 4),
            Residual(base * 4),
        ]
        width = base * 4
        for _ in range({32: 1, 64: 2}[size]):
            layers += [deconv(width, width // 2), nn.LeakyReLU(0.2, True), nn.BatchNorm2d(width // 2)]
            width //= 2
        self.body = nn.Sequential(*layers, deconv(width, 3), nn.Tanh())

    def forward(self, noise: Tensor, caption: Tensor) -> Tensor:
        x = self.seed(torch.cat([noise, self.text(caption)], 1))
        return self.body(x.view(len(x), 4, 4, -1).permute(0, 3, 1, 2))


class Discriminator(nn.Module):
    """Scores one batch of images against several batches of captions, running the image trunk once."""

    def __init__(self, base: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, base, 4, 2, 1), nn.LeakyReLU(0.2, True)]
        width, stages = base, {32: 2, 64: 3}[size]
        for stage in range(stages):
            layers.append(conv(width, width * 2, 4, 2, act=stage < stages - 1))
            width *= 2
        self.trunk = nn.Sequential(*layers, Residual(width))
        self.text = nn.Sequential(nn.Linear(CAPTION, CAPTION_UNITS), nn.LeakyReLU(0.2))
        self.head = nn.Sequential(conv(width + CAPTION_UNITS, width, 1), nn.Conv2d(width, 1, 4, 4))

    def forward(self, image: Tensor, *captions: Tensor) -> list[Tensor]:
        x = self.trunk(image)
        tiled = [self.text(c)[:, :, None, None].expand(-1, -1, 4, 4) for c in captions]
        return [self.head(torch.cat([x, t], 1)) for t in tiled]


def gan_step(
    g_base: int, d_base: int, size: int, batch: int, layout: torch.memory_format, wrap: Wrap
) -> Step:
    g = wrap(Generator(g_base, size).to(memory_format=layout))
    d = wrap(Discriminator(d_base, size).to(memory_format=layout))
    real = torch.rand(batch, 3, size, size).contiguous(memory_format=layout)
    g_opt, d_opt = (
        torch.optim.Adam(m.parameters(), 2e-4, (0.5, 0.999), fused=True, capturable=real.is_cuda)
        for m in (g, d)
    )
    right, wrong = torch.randn(batch, CAPTION), torch.randn(batch, CAPTION)
    frozen_d = getattr(d, "module", d)  # the generator's update needs no gradient exchange for D

    def step() -> None:
        fake = g(torch.randn(batch, NOISE), right)
        matched, mismatched = d(real, right, wrong)
        (faked,) = d(fake.detach(), right)
        d_opt.zero_grad()
        (
            F.softplus(-matched).mean() + (F.softplus(mismatched).mean() + F.softplus(faked).mean()) / 2
        ).backward()
        d_opt.step()
        d.requires_grad_(False)
        g_opt.zero_grad()
        F.softplus(-frozen_d(fake, right)[0]).mean().backward()
        g_opt.step()
        d.requires_grad_(True)

    return step
