"""Transformers: a reduct selector and a discretizer."""

import warnings
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

import rsql
from rsql.sklearn.base import ROW, Estimator
from rsql.sklearn.features import is_frame, stacked


class ReductSelector(SelectorMixin, Estimator):  # type: ignore[misc]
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


class Discretizer(OneToOneFeatureMixin, TransformerMixin, Estimator):  # type: ignore[misc]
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
            with rsql.table(features, ignore=ROW) as table:
                binned = table.discretize(cuts=cuts, labels=numbers, as_is=True).to_arrow().sort_by(ROW)
            outputs |= {name: binned[name].cast(pa.float64()) for name in cuts}
        return stacked(list(outputs.values()), len(features))
