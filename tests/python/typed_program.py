"""Only mypy reads this. Each `ignore` marks a mistake that it must find, or it reports the comment."""

import lockstep
import numpy as np
from lockstep import layers, losses, ops


def model_fn(
    features: lockstep.Features, labels: lockstep.Tensor, mode: lockstep.ModeKeys
) -> lockstep.EstimatorSpec:
    hidden = layers.dense(features["x"], 8, activation=ops.relu)
    layers.dense(hidden, "eight")  # type: ignore[arg-type]
    layers.dense(hidden, 8, activaton="relu")  # type: ignore[call-arg]
    ops.concat(hidden, 1)  # type: ignore[arg-type]
    loss = ops.mean(losses.mean_squared_error(labels, ops.reshape(2 * hidden[:, :1], [lockstep.BATCH, 1])))
    optimizer = lockstep.optimizers.adam(learning_rate=lockstep.schedules.cosine_decay(0.1, 100))
    return lockstep.EstimatorSpec(mode, loss=loss, train_op=optimizer.minimize(loss))


lockstep.Estimator(model_fn, "run").train(({"x": np.ones((4, 2))}, np.ones(4)), batch_size=2, steps=1)
classifier = lockstep.DNNClassifier([32], label="y", model_dir="run", seed=1)
classifier.train(lockstep.data.csv("t.csv"), batch_size=2, epochs="many")  # type: ignore[arg-type]
rows: int = len(classifier.predict({"x": [1]})["classes"])
