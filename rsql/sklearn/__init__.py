"""rsql in scikit-learn's pipelines."""

from rsql.sklearn.estimators import Discretizer, ReductSelector, RuleClassifier

__all__ = ["Discretizer", "ReductSelector", "RuleClassifier"]
