"""Times a workload in Keras, on the back end that KERAS_BACKEND names, or saves its model for Lockstep."""

import argparse

import keras
import numpy as np
import timing
from keras import layers
from keras_gan import gan_step
from timing import Step


def model_of(workload: str) -> keras.Model:
    if workload in timing.PREDICTION:
        return {"resnet50": keras.applications.ResNet50, "mobilenet": keras.applications.MobileNet}[workload](
            weights=None
        )
    if workload == "lstm":
        sequences = keras.Input((timing.LSTM_STEPS, timing.LSTM_FEATURES))
        return keras.Sequential([sequences, layers.LSTM(timing.LSTM_UNITS), layers.Dense(10)])
    net = keras.Sequential([keras.Input((784,))])
    for units in (256, 128, 64):
        for layer in (layers.Dense(units, "relu"), layers.Dropout(0.1), layers.BatchNormalization()):
            net.add(layer)
    net.add(layers.Dense(10))
    return net


def fit_steps(net: keras.Model, batch: int, steps: int) -> Step:
    """Runs many steps in one compiled call, which hides Python's cost per step."""
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    net.compile("adam", loss, steps_per_execution=steps)
    x = np.random.rand(batch * steps, *net.input_shape[1:]).astype("float32")
    labels = np.random.randint(10, size=len(x))
    return lambda: net.fit(x, labels, batch, shuffle=False, verbose=0)


def make_step(workload: str, batch: int) -> tuple[Step, int]:
    """Also returns the steps that one call takes."""
    if workload in timing.PREDICTION:
        net, x = model_of(workload), np.random.rand(batch, 224, 224, 3).astype("float32")
        return lambda: net.predict_on_batch(x), 1
    if workload.startswith("gan"):
        return gan_step(16, 16, 32, 64) if workload == "gan_small" else gan_step(128, 64, 64, 64), 1
    batch, steps = (128, 400) if workload == "dnn" else (timing.LSTM_BATCH, 8)
    return fit_steps(model_of(workload), batch, steps), steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=timing.TRAINING + timing.PREDICTION)
    parser.add_argument("--batch", type=int, default=1, help="of a prediction")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--in-turns", action="store_true", help="time again for each line of the input")
    parser.add_argument("--save", metavar="FILE")
    args = parser.parse_args()
    if args.save:
        model_of(args.workload).save(args.save)
        return
    step, steps = make_step(args.workload, args.batch)
    peer = f"Keras {keras.__version__} on {keras.backend.backend()}"
    calls = timing.calls_for(step, args.seconds)
    timing.report(lambda: timing.measure(peer, step, calls, steps), args.in_turns)


if __name__ == "__main__":
    main()
