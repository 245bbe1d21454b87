"""rsql in scikit-learn's pipelines."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("rsql.sklearn needs scikit-learn: pip install '.[sklearn]' in a clone of rsql") from error

from rsql.sklearn.predictors import RuleClassifier, ScorecardClassifier, ScorecardRegressor
from rsql.sklearn.transformers import Discretizer, ReductSelector

__all__ = ["Discretizer", "ReductSelector", "RuleClassifier", "ScorecardClassifier", "ScorecardRegressor"]
