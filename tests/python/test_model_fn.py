"""Model functions and their ops, beside NumPy and the ready-made estimators."""

import inspect
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import lockstep
import numpy as np
import pytest
from lockstep import EstimatorSpec, ModeKeys, columns, layers, losses, ops, optimizers

X = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
Y = X @ np.float32([[1], [-2], [3]])


def linear(features, labels, mode, params):
    made = features @ lockstep.get_variable("w", [3, 1], initializer="zeros")
    if mode == ModeKeys.PREDICT:
        return EstimatorSpec(mode, predictions=made * params.get("scale", 1))
    loss = ops.mean(losses.mean_squared_error(labels, made))
    lockstep.summary.scalar("largest", ops.max(made))
    train_op = optimizers.sgd(learning_rate=params["rate"]).minimize(loss)
    return EstimatorSpec(
        mode,
        loss=loss,
        train_op=train_op,
        eval_metric_ops={"error": lockstep.metrics.mean(abs(made - labels))},
    )


def test_training_follows_gradient_descent_in_numpy():
    model = lockstep.Estimator(linear, "run", {"rate": 0.1})
    model.train((X, Y), batch_size=16, epochs=2, shuffle=False, log_every=1)
    w = np.zeros((3, 1))
    for x, y in 2 * list(zip(np.split(X, 4), np.split(Y, 4), strict=True)):
        w -= 0.1 * 2 * x.T @ (x @ w - y) / 16
    np.testing.assert_allclose(lockstep.read_variables("run")["w"], w, rtol=1e-5)
    assert model.evaluate((X, Y))["error"] == pytest.approx(np.abs(X @ w - Y).mean(), rel=1e-4)
    assert "largest" in Path("run/metrics.jsonl").read_text()

    doubled = lockstep.Estimator(linear, "run", {"rate": 0.1, "scale": 2}).predict(X)["predictions"]
    np.testing.assert_array_equal(doubled, 2 * lockstep.Predictor.load("run").predict(X)["predictions"])
    with pytest.raises(lockstep.InputError, match="params.rate is '0.2', but was '0.1'"):
        lockstep.Estimator(linear, "run", {"rate": 0.2}).train((X, Y), batch_size=16, epochs=2, shuffle=False)


@pytest.mark.parametrize(
    "values",
    [
        (ops.relu, ops.tanh),
        ({"a"}, {"b"}),
        (SimpleNamespace(a=1), SimpleNamespace(a=2)),
        (Path("a"), Path("b")),
    ],
)
def test_a_finished_run_notices_params_of_any_type(values):
    def train(value):
        lockstep.Estimator(linear, "run", {"rate": 0.1, "other": value}).train((X, Y), batch_size=16, steps=1)

    train(values[0])
    train(values[0])
    with pytest.raises(lockstep.InputError, match="params.other"):
        train(values[1])


@pytest.mark.parametrize(
    "edit",
    [{"rate": 0.2}, {"activation": ops.tanh}, {"start": "ones"}, {"offset": [0.0, 2.0]}, {"every": 3}],
    ids=lambda edit: next(iter(edit)),
)
def test_a_finished_run_notices_an_edit_to_its_function(edit, caplog):
    def train(steps, rate=0.1, activation=ops.relu, start="zeros", offset=(0.0, 1.0), every=2, shown="a"):
        def model_fn(features, labels, mode):
            hidden = lockstep.layers.dense(features, 2, bias_initializer=start) + ops.constant(offset)
            made = lockstep.layers.dense(activation(hidden), 1)
            if mode == ModeKeys.PREDICT:
                return EstimatorSpec(mode, predictions=made)
            lockstep.summary.scalar(shown, ops.max(made))
            loss = ops.mean(losses.mean_squared_error(labels, made))
            train_op = optimizers.sgd(learning_rate=rate).minimize(loss, name="all", every=every)
            return EstimatorSpec(mode, loss=loss, train_op=train_op)

        lockstep.Estimator(model_fn, "run").train((X, Y), batch_size=16, steps=steps)

    train(2)
    train(2, shown="b")
    with pytest.raises(lockstep.InputError, match="the model_fn builds another model"):
        train(2, **edit)
    with caplog.at_level("INFO", "lockstep"):
        train(4, **edit)
    assert "from step 2 on, the model_fn builds another" in caplog.text
    train(4, **edit)


