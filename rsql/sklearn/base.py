"""What the estimators share: scikit-learn's input as a table in which every feature is used."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

import rsql
from rsql.prepare.roles import NOT_CHOSEN, Role
from rsql.sklearn.features import Cells, columns_of, is_categorical, is_frame, is_ordered, typed
from rsql.sources.names import distinct_names

DECISION, ROW = "rsql decision", "rsql row"


class Estimator(BaseEstimator):  # type: ignore[misc]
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
        return pa.table({**features, ROW: np.arange(len(columns[0]))})

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return self._checked(column_or_1d(y, warn=True))

    def _checked(self, target: NDArray[Any]) -> NDArray[Any]:
        check_classification_targets(target)
        return target

    def _outcome(self, target: NDArray[Any]) -> pa.Array:
        return pa.array([str(label) for label in target])

    def _open(self, features: pa.Table, target: NDArray[Any] | None) -> rsql.Table:
        """Whatever has no order is a category, however many values it has."""
        if target is not None:
            check_consistent_length(range(len(features)), target)
            features = features.append_column(DECISION, self._outcome(target))
        ordered = set(self._ordered)
        categories = [name for name in features.column_names if name not in ordered]
        return rsql.table(features, None if target is None else DECISION, category=categories)

    def _options(self, table: rsql.Table, features: pa.Table) -> dict[str, Any]:
        """The parameters, with bins for the ordered features that a table would set aside as identifiers."""
        options = dict(self.get_params())
        if self._ordered and not options["as_is"]:
            roles = table.measure([], **{name: options[name] for name in ("binning", "bins")}).columns
            options["bin"] = set_aside(roles, features)
        return options


def set_aside(roles: Iterable[Role], features: pa.Table) -> list[str]:
    """The features that vary, but that a table would not use unless it were told to bin them."""
    aside = [role.name for role in roles if role.role == "ignored" and role.reason != NOT_CHOSEN]
    return [name for name in aside if len(features[name].drop_null().unique()) > 1]
