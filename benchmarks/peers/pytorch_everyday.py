"""The networks of ../everyday.py in PyTorch, and their training step."""

from collections.abc import Callable

import pytorch_vision
import torch
import torch.nn.functional as F
from timing import TASKS, Step
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, branch: list[nn.Module], shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.branch, self.shortcut = nn.Sequential(*branch), shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)


def normalized_conv(cin: int, cout: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(cin, cout, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(cout))


def with_classifier(layers: list[nn.Module], channels: int) -> nn.Module:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10))


def resnet() -> nn.Module:
    layers, cin = [normalized_conv(3, 32, 3), nn.ReLU(True)], 32
    for cout in [32, 32, 64, 64, 128, 128, 256, 256]:
        branch = [normalized_conv(cin, cout, 3, cout // cin), nn.ReLU(True), normalized_conv(cout, cout, 3)]
        layers += [Residual(branch, None if cin == cout else normalized_conv(cin, cout, 1, 2)), nn.ReLU(True)]
        cin = cout
    return with_classifier(layers, cin)


def inverted_residuals(widths: list[int], group_width: int) -> nn.Module:
    def block(cin: int, cout: int, stride: int) -> list[nn.Module]:
        inner = 4 * cout
        grouped = normalized_conv(inner, inner, 3, stride, inner // group_width)
        return [
            normalized_conv(cin, inner, 1),
            nn.ReLU6(),
            grouped,
            nn.ReLU6(),
            normalized_conv(inner, cout, 1),
        ]

    layers = [normalized_conv(3, widths[0], 3, 2), nn.ReLU6()]
    for cin, cout in zip([widths[0], *widths], widths, strict=False):
        layers += [*block(cin, cout, 2), Residual(block(cout, cout, 1))]
    return with_classifier(layers, widths[-1])


def double_conv(cin: int, cout: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (cin, cout):
        layers += [nn.Conv2d(channels, cout, 3, padding=1), nn.GroupNorm(8, cout), nn.SiLU()]
    return nn.Sequential(*layers)


class Level(nn.Module):
    def __init__(self, cin: int, width: int, inner: nn.Module) -> None:
        super().__init__()
        self.down, self.up = double_conv(cin, width), double_conv(3 * width, width)
        self.inner = nn.Sequential(nn.AvgPool2d(2), inner, nn.Upsample(scale_factor=2, mode="bilinear"))

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(torch.cat([self.inner(skip), skip], 1))


class CausalAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.project(x).view(*x.shape[:2], -1, 64).transpose(1, 2)
        mixed = F.scaled_dot_product_attention(*heads.chunk(3, 1), is_causal=True)
        return self.merge(mixed.transpose(1, 2).reshape(x.shape))


def gpt(width: int, depth: int, tokens: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Embedding(tokens, width)]
    for _ in range(depth):
        layers.append(Residual([nn.LayerNorm(width), CausalAttention(width)]))
        wide = [nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)]
        layers.append(Residual([nn.LayerNorm(width), *wide]))
    return nn.Sequential(*layers, nn.LayerNorm(width), nn.Linear(width, tokens))


def mlp() -> nn.Module:
    layers: list[nn.Module] = []
    for cin in (256, 1024, 1024):
        layers += [nn.Linear(cin, 1024), nn.ReLU(True), nn.Dropout(0.1)]
    return nn.Sequential(*layers, nn.Linear(1024, 10))


MODULES: dict[str, Callable[[], nn.Module]] = {
    "resnet": resnet,
    "mobilenet": lambda: inverted_residuals([24, 48, 96], 1),
    "resnext": lambda: inverted_residuals([32, 64, 128], 16),
    "unet": lambda: nn.Sequential(Level(3, 32, Level(32, 64, double_conv(64, 128))), nn.Conv2d(32, 3, 1)),
    "gpt": lambda: gpt(256, 4, 4096),
    "mlp": mlp,
    "resnet50": lambda: pytorch_vision.resnet50()[:-1],  # without its softmax
    "gpt2": lambda: gpt(768, 12, 50304),
}


def everyday_step(name: str, compiled: bool, mixed: bool) -> Step:
    task = TASKS[name]

    def drawn(row: tuple[int, ...], bound: int) -> Tensor:
        values = torch.randint(bound, (task.batch, *row)) if bound else torch.rand(task.batch, *row)
        return values.movedim(-1, 1) if values.dim() == 4 else values  # which is channels-last

    x, y = drawn(task.features, task.tokens), drawn(task.labels, task.classes)
    net = MODULES[name]().to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(net.parameters(), 1e-4, fused=True, capturable=x.is_cuda)

    @torch.compile(disable=not compiled)
    def loss() -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, enabled=mixed):
            if not task.classes:
                return F.mse_loss(net(x), y)
            return F.cross_entropy(net(x).view(-1, task.classes), y.view(-1))

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step