def test_a_stored_directory_resumes_to_the_end_of_an_unbroken_run():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/v3_model_fn", "stored")
    for name, steps in ("stored", 4), ("stored", 8), ("new", 8):
        model = lockstep.Estimator(linear, name, {"rate": 0.1, "note": "x"})
        assert model.train((X, Y), batch_size=16, steps=steps, holdout=0.25)["global_step"] == steps
    np.testing.assert_allclose(
        lockstep.read_variables("stored")["w"], lockstep.read_variables("new")["w"], rtol=1e-5
    )


def test_text_among_the_params_is_not_stored():
    lockstep.Estimator(linear, "run", {"rate": 0.1, "token": "s3cret"}).train((X, Y), batch_size=16, steps=1)
    assert not [file for file in Path("run").rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, _: 2 - x / 3 * x + 1 / (1 + x**2) - (-x) % 2 + x // 0.5,
        lambda x, _: np.float32(2) * x[..., 1:] @ x[0, :3, :2],
        lambda x, _: x[-1, None, ::-2, 1],
        lambda x, m: m.where((x > 0) & ~(x >= 1) | (x == x[0]), x, 0),
        lambda x, m: m.sum(x, (0, 2), keepdims=True) + m.mean(x) + m.max(x, -1, keepdims=True),
        lambda x, m: m.einsum("abc,abd->cd", x, m.tanh(x)),
        lambda x, m: m.concat([m.transpose(x, [1, 0, 2]), m.reshape(x, [3, -1, 4])], 1),
        lambda x, m: m.take_along_axis(x, m.argsort(x, 1), 1),
    ],
)
def test_operators_and_ops_equal_numpys(formula):
    x = np.random.default_rng(1).normal(size=(2, 3, 4)).astype(np.float32)
    np.testing.assert_allclose(formula(ops.constant(x), ops).numpy(), formula(x, np), rtol=1e-5, atol=1e-6)


def test_a_tensor_refuses_what_would_be_wrong_in_silence():
    x = ops.constant([1.0, 2])
    assert (x.dtype, x.shape) == ("float32", (2,))
    for wrong in (lambda: bool(x > 0), lambda: x == "a", lambda: x[x], lambda: x[True], lambda: x & x):
        with pytest.raises(TypeError):
            wrong()
    assert (ops.constant([0]) + (2**53 + 1)).numpy().tolist() == [2**53 + 1]
    with pytest.raises(lockstep.InputError, match="inside a model_fn"):
        layers.dense(x, 3)


def test_gradients_and_scans_call_back():
    x = ops.constant([[1.0, 2, 3]])
    halved = ops.custom_gradient(x * x, [x], lambda gradient: [gradient / 2])
    assert ops.gradients(halved, [x])[0].numpy().tolist() == [[0.5] * 3]
    _, (sums,) = ops.scan([ops.constant([0.0])], [x], lambda state, now: ([state[0] + now[0]],) * 2)
    assert sums.numpy().tolist() == [[1, 3, 6]]


def test_columns_and_a_head_give_the_run_of_the_ready_made_classifier(frame):
    listed = [columns.numeric("size", standardize=True), columns.embedding(key="colour", dimension=2)]
    head = lockstep.heads.multi_class(label="kind")

    def model_fn(features, labels, mode):
        with lockstep.variable_scope("dnn"):
            hidden = layers.dense(
                lockstep.input_layer(features, listed), 8, activation=ops.relu, name="hiddenlayer_0"
            )
            logits = layers.dense(hidden, head.logits_dimension(features), name="logits")
        return head.create_estimator_spec(features, mode, logits, labels, optimizers.adam())

    own = lockstep.Estimator(model_fn, "own", feature_columns=listed, head=head)
    ready = lockstep.DNNEstimator(
        [8], head, feature_columns=listed, optimizer=optimizers.adam(), model_dir="ready"
    )
    metrics = [model.train(frame, frame, batch_size=32, epochs=2) for model in (own, ready)]
    assert metrics[0]["loss"] == metrics[1]["loss"]
    np.testing.assert_array_equal(own.predict(frame)["classes"], ready.predict(frame)["classes"])


