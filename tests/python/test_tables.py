"""The ready-made estimators on data frames, beside the command on files."""

import datetime
import decimal
import json
from pathlib import Path

import lockstep
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

JOB = """
model_dir: of_job
estimator: {type: dnn_classifier, hidden_units: [16], label: kind}
data: {train: {format: csv, path: t.csv}}
train: {batch_size: 32, epochs: 10}
"""


def classifier(model_dir="run", **keys):
    return lockstep.DNNClassifier(**{"hidden_units": [16], "label": "kind", "model_dir": model_dir, **keys})


FORMS = {
    "pandas": lambda frame: frame,
    "other index": lambda frame: frame.set_axis(frame.index[::-1]),
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype({"colour": "category", "kind": "category"}),
    "float32": lambda frame: frame.astype({"size": "float32"}),
    "objects": lambda frame: frame.astype(object),
    "arrow": pa.Table.from_pandas,
    "lists": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_dict("records"),
    "arrays": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "pair": lambda frame: (frame.drop(columns="kind"), frame["kind"]),
    "function": lambda frame: lambda: frame,
    "file": lambda frame: lockstep.data.csv("t.csv"),
}


def test_every_form_of_a_table_gives_the_run_of_its_csv_file(frame, run, last_hash, caplog):
    frame.to_csv("t.csv", index=False)
    Path("job.yaml").write_text(JOB)
    expected = last_hash(run("lockstep", "train", "job.yaml"))
    caplog.set_level("INFO")
    for name, form in FORMS.items():
        classifier(name).train(form(frame), batch_size=32, epochs=10)
        assert last_hash(caplog.text) == expected, name


def test_predictions_and_metrics_are_those_of_the_command(frame, run):
    model = classifier()
    assert model.train(frame, batch_size=32, epochs=20) is None
    predictions = lockstep.Predictor.load("run").predict(frame.drop(columns="kind").iloc[:, ::-1])
    metrics = model.evaluate(frame)
    assert metrics["accuracy"] == pytest.approx((predictions["classes"] == frame["kind"]).mean())
    assert metrics["accuracy"] > 0.9 and metrics["global_step"] == 260

    frame.to_csv("t.csv", index=False)
    run("lockstep", "predict", "run", "--input", "t.csv", "--output", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["probabilities"], predictions["probabilities"])
    printed = run("lockstep", "evaluate", "run", "data.eval={format: csv, path: t.csv}")
    assert json.loads(printed.splitlines()[-1])["loss"] == pytest.approx(metrics["loss"])
    assert "in a program's memory" in run("lockstep", "train", "run", fails=True)

    one = model.predict(frame.iloc[9].to_dict())
    np.testing.assert_allclose(one["probabilities"], predictions["probabilities"][9:10], rtol=1e-5)
    model.export("model.lockstep")
    np.testing.assert_array_equal(
        lockstep.Predictor.load("model.lockstep").predict(frame)["logits"], predictions["logits"]
    )


@pytest.mark.parametrize("labels", [(3, 10), (False, True), ("007", "7a"), (0.5, 1.5)])
def test_classes_equal_the_labels_in_their_type(frame, labels):
    frame["kind"] = np.where(frame["colour"] == "red", *labels)
    model = classifier()
    model.train(frame, batch_size=32, epochs=10)
    assert (model.predict(frame)["classes"] == frame["kind"]).all()


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(np.arange(400) % 40 * 7),
        pd.Categorical(np.arange(400) % 3 == 0),
        pd.date_range("2024-01-01", periods=400, freq="5h", tz="Asia/Tokyo"),
    ],
)
def test_arrow_keeps_categories_and_time_zones(frame, column):
    frame["extra"] = column
    models = classifier("pandas"), classifier("arrow")
    models[0].train(frame, batch_size=32, epochs=1)
    models[1].train(pa.table(frame), batch_size=32, epochs=1)
    expected = models[0].predict(frame)["logits"]
    for model, data in (models[0], pa.table(frame)), (models[1], frame):
        np.testing.assert_array_equal(model.predict(data)["logits"], expected)


