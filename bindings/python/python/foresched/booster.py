"""The gradient booster, as a scikit-learn estimator. This module needs scikit-learn."""

from collections.abc import Collection
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from . import _native, _tables
from ._types import Progress

_FLOATS = (np.float64, np.float32)


class BoosterRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Gradient boosting on oblivious trees, with native categories and missing values.

    `X` is a matrix or a table. A table's strings and categories need no encoding, its dates and
    durations count as seconds, and at `predict` its columns are found by name. The same input
    and `random_state` give the same bits at any number of threads.

    Parameters
    ----------
    loss : "squared" for the mean, "quantile" for the `quantile`, "asymmetric" for squared error
        in which too low a prediction counts `underestimate_cost` times, or "tweedie" for the mean
        of a target whose variance grows as its mean to the `power`.
    trees : from 1 to 100,000.
    depth : the levels of a tree, from 1 to 8.
    learning_rate : above 0, and at most 1.
    l2 : the penalty on leaf values.
    bins : the most that a feature is cut into, from 2 to 256.
    row_fraction : the share of rows that choose each tree's splits.
    combinations : the most combinations of categorical columns to use.
    smoothing : under the quantile loss, errors below this are squared. A smaller one needs more
        trees. By default it is a hundredth of the target's standard deviation.
    categorical_features : further columns to take as categories: names, places, or a mask.
    patience : with an `eval_set`, how many trees without a gain end the fit.

    Attributes
    ----------
    n_trees_ : how many trees the model kept.
    validation_scores_ : the loss on the `eval_set` after each tree.
    feature_importances_ : each column's share of what the splits gained.
    """

    def __init__(
        self,
        *,
        loss: Literal["squared", "quantile", "asymmetric", "tweedie"] = "squared",
        trees: int = 300,
        depth: int = 6,
        learning_rate: float = 0.1,
        l2: float = 3.0,
        bins: int = 256,
        row_fraction: float = 0.8,
        combinations: int = 16,
        quantile: float = 0.5,
        smoothing: float | None = None,
        underestimate_cost: float = 2.0,
        power: float = 1.5,
        categorical_features: Collection[str | int] | None = None,
        patience: int = 20,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.loss = loss
        self.trees = trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.l2 = l2
        self.bins = bins
        self.row_fraction = row_fraction
        self.combinations = combinations
        self.quantile = quantile
        self.smoothing = smoothing
        self.underestimate_cost = underestimate_cost
        self.power = power
        self.categorical_features = categorical_features
        self.patience = patience
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: tuple[Any, Any] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fits the trees. With an `eval_set` of (X, y), it keeps those up to the best on that."""
        if y is None:
            raise ValueError("BoosterRegressor requires y to be passed, but the target y is None")
        if not _tables.is_table(X):
            X = _matrix(X, keeps_objects=self.categorical_features is not None)
        layout = _Layout(X, self.categorical_features)
        targets, options = _vector(y, "y"), self.get_params() | {"progress": progress}
        if self.smoothing is None:
            options["smoothing"] = _spread(targets) / 100 if self.loss == "quantile" else 1.0
        if not isinstance(self.random_state, int | np.integer):
            options["random_state"] = check_random_state(self.random_state).randint(2**31 - 1)
        if sample_weight is not None:
            options["sample_weight"] = weights = _vector(sample_weight, "sample_weight")
            if len(weights) and not weights.any():
                raise ValueError("sample_weight: every weight is zero")
        if eval_set is not None:
            options["eval_set"] = (layout.features(eval_set[0]), _vector(eval_set[1], "y"))
        trees, scores = _native.Trees.fit(layout.features(X), targets, options)

        self._trees, self._layout = trees, layout
        self.n_features_in_ = len(layout.names)
        self.n_trees_ = trees.tree_count()
        self.validation_scores_ = np.array(scores)
        gain_of = dict(trees.gains())
        gains = np.array([gain_of[name] for name in layout.names])
        self.feature_importances_ = gains / (gains.sum() or 1.0)
        self.__dict__.pop("feature_names_in_", None)
        if _tables.is_table(X):
            self.feature_names_in_ = np.array(layout.names, object)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """A prediction for each row."""
        return self._fitted().predict(self._layout.features(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². Durations in `y` count as seconds, as they do in `fit` and `predict`."""
        return float(super().score(X, _vector(y, "y"), sample_weight))

    def to_json(self) -> str:
        """The fitted trees, as the Rust type `BoostedTrees` loads them with serde_json."""
        return self._fitted().to_json()

    def _fitted(self) -> _native.Trees:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._trees

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trees")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _Layout:
    """The columns that a model was fitted on, and how each is read."""

    def __init__(self, X: Any, categorical: Collection[str | int] | None) -> None:
        self.is_named = _tables.is_table(X)
        self.kinds: dict[str, _tables.Kind]
        if self.is_named:
            reader = _tables.Reader(X)
            self.kinds = {name: reader.natural_kind(name) for name in reader.names}
        else:
            self.kinds = {f"x{place}": "instant" for place in range(X.shape[1])}
        self.names = list(self.kinds)
        if not self.names:
            raise ValueError("the table has no columns")
        for column in () if categorical is None else _listed(categorical, self.names):
            is_place = not isinstance(column, str) and 0 <= column < len(self.names)
            name = self.names[int(column)] if is_place else column
            if not isinstance(name, str) or name not in self.kinds:
                raise ValueError(f"categorical_features: there is no column {column!r}")
            self.kinds[name] = "text"
        self.has_categories = "text" in self.kinds.values()

    def features(self, X: Any) -> Any:
        if self.is_named and _tables.is_table(X):
            return _tables.Reader(X).read_all(self.kinds, {})
        matrix = _matrix(X, keeps_objects=self.has_categories)
        if matrix.shape[1] != len(self.names):
            raise ValueError(
                f"X has {matrix.shape[1]} features, but BoosterRegressor is expecting "
                f"{len(self.names)} features as input"
            )
        if not self.has_categories:
            return matrix, self.names
        return _tables.Reader(dict(zip(self.names, matrix.T, strict=True))).read_all(self.kinds, {})


def _listed(categorical: Collection[str | int], names: list[str]) -> list[str | int]:
    """The names or places of the columns, also if they were given as a mask."""
    listed: list[str | int] = [categorical] if isinstance(categorical, str) else list(categorical)
    if not any(isinstance(column, bool | np.bool_) for column in listed):
        return listed
    if len(listed) != len(names):
        found = len(listed)
        raise ValueError(f"categorical_features: expected a mask of {len(names)}, found {found}")
    return [name for name, is_chosen in zip(names, listed, strict=True) if is_chosen]


def _matrix(X: Any, *, keeps_objects: bool = False) -> NDArray[Any]:
    # scikit-learn's own check takes far longer than a prediction for one row.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS and X.flags.aligned:
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = _tables.unmasked(X)
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        # scikit-learn would count in the array's own unit.
        X = _tables.numbers(X.ravel(), "X", "instant").reshape(X.shape)
    elif keeps_objects and isinstance(X, list | tuple):
        # NumPy would turn the numbers beside a string into strings.
        X = np.array(X, object)
    dtype = None if keeps_objects else _FLOATS
    matrix: NDArray[Any] = check_array(X, dtype=dtype, ensure_all_finite=False)
    return np.require(matrix, requirements=["A"])


def _spread(targets: NDArray[np.float64]) -> float:
    """Always above 0. Targets that are not finite are left for the fit to refuse by their rows."""
    finite = targets[np.isfinite(targets)]
    return max(float(finite.std()), 1e-6) if len(finite) else 1.0


def _vector(values: Any, name: str) -> NDArray[np.float64]:
    if not isinstance(values, list | tuple) and not hasattr(values, "shape"):
        values = np.asarray(values)
    if np.ndim(values) != 1:
        values = column_or_1d(values, warn=name == "y")
    if getattr(getattr(values, "dtype", None), "kind", None) == "c":
        raise ValueError("Complex data not supported")
    return _tables.numbers(values, name, "duration")