def test_phases_run_in_order_on_their_own_scopes_with_shared_weights():
    def value(scope, reuse=None):
        with lockstep.variable_scope(scope, reuse):
            return lockstep.get_variable("v", initializer=1.0)

    def model_fn(features, mode):
        a, b = value("a"), value("b")
        step = optimizers.sgd(learning_rate=0.5)
        phases = [step.minimize(a * b, "a"), step.minimize(lambda: value("a", True) * b, "b")]
        return EstimatorSpec(mode, predictions=features * a * b, train_op=phases)

    lockstep.Estimator(model_fn, "run").train(X, batch_size=8, steps=1)
    variables = lockstep.read_variables("run")
    assert (variables["a/v"], variables["b/v"]) == (0.5, 0.75)


def test_a_mask_follows_its_tensor_through_layers():
    def model_fn(features, mode):
        assert (features["ids"].dtype, features["ids"].shape[0]) == ("int64", lockstep.BATCH)
        vectors = layers.dropout(layers.embedding(features["ids"], 9, 4, mask_zero=True), 0.5)
        last, _, _ = layers.lstm(vectors, 3, return_state=True)
        return EstimatorSpec(mode, {"last": last}, train_op=optimizers.sgd().minimize(ops.mean(last)))

    model = lockstep.Estimator(model_fn, "run")
    model.train({"ids": [[1, 2, 0, 0]] * 4}, batch_size=4, steps=1)
    padded, short = (model.predict({"ids": [ids]})["last"] for ids in ([1, 2, 0, 0], [1, 2]))
    np.testing.assert_allclose(padded, short, rtol=1e-6)


def test_the_layers_are_those_of_the_registry(run):
    schema = run("lockstep", "schema")
    assert len(layers.__all__) > 80 and all(json.dumps(name) in schema for name in layers.__all__)
    assert inspect.signature(layers.dense).parameters["use_bias"].default is True
    assert "The size of the output's last axis" in layers.dense.__doc__


def test_exceptions_of_callbacks_keep_their_type_and_line():
    def divides(features):
        return 1 / 0

    def misfits(features):
        return layers.conv2d(features, 2, 3)

    with pytest.raises(ZeroDivisionError) as caught:
        lockstep.Estimator(divides, "run").train(X, batch_size=8, steps=1)
    assert caught.traceback[-1].name == "divides"
    with pytest.raises(lockstep.InputError, match="layer 'conv2d'") as caught:
        lockstep.Estimator(misfits, "run").train(X, batch_size=8, steps=1)
    assert "misfits" in [entry.name for entry in caught.traceback]
    with pytest.raises(lockstep.DivergenceError):
        lockstep.Estimator(linear, "run", {"rate": 1e9}).train((X, Y), batch_size=8, steps=50)


def test_rows_from_functions_give_the_run_of_their_arrays():
    made = lockstep.data.from_function(64, lambda at: {"input_array": X[at.row], "y": Y[at.row]}, labels="y")
    mapped = lockstep.data.from_arrays(X / 2, Y).map(
        lambda row, _: {**row, "input_array": 2 * row["input_array"]}
    )
    for name, data in {
        "arrays": (X, Y),
        "made": made,
        "mapped": mapped,
        "strided": (np.asfortranarray(X), Y.astype(">f4")),
    }.items():
        lockstep.Estimator(linear, name, {"rate": 0.1}).train(data, batch_size=16, epochs=2)
        np.testing.assert_array_equal(
            lockstep.read_variables(name)["w"], lockstep.read_variables("arrays")["w"]
        )


def test_a_dense_array_is_read_in_place():
    x = X.copy()
    seen = []
    rows = lockstep.data.from_arrays(x, Y).map(lambda row, _: seen.append(row["input_array"]) or row)
    x[:] = 7
    seen.clear()
    lockstep.Estimator(linear, "run", {"rate": 1e-3}).train(rows, batch_size=64, steps=1)
    assert np.all(np.stack(seen) == 7)