def test_a_pair_without_a_named_label_is_evaluated_without_its_training_data(frame):
    pair = frame.drop(columns="kind"), pd.Categorical(frame["colour"] == "red")
    classifier(label=None).train(pair, batch_size=32, epochs=10)
    assert classifier(label=None).evaluate(pair)["accuracy"] == 1
    assert (classifier(label=None).predict(pair[0])["classes"] == np.asarray(pair[1])).all()


def test_map_refuses_to_round_ids():
    with pytest.raises(lockstep.InputError, match="'id' to float32"):
        lockstep.data.from_frame({"id": ["20000035", "7"]}).map(lambda row, _: row)
    with pytest.raises(lockstep.InputError, match="'id' to float32"):
        lockstep.data.from_frame(pd.DataFrame({"id": [20000035, 7]}, dtype=object)).map(lambda row, _: row)


@pytest.mark.parametrize("dtype", ["int64", "Int64", "UInt32", "int64[pyarrow]", "Sparse[int64]"])
def test_map_gets_whole_ids(dtype):
    ids, seen = [1, 20000001, 20000003, 987654321], set()

    def parity(row, _):
        seen.add(row["id"].item())
        return {"x": np.float32([row["id"] % 2]), "y": row["y"]}

    rows = lockstep.data.from_frame({"id": pd.Series(ids, dtype=dtype), "y": np.arange(4.0)}, labels="y")
    lockstep.DNNRegressor([2], model_dir="run").train(rows.map(parity), batch_size=4, steps=1)
    assert sorted(seen) == ids


def test_a_warm_start_learns_a_new_label_without_the_rows_of_weight_zero():
    x, weights = np.random.default_rng(0).normal(size=60), np.arange(60) >= 5

    def trained(name, label, placeholder, **keys):
        rows = {"x": x, label: np.where(weights, x, placeholder), "w": 1.0 * weights}
        model = lockstep.DNNRegressor([4], label=label, weight_column="w", model_dir=name)
        model.train(rows, batch_size=20, steps=3, **keys)
        return model.predict({"x": x})["predictions"]

    trained("first", "y", 0)
    np.testing.assert_array_equal(
        trained("far", "z", -9999, warm_start_from="first"), trained("near", "z", 0, warm_start_from="first")
    )


def test_labels_in_one_column_of_a_matrix_give_the_same_model():
    x, y = {"x": np.arange(30) / 7}, np.arange(30) % 3
    for name, labels in ("flat", y), ("column", y[:, None]):
        lockstep.DNNClassifier([4], model_dir=name).train((x, labels), batch_size=10, steps=3)
    np.testing.assert_equal(lockstep.read_variables("column"), lockstep.read_variables("flat"))


def test_a_frame_is_read_with_the_missing_words_of_training(frame):
    marked = frame.assign(count=frame["count"].fillna(-999))
    model = classifier()
    model.train(lockstep.data.from_frame(marked, missing=[-999]), batch_size=32, epochs=2)
    np.testing.assert_array_equal(model.predict(marked)["logits"], model.predict(frame)["logits"])
    assert model.evaluate(marked)["loss"] == model.evaluate(frame)["loss"]


def test_a_finished_run_is_never_taken_for_that_of_other_settings_or_data(frame):
    classifier().train(frame, batch_size=32, epochs=2)
    classifier().train(frame, batch_size=32, epochs=2)
    with pytest.raises(lockstep.InputError, match=r"other rows(.|\n)*fresh=True"):
        classifier().train(frame.iloc[1:], batch_size=32, epochs=2)
    with pytest.raises(lockstep.InputError, match="optimizer"):
        classifier(optimizer="adam").train(frame, batch_size=32, epochs=2)
    for use in ("evaluate", "predict"):
        with pytest.raises(lockstep.InputError, match="estimator.label is 'colour', but was 'kind'"):
            getattr(classifier(label="colour"), use)(frame)
    classifier(label="colour").train(frame, batch_size=32, epochs=2, fresh=True)
    assert lockstep.Predictor.load("run.old-1").classes.tolist() == ["large", "ripe", "small"]


def test_a_resumed_run_with_a_holdout_ends_as_an_unbroken_one(frame):
    options = {"batch_size": 32, "holdout": 0.25, "stratify_by": "kind"}
    classifier("parts").train(frame, epochs=1, **options)
    model = classifier("parts")
    resumed = model.train(frame, epochs=3, **options)
    assert resumed["loss"] == classifier("whole").train(frame, epochs=3, **options)["loss"]
    assert resumed["confusion_matrix"].sum() == 100
    importance = model.evaluate(importance=True)
    assert importance["loss"] == resumed["loss"] and importance["importance/colour"] > 0.1


