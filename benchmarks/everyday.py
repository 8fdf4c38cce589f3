"""Everyday networks as the layers of a job. peers/pytorch_everyday.py has their twins."""

from collections.abc import Callable

Layer = dict[str, object]


class Stack:
    """A list of layers, each of which reads the one before unless it names its inputs."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []

    def __call__(self, kind: str, **keys: object) -> str:
        name = f"{kind}_{len(self.layers)}"
        self.layers.append({"type": kind, "name": name, **keys})
        return name

    def normalized_conv(self, filters: int, size: int, activation: str = "", **keys: object) -> str:
        self("conv2d", filters=filters, kernel_size=size, padding="same", use_bias=False, **keys)
        normalized = self("batch_normalization")
        return self("activation", activation=activation) if activation else normalized

    def with_classifier(self, classes: int = 10) -> list[Layer]:
        self("global_average_pooling2d")
        self("dense", units=classes)
        return self.layers


def resnet() -> list[Layer]:
    stack = Stack()
    trunk = stack.normalized_conv(32, 3, "relu")
    for filters, strides in [(32, 1), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]:
        shortcut = trunk if strides == 1 else stack.normalized_conv(filters, 1, strides=2)
        stack.normalized_conv(filters, 3, "relu", strides=strides, inputs=[trunk])
        stack("add", inputs=[stack.normalized_conv(filters, 3), shortcut])
        trunk = stack("activation", activation="relu")
    return stack.with_classifier()


def resnet50() -> list[Layer]:
    """Keras's, which has its strides in the first convolution of a block."""
    stack = Stack()
    stack("zero_padding2d", padding=3)
    stack("conv2d", filters=64, kernel_size=7, strides=2, use_bias=False)
    stack("batch_normalization")
    stack("activation", activation="relu")
    trunk = stack("max_pooling2d", pool_size=3, strides=2, padding="same")
    for inner, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            strides = 2 if block == 0 and inner > 64 else 1
            shortcut = trunk if block else stack.normalized_conv(4 * inner, 1, strides=strides)
            stack.normalized_conv(inner, 1, "relu", strides=strides, inputs=[trunk])
            stack.normalized_conv(inner, 3, "relu")
            stack("add", inputs=[stack.normalized_conv(4 * inner, 1), shortcut])
            trunk = stack("activation", activation="relu")
    return stack.with_classifier(1000)


def inverted_residuals(widths: list[int], group_width: int) -> list[Layer]:
    stack = Stack()
    stack.normalized_conv(widths[0], 3, "relu6", strides=2)

    def block(width: int, strides: int) -> str:
        stack.normalized_conv(4 * width, 1, "relu6")
        stack.normalized_conv(4 * width, 3, "relu6", strides=strides, groups=4 * width // group_width)
        return stack.normalized_conv(width, 1)

    for width in widths:
        stack("add", inputs=[block(width, 2), block(width, 1)])
    return stack.with_classifier()


def unet() -> list[Layer]:
    stack = Stack()

    def conv(filters: int) -> str:
        stack("conv2d", filters=filters, kernel_size=3, padding="same")
        stack("group_normalization", groups=8)
        return stack("activation", activation="silu")

    def level(filters: int) -> None:
        conv(filters)
        skip = conv(filters)
        if filters < 128:
            stack("average_pooling2d")
            level(2 * filters)
            stack("concatenate", inputs=[stack("up_sampling2d", interpolation="bilinear"), skip])
            conv(filters)
            conv(filters)

    level(32)
    stack("conv2d", filters=3, kernel_size=1)
    return stack.layers


def gpt(width: int, depth: int, tokens: int) -> list[Layer]:
    stack = Stack()
    trunk = stack("embedding", input_dim=tokens, output_dim=width)
    for _ in range(depth):
        inputs = [stack("layer_normalization")] * 2
        stack("multi_head_attention", inputs=inputs, num_heads=width // 64, key_dim=64, use_causal_mask=True)
        trunk = stack("add", inputs=[trunk, stack.layers[-1]["name"]])
        stack("layer_normalization")
        stack("dense", units=4 * width, activation="gelu")
        trunk = stack("add", inputs=[trunk, stack("dense", units=width)])
    stack("layer_normalization")
    stack("dense", units=tokens)
    return stack.layers


def mlp() -> list[Layer]:
    hidden: list[Layer] = [
        {"type": "dense", "units": 1024, "activation": "relu"},
        {"type": "dropout", "rate": 0.1},
    ]
    return [*hidden * 3, {"type": "dense", "units": 10}]


LAYERS: dict[str, Callable[[], list[Layer]]] = {
    "resnet": resnet,
    "mobilenet": lambda: inverted_residuals([24, 48, 96], 1),
    "resnext": lambda: inverted_residuals([32, 64, 128], 16),
    "unet": unet,
    "gpt": lambda: gpt(256, 4, 4096),
    "mlp": mlp,
    "resnet50": resnet50,
    "gpt2": lambda: gpt(768, 12, 50304),
}
