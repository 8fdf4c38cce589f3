"""Twins of Keras's ResNet50 and MobileNet. torchvision's ResNet50 has its strides elsewhere."""

from torch import Tensor, nn


def conv(cin: int, cout: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(cin, cout, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(cout),
    ]


def classify(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000), nn.Softmax(1)]


class Bottleneck(nn.Module):
    def __init__(self, cin: int, inner: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *conv(cin, inner, 1, stride),
            nn.ReLU(True),
            *conv(inner, inner, 3),
            nn.ReLU(True),
            *conv(inner, 4 * inner, 1),
        )
        self.shortcut = nn.Sequential(*([] if cin == 4 * inner else conv(cin, 4 * inner, 1, stride)))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Module:
    layers, width = [*conv(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
    for inner, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            layers.append(Bottleneck(width, inner, 2 if block == 0 and inner > 64 else 1))
            width = 4 * inner
    return nn.Sequential(*layers, *classify(width))


def mobilenet() -> nn.Module:
    layers, width = [*conv(3, 32, 3, 2), nn.ReLU6(True)], 32
    for wider in [64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]:
        stride = 2 if wider > width > 32 else 1
        layers += [
            *conv(width, width, 3, stride, width),
            nn.ReLU6(True),
            *conv(width, wider, 1),
            nn.ReLU6(True),
        ]
        width = wider
    return nn.Sequential(*layers, *classify(width))
