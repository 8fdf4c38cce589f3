"""The default text_to_image_gan in Keras, and its step as one compiled TensorFlow or JAX function."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops
from timing import Step

NOISE, CAPTION, CAPTION_UNITS = 100, 256, 128
Tensor = Any
Function = Callable[..., Tensor]


def conv(x: Tensor, filters: int, kernel: int, stride: int = 1, act: bool = True) -> Tensor:
    x = layers.Conv2D(filters, kernel, stride, "same", activation="leaky_relu" if act else None)(x)
    return layers.BatchNormalization()(x)


def deconv(x: Tensor, filters: int, activation: str | None) -> Tensor:
    return layers.Conv2DTranspose(filters, 3, 2, "same", activation=activation)(x)


def residual(x: Tensor) -> Tensor:
    width = x.shape[-1]
    return x + conv(conv(conv(x, width // 4, 1), width // 4, 3), width, 3, act=False)


def generator(base: int, size: int) -> keras.Model:
    noise, caption = keras.Input((NOISE,)), keras.Input((CAPTION,))
    x = layers.Concatenate()([noise, layers.Dense(CAPTION_UNITS, "leaky_relu")(caption)])
    x = layers.Reshape((4, 4, base * 8))(layers.BatchNormalization()(layers.Dense(base * 128)(x)))
    x = residual(layers.BatchNormalization()(deconv(residual(x), base * 4, None)))
    while x.shape[1] < size // 2:
        x = layers.BatchNormalization()(deconv(x, x.shape[-1] // 2, "leaky_relu"))
    return keras.Model([noise, caption], deconv(x, 3, "tanh"))


def discriminator(base: int, size: int) -> tuple[keras.Model, keras.Model]:
    """The image trunk and the caption head, apart so that the trunk runs once per batch of images."""
    image = keras.Input((size, size, 3))
    x = layers.Conv2D(base, 4, 2, "same", activation="leaky_relu")(image)
    while x.shape[1] > 4:
        x = conv(x, x.shape[-1] * 2, 4, 2, act=x.shape[1] > 8)
    features, caption = keras.Input(x.shape[1:]), keras.Input((CAPTION,))
    text = layers.Reshape((4, 4, -1))(
        layers.RepeatVector(16)(layers.Dense(CAPTION_UNITS, "leaky_relu")(caption))
    )
    score = layers.Conv2D(1, 4, 4)(conv(layers.Concatenate()([features, text]), x.shape[-1], 1))
    return keras.Model(image, residual(x)), keras.Model([features, caption], score)


def tensorflow_gan(
    g: keras.Model,
    d_weights: list[Tensor],
    d_loss: Function,
    g_loss: Function,
    g_opt: keras.Optimizer,
    d_opt: keras.Optimizer,
    batch: list[Tensor],
) -> Step:
    import tensorflow as tf

    @tf.function
    def step(noise: Tensor, real: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
        with tf.GradientTape() as g_tape:
            fake = g([noise, right], training=True)
        with tf.GradientTape() as tape:
            loss = d_loss(real, fake, right, wrong)
        d_opt.apply(tape.gradient(loss, d_weights), d_weights)
        with g_tape:
            loss = g_loss(fake, right)
        g_opt.apply(g_tape.gradient(loss, g.trainable_weights), g.trainable_weights)
        return loss

    return lambda: float(step(*batch))


def jax_gan(
    g: keras.Model,
    d_weights: list[Tensor],
    d_loss: Function,
    g_loss: Function,
    g_opt: keras.Optimizer,
    d_opt: keras.Optimizer,
    batch: list[Tensor],
) -> Step:
    import jax

    def bound(variables: list[Tensor], values: list[Tensor], call: Function, *inputs: Tensor) -> Tensor:
        with keras.StatelessScope(list(zip(variables, values, strict=True))):
            return call(*inputs)

    def update(state: list[Tensor], noise: Tensor, real: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
        gw, dw, gs, ds = state
        fake, back = jax.vjp(
            lambda w: bound(g.trainable_weights, w, lambda: g([noise, right], training=True)), gw
        )
        dw, ds = d_opt.stateless_apply(
            ds, jax.grad(lambda w: bound(d_weights, w, d_loss, real, fake, right, wrong))(dw), dw
        )
        loss, grad = jax.value_and_grad(lambda x: bound(d_weights, dw, g_loss, x, right))(fake)
        gw, gs = g_opt.stateless_apply(gs, back(grad)[0], gw)
        return [gw, dw, gs, ds], loss

    compiled = jax.jit(update, donate_argnums=0)
    state = [
        [v.value + 0 for v in group]
        for group in (g.trainable_weights, d_weights, g_opt.variables, d_opt.variables)
    ]

    def step() -> float:
        state[:], loss = compiled(state, *batch)
        return float(jax.block_until_ready((state, loss))[1])

    return step


def gan_step(g_base: int, d_base: int, size: int, count: int) -> Step:
    g, (trunk, head) = generator(g_base, size), discriminator(d_base, size)
    d_weights = trunk.trainable_weights + head.trainable_weights
    g_opt, d_opt = keras.optimizers.Adam(2e-4, 0.5), keras.optimizers.Adam(2e-4, 0.5)
    g_opt.build(g.trainable_weights)
    d_opt.build(d_weights)

    def cost(features: Tensor, caption: Tensor, sign: float) -> Tensor:
        return ops.mean(ops.softplus(sign * head([features, caption], training=True)))

    def d_loss(real: Tensor, fake: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
        x = trunk(real, training=True)
        return cost(x, right, -1) + (cost(x, wrong, 1) + cost(trunk(fake, training=True), right, 1)) / 2

    def g_loss(fake: Tensor, right: Tensor) -> Tensor:
        return cost(trunk(fake, training=True), right, -1)

    batch = [
        keras.random.normal((count, *shape)) for shape in [(NOISE,), (size, size, 3), (CAPTION,), (CAPTION,)]
    ]
    return {"tensorflow": tensorflow_gan, "jax": jax_gan}[keras.backend.backend()](
        g, d_weights, d_loss, g_loss, g_opt, d_opt, batch
    )
