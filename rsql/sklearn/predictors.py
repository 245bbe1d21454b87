"""Predictors: a list of rules for classes, and scorecards for classes and for a number."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_array

import rsql
from rsql.commands.learning import Induction, learn_points
from rsql.commands.predict import Predictions
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.text import numbered
from rsql.rules.models.model import Model, ScorecardModel
from rsql.rules.models.prediction import apply_model
from rsql.sklearn.base import ROW, Estimator, set_aside


@dataclass(frozen=True, kw_only=True, repr=False)
class _Outputs(Predictions):
    """Each row's number and prediction, and then the probability of each of the model's classes."""

    def select_rows(self, table: Prepared) -> Select:
        applied = apply_model(self.model, table.rows, self.empty, names_rule=False)
        probabilities = numbered("p", map(applied.probability, self.model.classes)) if self.model.classes else {}
        row = table.rows.raw(table.rows.source.column(ROW))
        return Select.of({}, {ROW: row, **applied.predictions(), **probabilities}, applied.origin)


class _Predictor(Estimator):
    model_: Model

    def _outputs(self, X: Any) -> pa.Table:
        with rsql.table(self._features(self._columns(X), self.model_.columns)) as table:
            return _Outputs(**vars(table.predict(self.model_))).to_arrow().sort_by(ROW)


class _Classifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        predicted = self._places(self._outputs(X))
        return self.classes_[predicted]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        outputs = self._outputs(X)
        columns = dict(zip(self.model_.classes, outputs.columns[2:], strict=True))
        probabilities = np.column_stack([columns[str(label)].to_numpy() for label in self.classes_]).astype(float)
        # scikit-learn takes the first of equal probabilities for the prediction, so the predicted class wins a tie.
        chosen = np.arange(len(outputs)), self._places(outputs)
        own = probabilities[chosen]
        is_tied = (probabilities == own[:, None]).sum(axis=1) > 1
        probabilities[chosen] = np.where(is_tied, np.nextafter(own, 1), own)
        return probabilities

    def _places(self, outputs: pa.Table) -> list[int]:
        places = {str(label): at for at, label in enumerate(self.classes_)}
        return [places[label] for label in outputs["prediction"].to_pylist()]


class RuleClassifier(_Classifier):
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
        max_rules: int | None = None,
        binning: str = "auto",
        bins: int | None = None,
        as_is: bool = False,
        seed: int = 0,
    ) -> None:
        self.method, self.possible, self.shorten = method, possible, shorten
        self.min_support, self.min_confidence, self.max_length = min_support, min_confidence, max_length
        self.max_rules = max_rules
        self.binning, self.bins, self.as_is, self.seed = binning, bins, as_is, seed

    def fit(self, X: Any, y: Any) -> Self:
        features, target = self._learn_features(X), self._target(y)
        with self._open(features, target) as table:
            self.model_ = table.rules(**self._options(table, features)).model
        self.classes_, self.rules_ = np.unique(target), self.model_.rules
        return self


class _ScorecardEstimator(_Predictor):
    model_: ScorecardModel

    def __init__(
        self, *, max_rules: int | None = None, max_length: int | None = None, min_support: int = 1, seed: int = 0
    ) -> None:
        self.max_rules, self.max_length, self.min_support, self.seed = max_rules, max_length, min_support, seed

    def _learn(self, features: pa.Table, target: NDArray[Any], *, is_numeric: bool, wanted: str | None = None) -> None:
        """Not by `Table.rules`, which tells a number from a class by its values. Here the estimator says which."""
        how = Induction(
            method="scorecard", max_rules=self.max_rules, max_length=self.max_length, min_support=self.min_support
        )
        with self._open(features, target) as table:
            with table._learning_job({"seed": self.seed}, how) as job:
                aside = set_aside(job.prepared.roles, features)
            with table._learning_job({"seed": self.seed, "bin": aside}, how) as job:
                self.model_, _ = learn_points(replace(job.prepared, is_numeric=is_numeric), job.options, how, wanted)
        self.rules_ = self.model_.rules


class ScorecardClassifier(_Classifier, _ScorecardEstimator):
    """Adds the points of each of `rules_` that matches to `base_`. The parameters are those of `Table.rules`.

    With two classes the sum is the log-odds of the second. With more, `base_` has a number for each of `classes_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        features, target = self._learn_features(X), self._target(y)
        classes = np.unique(target)
        if len(classes) < 2:
            raise ValueError("a scorecard needs two classes or more, but y has only one class")
        labels = [str(label) for label in classes]
        self._learn(features, target, is_numeric=False, wanted=labels[1] if len(labels) == 2 else None)
        self.classes_, base = classes, self.model_.base
        self.base_ = base[labels[1]] if len(labels) == 2 else np.array([base[label] for label in labels])
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """With two classes, the sum of the points. With more, each class's log-probability."""
        logs = np.log(self.predict_proba(X))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs


class ScorecardRegressor(RegressorMixin, _ScorecardEstimator):  # type: ignore[misc]
    """Predicts `base_` plus the points of each of `rules_` that matches. The parameters are those of `Table.rules`."""

    def fit(self, X: Any, y: Any) -> Self:
        self._learn(self._learn_features(X), self._target(y), is_numeric=True)
        self.base_ = self.model_.base[None]
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return np.array(self._outputs(X)["prediction"], float)

    def _checked(self, target: NDArray[Any]) -> NDArray[Any]:
        numbers: NDArray[Any] = check_array(target, dtype=float, ensure_2d=False, input_name="y")
        return numbers

    def _outcome(self, target: NDArray[Any]) -> pa.Array:
        return pa.array(target)
