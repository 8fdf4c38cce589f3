"""The step of configs/flowers_64.yaml in PyTorch. It needs timm.

The captions are encoded beforehand, and the backbone runs once on each batch, as in Lockstep.
"""

import copy

import timm
import torch
import torch.nn.functional as F
from pytorch_gan import Wrap
from timing import Step
from torch import Tensor, nn

BATCH, SIZE, NOISE, SENTENCE, CONDITION, STYLE = 16, 64, 64, 384, 32, 128
WIDTHS, HEAD_WIDTH = (256, 128, 64, 32, 16), 32
MISMATCH, CONDITION_NOISE, AVERAGE = 0.2, 0.18, 0.998


class Activation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm, self.style = nn.BatchNorm2d(2 * channels), nn.Linear(STYLE, 4 * channels)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.style(style)[:, :, None, None].chunk(2, 1)
        return F.glu(torch.addcmul(shift, self.norm(x), 1 + scale), 1)


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.condition = nn.Sequential(
            nn.Linear(SENTENCE, STYLE),
            nn.LeakyReLU(0.2),
            nn.Linear(STYLE, STYLE),
            nn.LeakyReLU(0.2),
            nn.Linear(STYLE, CONDITION),
        )
        self.style = nn.Sequential(nn.Linear(NOISE + CONDITION, STYLE), nn.LeakyReLU(0.2))
        self.seed = nn.Linear(NOISE + CONDITION, 32 * WIDTHS[0], bias=False)
        # The cheaper form of doubling and a 3x3 convolution, which Lockstep uses too.
        self.doublings = nn.ModuleList(
            nn.ConvTranspose2d(wide, 2 * narrow, 4, 2, 1, bias=False)
            for wide, narrow in zip(WIDTHS, WIDTHS[1:], strict=False)
        )
        self.activations = nn.ModuleList(Activation(width) for width in WIDTHS)
        self.image = nn.Conv2d(WIDTHS[-1], 3, 3, padding=1)

    def forward(self, noise: Tensor, sentence: Tensor) -> Tensor:
        condition = self.condition(sentence + CONDITION_NOISE * torch.randn_like(sentence))
        code = torch.cat([F.rms_norm(noise, (NOISE,)), 0.3 * F.rms_norm(condition, (CONDITION,))], 1)
        style = self.style(code)
        x = self.activations[0](self.seed(code).view(len(code), 4, 4, -1).permute(0, 3, 1, 2), style)
        for level, doubling in enumerate(self.doublings, 1):
            x = self.activations[level](doubling(x), style)
        return torch.tanh(self.image(x))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = timm.create_model("resnet18", features_only=True, out_indices=(1, 2, 3, 4))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [*self.stages(images * 2.2 + 0.2), images]


class Head(nn.Module):
    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        while size > 4 or not layers:
            filters = min(max(2 * channels, HEAD_WIDTH // 2), 4 * HEAD_WIDTH)
            window = (4, 2, 1) if size > 4 else (1, 1, 0)
            layers += [
                nn.Conv2d(channels, filters, *window),
                nn.BatchNorm2d(filters),
                nn.LeakyReLU(0.2, True),
            ]
            channels, size = filters, size // 2
        self.body = nn.Sequential(*layers, nn.Conv2d(channels, 1 + CONDITION, 1))
        self.condition = nn.Linear(SENTENCE, CONDITION)

    def forward(self, x: Tensor, sentences: tuple[Tensor, ...]) -> Tensor:
        x = self.body(x).flatten(2)
        return torch.stack(
            [x[:, 0] + (x[:, 1:] * self.condition(s)[:, :, None]).sum(1) / 2 for s in sentences]
        )


class Heads(nn.Module):
    def __init__(self, maps: list[Tensor]) -> None:
        super().__init__()
        self.heads = nn.ModuleList(Head(x.shape[1], x.shape[2]) for x in maps)

    def forward(self, maps: list[Tensor], *sentences: Tensor) -> Tensor:
        return torch.cat([head(x, sentences) for head, x in zip(self.heads, maps, strict=True)], 2)


def shifted(images: Tensor, layout: torch.memory_format) -> Tensor:
    reach = SIZE // 8
    padded = F.pad(images, (reach,) * 4).permute(0, 2, 3, 1)
    rows, columns = (torch.randint(2 * reach + 1, (BATCH, 1)) + torch.arange(SIZE) for _ in range(2))
    moved = padded[torch.arange(BATCH)[:, None, None], rows[:, :, None], columns[:, None, :]]
    return moved.permute(0, 3, 1, 2).contiguous(memory_format=layout)


def projected_gan_step(layout: torch.memory_format, wrap: Wrap) -> Step:
    real, sentences = torch.rand(BATCH, 3, SIZE, SIZE) * 2 - 1, torch.randn(BATCH, SENTENCE) / 20
    plain = Generator().to(memory_format=layout)
    averages, current = (list(m.state_dict().values()) for m in (copy.deepcopy(plain), plain))
    averages, current = ([x for x in values if x.is_floating_point()] for values in (averages, current))
    generator, backbone = wrap(plain), wrap(Backbone().to(memory_format=layout))
    heads = wrap(Heads(Backbone()(real)).to(memory_format=layout))
    g_optimizer, d_optimizer = (
        torch.optim.Adam(m.parameters(), 1e-3, (0.0, 0.99), fused=True) for m in (generator, heads)
    )

    def step() -> None:
        made = backbone(shifted(generator(torch.randn(BATCH, NOISE), sentences), layout))
        matched, mismatched = heads(backbone(shifted(real, layout)), sentences, sentences.roll(1, 0))
        faked = heads([x.detach() for x in made], sentences)
        against = MISMATCH * F.relu(1 + mismatched).mean() + (1 - MISMATCH) * F.relu(1 + faked).mean()
        d_optimizer.zero_grad()
        (F.relu(1 - matched).mean() + against).backward()
        d_optimizer.step()
        heads.requires_grad_(False)
        g_optimizer.zero_grad()
        (-heads(made, sentences).mean()).backward()
        g_optimizer.step()
        heads.requires_grad_(True)
        torch._foreach_lerp_(averages, current, 1 - AVERAGE)

    return step
