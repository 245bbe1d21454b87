"""scikit-learn estimators: a reduct selector, a discretizer and a rule classifier."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import rsql

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("rsql.sklearn needs scikit-learn: pip install 'roughsql[sklearn]'") from error

__all__ = ["Discretizer", "ReductSelector", "RuleClassifier"]

_DECISION, _ROW = "rsql decision", "rsql row"


def _arrow(column: Any) -> pa.Array:
    """NaN is missing, and a column of mixed objects is taken as text."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if item is None or item != item else str(item) for item in column], pa.string())


def _is_ordered(kind: pa.DataType) -> bool:
    tests = ("is_integer", "is_floating", "is_decimal", "is_date", "is_timestamp")
    return any(getattr(pa.types, test)(kind) for test in tests)


def _numbered(features: pa.Table) -> pa.Table:
    """SQL promises no row order, so the rows carry their own."""
    return features.append_column(_ROW, pa.array(np.arange(len(features))))


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)]))

    def _features(self, X: Any, fitting: bool = False) -> pa.Table:
        if not fitting:
            check_is_fitted(self)
        # One array would lose a frame's column types.
        frame = hasattr(X, "iloc") and X.ndim == 2 and X.size > 0
        X = validate_data(self, X, reset=fitting, skip_check_array=frame, dtype=None, ensure_all_finite=False)
        cells = X.iloc if frame else X
        return pa.table([_arrow(cells[:, at]) for at in range(X.shape[1])], self._names())

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target: NDArray[Any] = column_or_1d(y, warn=True)
        check_classification_targets(target)
        return target

    def _open(self, features: pa.Table, target: NDArray[Any]) -> rsql.Table:
        check_consistent_length(range(len(features)), target)
        decisions = pa.array([str(label) for label in target])
        return rsql.table(features.append_column(_DECISION, decisions), _DECISION)


class ReductSelector(SelectorMixin, _Estimator):  # type: ignore[misc]
    """Keeps the columns of a reduct, named in `attributes_`. The parameters are those of `Table.reduct`."""

    def __init__(
        self,
        method: str = "auto",
        *,
        measure: str = "dependency",
        epsilon: float = 0,
        binning: str = "auto",
        bins: int | None = None,
        as_is: bool = False,
        seed: int = 0,
    ) -> None:
        self.method, self.measure, self.epsilon = method, measure, epsilon
        self.binning, self.bins, self.as_is, self.seed = binning, bins, as_is, seed

    def fit(self, X: Any, y: Any) -> Self:
        with self._open(self._features(X, fitting=True), self._target(y)) as table:
            self.attributes_ = list(table.reduct(**self.get_params()).attributes)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(self._names(), self.attributes_)


class Discretizer(OneToOneFeatureMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Replaces numbers and dates by their bin's number, from 0, by the cuts in `cuts_`.

    Missing values become NaN, and other columns pass through. Without `y`, "auto" is equal frequency.
    """

    def __init__(self, method: str = "auto", *, bins: int | None = None) -> None:
        self.method, self.bins = method, bins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.method in ("mdl", "chimerge", "global")
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        features = self._features(X, fitting=True)
        ordered = [field.name for field in features.schema if _is_ordered(field.type)]
        unsupervised = self.method in ("width", "frequency", "kmeans") or (self.method == "auto" and y is None)
        with rsql.table(features) if unsupervised else self._open(features, self._target(y)) as table:
            self.cuts_ = dict(table.discretize(ordered, **self.get_params()).cuts) if ordered else {}
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        features = self._features(X)
        columns = dict(zip(features.column_names, features.columns, strict=True))
        cuts = {name: cuts for name, cuts in self.cuts_.items() if columns[name].null_count < len(features)}
        columns |= {name: pa.nulls(len(features), pa.float64()) for name in self.cuts_}
        if cuts:
            numbers = {name: range(len(listed) + 1) for name, listed in cuts.items()}
            with rsql.table(_numbered(features.select(list(cuts))), ignore=_ROW) as table:
                binned = table.discretize(cuts=cuts, labels=numbers, as_is=True).to_arrow().sort_by(_ROW)
            columns |= {name: binned[name].cast(pa.float64()) for name in cuts}
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns.values()])


class RuleClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Predicts by the first of `rules_` that matches. The parameters are those of `Table.rules`."""

    def __init__(
        self,
        method: str = "auto",
        *,
        possible: bool = False,
        shorten: bool = False,
        min_support: int = 1,
        min_confidence: float = 0,
        max_length: int | None = None,
        binning: str = "auto",
        bins: int | None = None,
        as_is: bool = False,
        seed: int = 0,
    ) -> None:
        self.method, self.possible, self.shorten = method, possible, shorten
        self.min_support, self.min_confidence, self.max_length = min_support, min_confidence, max_length
        self.binning, self.bins, self.as_is, self.seed = binning, bins, as_is, seed

    def fit(self, X: Any, y: Any) -> Self:
        features, target = self._features(X, fitting=True), self._target(y)
        with self._open(features, target) as table:
            self.model_ = table.rules(**self.get_params()).model
        self.classes_, self.rules_ = np.unique(target), self.model_.rules
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        with rsql.table(_numbered(self._features(X))) as table:
            predicted = table.predict(self.model_).to_arrow().sort_by(_ROW)["prediction"]
        places = {str(label): at for at, label in enumerate(self.classes_)}
        return self.classes_[[places[label] for label in predicted.to_pylist()]]
