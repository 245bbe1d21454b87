"""The scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rsql.sklearn import Discretizer, ReductSelector, RuleClassifier


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([ReductSelector(), Discretizer(), RuleClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def customers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "prediction": random.choice(["x", "y"], 300),
            "plan": random.choice(["basic", "pro", None], 300),
            "spend": random.integers(0, 50, 300) + 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D"),
        },
        index=random.permutation(300),
    )
    return frame, np.where((frame.plan == "pro") & (frame.spend > 20), "stays", "leaves")


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_pickled_pipeline_predicts_a_frame_in_its_row_order(customers, output):
    frame, outcome = customers
    pipeline = make_pipeline(Discretizer(), ReductSelector(), RuleClassifier("lem2"))
    restored = pickle.loads(pickle.dumps(pipeline.set_output(transform=output).fit(frame, outcome)))
    assert list(restored[:-1].get_feature_names_out()) == ["plan", "spend"]
    assert list(restored.predict(frame[::-1])) == list(outcome[::-1])


def test_rules_use_the_frames_names_and_generalise(customers):
    frame, outcome = customers
    rules = RuleClassifier().fit(frame, outcome).rules_
    assert {"plan", "spend"} <= {condition.attribute for rule in rules for condition in rule.conditions}
    assert cross_val_score(RuleClassifier(), frame, outcome, cv=2).mean() > 0.9


def test_the_discretizer_numbers_bins_and_keeps_gaps():
    fitted = Discretizer("width", bins=2).fit([[0.0], [10.0]])
    assert fitted.cuts_ == {"x0": (5.0,)}
    np.testing.assert_equal(fitted.transform([[5.0], [np.nan], [-np.inf]]), [[1], [np.nan], [0]])
    np.testing.assert_equal(fitted.transform([[None]]), [[np.nan]])


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import rsql.sklearn"
    assert (
        "pip install 'roughsql[sklearn]'"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