def test_a_table_may_have_arrays_lists_and_cells_of_other_types():
    draw = np.random.default_rng(1)
    vectors = draw.normal(size=(200, 3))
    data = {
        "vector": vectors,
        "tags": [["a", "b"][: row % 3] for row in range(200)],
        "price": [decimal.Decimal(row) / 4 for row in range(200)],
        "wait": [datetime.timedelta(seconds=row % 40) for row in range(200)],
        "y": vectors @ [1.0, -2, 3],
    }
    model = lockstep.DNNRegressor(
        [], label="y", model_dir="run", optimizer={"type": "adam", "learning_rate": 0.01}
    )
    model.train(data, batch_size=20, epochs=60)
    predictions = model.predict({**data, "unread": [{}] * 200})["predictions"]
    assert np.abs(predictions[:, 0] - data["y"]).mean() < 0.2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "kind": ["a"]}, "'kind' has 1 row, but 'x' has 2"),
        ({"x": [], "kind": []}, "no rows"),
        (pd.DataFrame([[1, 2, "a"]], columns=["x", "x", "kind"]), "two columns are named 'x'"),
        ({"x": [1, {}], "kind": ["a", "b"]}, "row 1: the column 'x' has values of the type dict"),
        ({"x": [1, 2], "kinds": ["a", "b"]}, "kind"),
        (np.array([["a", "b"]]), "give text in a DataFrame"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(lockstep.InputError, match=message):
        classifier().train(data, batch_size=2, epochs=1)


def test_bad_arguments_are_named(frame):
    with pytest.raises(TypeError, match="no argument 'hidden'"):
        classifier(hidden=3)
    with pytest.raises(TypeError, match="no argument 'epoch'"):
        classifier().train(frame, epoch=3)
    with pytest.raises(ValueError, match="^estimator.dropout: "):
        classifier(dropout=2).train(frame, batch_size=8, epochs=1)
    with pytest.raises(TypeError, match=r"csv\(path\)"):
        classifier().train("t.csv", batch_size=8, epochs=1)


def test_a_job_takes_overrides_and_a_dict(frame):
    frame.to_parquet("t.parquet")
    Path("job.yaml").write_text(JOB)
    parquet = {"format": "parquet", "path": Path("t.parquet")}
    job = lockstep.Job("job.yaml", {"data.train": parquet, "data.eval": parquet, "train.epochs": 2})
    assert job.train()["loss"] == job.evaluate()["loss"]
    same = lockstep.Job(
        {
            "model_dir": "of_dict",
            "estimator": {"type": "dnn_classifier", "hidden_units": [16], "label": "kind"},
            "data": {"train": parquet},
            "train": {"batch_size": 32, "epochs": 2},
        }
    )
    same.train()
    np.testing.assert_array_equal(
        same.predictor().predict(frame)["logits"], job.predictor().predict(frame)["logits"]
    )
    assert "hiddenlayer_0" in same.explain()


def test_gans_train_from_memory_and_generate(frame):
    rows = lockstep.TableGAN(model_dir="rows", generator_units=[8], discriminator_units=[8])
    rows.train(frame, batch_size=50, steps=5)
    rows.generate("rows.csv", 20, fixed={"colour": "red"})
    assert pd.read_csv("rows.csv")["colour"].tolist() == ["red"] * 20
    assert "nearest_training_row/held_out" in rows.evaluate(frame[:100])
    assert (
        lockstep.TableGAN(model_dir="rows", generator_units=[8], discriminator_units=[8]).evaluate(frame)[
            "loss"
        ]
        > 0
    )

    small = {"width": 4}
    pictures = lockstep.GAN(model_dir="pictures", conditional=True, generator=small, discriminator=small)
    pictures.train((np.random.default_rng(0).random((16, 8, 8, 1)), np.arange(16) % 2), batch_size=8, steps=2)
    pictures.generate("pictures.npy", 3, classes=[1])
    assert np.load("pictures.npy").shape == (3, 8, 8, 1)
