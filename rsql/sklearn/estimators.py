"""scikit-learn estimators: a reduct selector, a discretizer and a rule classifier."""

import warnings
from collections.abc import Container
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import rsql
from rsql.prepare.roles import NOT_CHOSEN
from rsql.sklearn.features import Cells, columns_of, is_categorical, is_frame, is_ordered, stacked, typed
from rsql.sources.names import distinct_names

try:
    from sklearn import get_config
    from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("rsql.sklearn needs scikit-learn: pip install '.[sklearn]' in a clone of rsql") from error

_DECISION, _ROW = "rsql decision", "rsql row"


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _names(self) -> list[str]:
        given = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        return distinct_names(list(given))[0]

    def _columns(self, X: Any, fitting: bool = False) -> list[Cells]:
        if not fitting:
            check_is_fitted(self)
        # scikit-learn would make one array of X, and so give all of its columns one type.
        listed, frame = isinstance(X, list | tuple), is_frame(X) and 0 not in X.shape
        kind = object if listed else None
        checked = validate_data(self, X, reset=fitting, skip_check_array=frame, dtype=kind, ensure_all_finite=False)
        return columns_of(X if listed else checked)

    def _learn_features(self, X: Any) -> pa.Table:
        columns = self._columns(X, fitting=True)
        features = pa.table([typed(cells) for cells in columns], self._names())
        self._types = features.schema.types
        self._ordered = [
            field.name
            for field, cells in zip(features.schema, columns, strict=True)
            if is_ordered(field.type) and not is_categorical(cells)
        ]
        return features

    def _features(self, columns: list[Cells], wanted: Container[str]) -> pa.Table:
        """The wanted columns in the types that they were fitted in. SQL promises no row order, so rows carry theirs."""
        listed = zip(self._names(), columns, self._types, strict=True)
        features = {name: typed(cells, kind) for name, cells, kind in listed if name in wanted}
        return pa.table({**features, _ROW: np.arange(len(columns[0]))})

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target: NDArray[Any] = column_or_1d(y, warn=True)
        check_classification_targets(target)
        return target

    def _open(self, features: pa.Table, target: NDArray[Any] | None) -> rsql.Table:
        """Whatever has no order is a category, however many values it has."""
        if target is not None:
            check_consistent_length(range(len(features)), target)
            features = features.append_column(_DECISION, pa.array([str(label) for label in target]))
        ordered = set(self._ordered)
        categories = [name for name in features.column_names if name not in ordered]
        return rsql.table(features, None if target is None else _DECISION, category=categories)

    def _options(self, table: rsql.Table, features: pa.Table) -> dict[str, Any]:
        """The parameters, with bins for the ordered features that a table would set aside as identifiers."""
        options = dict(self.get_params())
        if self._ordered and not options["as_is"]:
            roles = table.measure([], **{name: options[name] for name in ("binning", "bins")}).columns
            aside = [role.name for role in roles if role.role == "ignored" and role.reason != NOT_CHOSEN]
            options["bin"] = [name for name in aside if len(features[name].drop_null().unique()) > 1]
        return options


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
        features = self._learn_features(X)
        with self._open(features, self._target(y)) as table:
            self.attributes_ = list(table.reduct(**self._options(table, features)).attributes)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, with every value as it was."""
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if not (is_frame(X) or isinstance(X, list | tuple)):
            return super().transform(X)
        columns, kept = self._columns(X), self.get_support(indices=True).tolist()
        if not kept:
            warnings.warn("No features were selected: none says anything about y", UserWarning, stacklevel=2)
        if type(X).__module__.partition(".")[0] == output:
            return X.iloc[:, kept] if output == "pandas" else X[:, kept]
        return stacked([columns[at] for at in kept], len(X))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(self._names(), self.attributes_)


class Discretizer(OneToOneFeatureMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Replaces numbers, dates, times and durations by their bin's number, from 0, by the cuts in `cuts_`.

    Missing values become NaN, and other columns pass through. Without `y`, "auto" is equal frequency.
    """

    def __init__(self, method: str = "auto", *, bins: int | None = None) -> None:
        self.method, self.bins = method, bins

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.method in ("mdl", "chimerge", "global")
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        features = self._learn_features(X)
        unsupervised = self.method in ("width", "frequency", "kmeans") or (self.method == "auto" and y is None)
        with self._open(features, None if unsupervised else self._target(y)) as table:
            self.cuts_ = dict(table.discretize(self._ordered, **self.get_params()).cuts) if self._ordered else {}
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        columns = self._columns(X)
        features = self._features(columns, self.cuts_)
        outputs = dict(zip(self._names(), columns, strict=True))
        outputs |= {name: pa.nulls(len(features), pa.float64()) for name in self.cuts_}
        if cuts := {name: cuts for name, cuts in self.cuts_.items() if features[name].null_count < len(features)}:
            numbers = {name: range(len(listed) + 1) for name, listed in cuts.items()}
            with rsql.table(features, ignore=_ROW) as table:
                binned = table.discretize(cuts=cuts, labels=numbers, as_is=True).to_arrow().sort_by(_ROW)
            outputs |= {name: binned[name].cast(pa.float64()) for name in cuts}
        return stacked(list(outputs.values()), len(features))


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
        features, target = self._learn_features(X), self._target(y)
        with self._open(features, target) as table:
            self.model_ = table.rules(**self._options(table, features)).model
        self.classes_, self.rules_ = np.unique(target), self.model_.rules
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        with rsql.table(self._features(self._columns(X), self.model_.columns)) as table:
            predicted = table.predict(self.model_).to_arrow().sort_by(_ROW)["prediction"]
        places = {str(label): at for at, label in enumerate(self.classes_)}
        return self.classes_[[places[label] for label in predicted.to_pylist()]]
