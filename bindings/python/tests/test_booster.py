"""The booster among scikit-learn's tools."""

import pickle
from typing import Any

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from foresched.booster import BoosterRegressor

RANDOM = np.random.default_rng(0)
X = pandas.DataFrame(
    {
        "size": RANDOM.random(1500),
        "user": RANDOM.choice(["ada", "bob", "cy"], 1500),
        "noise": np.where(RANDOM.random(1500) < 0.1, np.nan, RANDOM.random(1500)),
    }
)
Y = (10 * X["size"] + X["user"].map({"ada": 1, "bob": 30, "cy": 9})).to_numpy() + RANDOM.random(
    1500
)


def expected_failures(estimator: object) -> dict[str, str]:
    reason = "bins and row samples count rows and not weights, so a weight of 2 is not two rows"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([BoosterRegressor(trees=40)], expected_failed_checks=expected_failures)  # type: ignore[untyped-decorator]
def test_scikit_learns_own_checks(estimator: Any, check: Any) -> None:
    check(estimator)


def test_it_works_in_searches_and_pipelines() -> None:
    search = GridSearchCV(BoosterRegressor(), {"trees": [2, 60]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"trees": 60} and search.best_score_ > 0.99
    inner = TransformedTargetRegressor(BoosterRegressor(trees=60), func=np.log, inverse_func=np.exp)
    pipeline = make_pipeline(SimpleImputer(), inner)
    assert cross_val_score(pipeline, X[["size", "noise"]], 1 + X["size"], cv=2).min() > 0.99


def test_every_kind_of_table_gives_the_same_bits() -> None:
    model = BoosterRegressor(trees=20).fit(X, Y)
    expected = model.predict(X)
    for table in (polars.from_pandas(X), pyarrow.table(X), X.astype({"user": "category"})):
        assert (BoosterRegressor(trees=20).fit(table, Y).predict(table) == expected).all()
    assert (model.predict(X[["noise", "user", "size"]]) == expected).all()
    assert (model.predict(X.to_numpy()) == expected).all()
    assert (pickle.loads(pickle.dumps(model)).predict(X) == expected).all()
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "user"


def test_every_layout_of_a_matrix_gives_the_same_bits() -> None:
    numbers = X[["size", "noise"]]
    expected = BoosterRegressor(trees=20).fit(numbers, Y).predict(numbers)
    matrix = np.ascontiguousarray(numbers)
    model = BoosterRegressor(trees=20).fit(matrix, Y)
    for form in (matrix, np.asfortranarray(matrix), matrix.astype("f4"), matrix.tolist()):
        assert (model.predict(form) == expected).all()
    assert (model.predict(matrix[::-2]) == expected[::-2]).all()


def test_numbers_can_be_taken_as_categories() -> None:
    codes = RANDOM.integers(200, size=(4000, 1))
    target = RANDOM.random(200)[codes[:, 0]]
    plain, declared = (
        BoosterRegressor(trees=30, depth=3, categorical_features=listed).fit(codes, target)
        for listed in (None, [0])
    )
    assert declared.score(codes, target) > 0.9 > plain.score(codes, target)


def test_categories_pass_through_a_pipelines_matrix() -> None:
    columns = make_column_transformer((SimpleImputer(), ["size"]), ("passthrough", ["user"]))
    model = BoosterRegressor(trees=20, categorical_features=[1])
    expected = model.fit(X[["size", "user"]].set_axis(["x0", "x1"], axis=1), Y).predict(
        X[["size", "user"]].to_numpy()
    )
    assert (make_pipeline(columns, model).fit(X, Y).predict(X) == expected).all()
    assert (model.predict(X[["size", "user"]].to_numpy().tolist()) == expected).all()


def test_large_codes_stay_apart() -> None:
    target = np.arange(300) % 3
    codes = (2**60 + target).reshape(-1, 1)
    model = BoosterRegressor(trees=60, categorical_features=[0])
    assert model.fit(codes, target).score(codes, target) > 0.99


def test_categories_can_be_given_as_a_mask() -> None:
    def fitted(categorical: Any) -> str:
        return BoosterRegressor(trees=3, categorical_features=categorical).fit(X, Y).to_json()

    assert fitted([False, True, False]) == fitted(np.array([False, True, False])) == fitted(None)
    assert fitted([]) == fitted(None) != fitted([True, True, False]) == fitted(["size"])
    with pytest.raises(ValueError, match="a mask of 3, found 2"):
        fitted([False, True])


def test_a_matrix_that_has_nothing_categorical_is_read_as_numbers() -> None:
    matrix = np.arange(100).reshape(-1, 1)
    plain, declared = (
        BoosterRegressor(trees=3, categorical_features=listed).fit(matrix, matrix[:, 0])
        for listed in (None, [False])
    )
    assert (plain.predict(matrix) == declared.predict(matrix)).all()


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_times_count_as_seconds_wherever_they_are(unit: str) -> None:
    days = np.arange("2024-01-01", "2025-01-01", dtype="M8[D]").astype(f"M8[{unit}]")
    table, lengths = {"day": days}, days - days[0]
    model = BoosterRegressor(trees=60).fit(table, lengths)
    assert (model.predict(days.reshape(-1, 1)) == model.predict(table)).all()
    assert model.score(table, lengths) > 0.99


def test_masked_cells_are_missing() -> None:
    matrix = X[["size"]].to_numpy()
    model = BoosterRegressor(trees=20).fit(matrix, Y)
    expected = model.predict(np.where(matrix > 0.5, np.nan, matrix))
    assert (model.predict(np.ma.masked_greater(matrix, 0.5)) == expected).all()


def test_losses_weights_and_early_stopping() -> None:
    for unit in (1, 3600):
        high = BoosterRegressor(loss="quantile", quantile=0.9).fit(X[["user"]], Y * unit)
        assert (high.predict(X) >= Y * unit).mean() == pytest.approx(0.9, abs=0.02)
    flat, target = np.zeros((100, 1)), np.arange(100) % 2
    weighted = BoosterRegressor().fit(flat, target, sample_weight=1 + 2 * target)
    assert weighted.predict(flat)[0] == pytest.approx(0.75, abs=0.01)
    stopped = BoosterRegressor(trees=5000, patience=5)
    stopped.fit(X[:1000], Y[:1000], eval_set=(X[1000:], Y[1000:]))
    assert stopped.n_trees_ == stopped.validation_scores_.argmin() + 1 < 5000


def test_bad_input() -> None:
    with pytest.raises(NotFittedError):
        BoosterRegressor().predict(X)
    with pytest.raises(ValueError, match="depth"):
        BoosterRegressor(depth=99).fit(X, Y)
    with pytest.raises(ValueError, match="row 7"):
        BoosterRegressor().fit(X, np.where(np.arange(1500) == 7, np.nan, Y))
    model = BoosterRegressor(trees=1).fit(X, Y)
    with pytest.raises(ValueError, match="no column 'user'"):
        model.predict(X.drop(columns="user"))
    with pytest.raises(TypeError, match="column 'size', row 0"):
        model.predict(X.assign(size="large"))
