import numpy as np
import pandas as pd
import pytest
from lockstep.sklearn import DNNClassifier, DNNRegressor
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

# docs/python.md lists these.
INAPPLICABLE = {"check_sample_weight_equivalence_on_dense_data": "repeated rows make other batches"}


@parametrize_with_checks(
    [DNNClassifier([16], epochs=10, learning_rate=0.01), DNNRegressor([16], epochs=10, learning_rate=0.01)],
    expected_failed_checks=lambda _: INAPPLICABLE,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_cross_validation_matches_the_usual_scores():
    assert cross_val_score(DNNClassifier(), *load_wine(return_X_y=True), cv=3).mean() > 0.93
    x, y = load_diabetes(return_X_y=True)
    assert (
        cross_val_score(DNNRegressor([8]), x, y, cv=3).mean()
        > cross_val_score(LinearRegression(), x, y, cv=3).mean() - 0.08
    )


@pytest.mark.parametrize("processes", [None, 2])
def test_a_search_on_a_frame_with_text_finds_the_rate_that_learns(frame, processes):
    search = GridSearchCV(
        DNNClassifier([8], epochs=10), {"learning_rate": [1e-7, 0.01]}, cv=2, n_jobs=processes
    )
    search.fit(frame.drop(columns="kind"), frame["kind"])
    assert search.best_params_ == {"learning_rate": 0.01} and search.best_score_ > 0.85
    assert np.mean(search.predict(frame.drop(columns="kind")) == frame["kind"]) > 0.9


def test_a_feature_that_counts_the_rows_is_learned_from():
    x = np.c_[np.arange(200), np.arange(200) % 7]
    assert DNNRegressor().fit(x, 2.0 * x[:, 0]).score(x, 2.0 * x[:, 0]) > 0.99


def test_dummy_columns_are_numbers(frame):
    x, y = pd.get_dummies(frame[["colour"]]), frame["colour"]
    assert (
        DNNClassifier(epochs=3).fit(x, y).score(x, y)
        == DNNClassifier(epochs=3).fit(x.values, y).score(x.values, y)
        == 1
    )


def test_class_weights_go_by_label():
    x, y = np.random.default_rng(0).random((90, 1)), np.arange(90) % 3 + 1
    model = DNNClassifier([], estimator_options={"class_weights": {2: 100}}, learning_rate=0.1).fit(x, y)
    assert set(model.predict(x)) == {2}


def test_a_counter_beside_text_is_never_left_out_unasked():
    x = pd.DataFrame({"row": np.arange(200), "kind": ["a", "b"] * 100, "same": 1})
    with pytest.raises(ValueError, match=r"\['row'\] would be left out"):
        DNNRegressor(epochs=1).fit(x, 2.0 * x["row"])
    y = x["kind"] == "a"
    assert DNNRegressor(estimator_options={"exclude": "row"}).fit(x, y).score(x, y) > 0.9


def test_a_label_of_weight_zero_has_no_effect():
    x = np.random.default_rng(0).normal(size=(60, 2))
    weights = np.arange(60) >= 5

    def predictions(placeholder):
        return DNNRegressor([8], epochs=3).fit(x, np.where(weights, x[:, 0], placeholder), weights).predict(x)

    np.testing.assert_array_equal(predictions(-9999), predictions(0))


@pytest.mark.parametrize("fitted", [bool, "boolean", object, "category"])
def test_truth_values_mean_the_same_in_every_type(fitted):
    flags = [True, False] * 30 + [True if fitted is bool else None]
    x = pd.DataFrame({"flag": pd.Series(flags, dtype=fitted)})
    model = DNNRegressor([8], learning_rate=0.03).fit(x, [3.0 * bool(flag) for flag in flags])
    for given in bool, "boolean", object, "category":
        both = pd.DataFrame({"flag": pd.Series([True, False], dtype=given)})
        np.testing.assert_allclose(model.predict(both), [3, 0], atol=0.2)


def test_an_empty_column_of_objects_is_left_out():
    x = pd.DataFrame({"size": np.random.default_rng(0).normal(size=60), "note": [None] * 60})
    np.testing.assert_array_equal(
        DNNRegressor([8], epochs=3).fit(x, x["size"]).model_.predictor.inputs, ["size"]
    )
