"""The scikit-learn estimators."""

import pickle
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rsql.sklearn import Discretizer, ReductSelector, RuleClassifier, ScorecardClassifier, ScorecardRegressor
from tests.support.rule_tables import matches


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [ReductSelector(), Discretizer(), RuleClassifier(), ScorecardClassifier(), ScorecardRegressor()]
)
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
        "pip install '.[sklearn]' in a clone of rsql"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


STEPS = np.arange(60)
LATE = STEPS >= 30
NOISE = np.tile([0.5, 1.5], 30)
DAYS = [date(2020, 1, 1) + timedelta(int(step)) for step in STEPS]


def beside_noise(feature):
    return pd.DataFrame({"feature": feature, "noise": NOISE})


def rows_of(feature):
    return [[value, "same"] for value in feature]


INPUTS = {
    "row numbers": STEPS.reshape(-1, 1),
    "numbers named like an id": pd.DataFrame({"customer_id": STEPS * 1.0}),
    "days in an array": np.array(DAYS, "datetime64[D]").reshape(-1, 1),
    "rows of floats and text": rows_of((STEPS / 7).tolist()),
    "an object array": np.array(rows_of((STEPS / 7).tolist()), object),
    "rows of numbers and words": rows_of([1, 2.5] * 15 + ["5+", None] * 15),
    "rows of integers and floats": rows_of([*range(30), *(STEPS[30:] + 0.5).tolist()]),
    "rows of very long integers": rows_of([10**20 + int(late) for late in LATE]),
    "rows of decimals": rows_of([Decimal(int(step)) / 8 for step in STEPS]),
    "rows of dates and times": rows_of([*DAYS[:30], *(datetime(2020, 1, 30, 1, minute) for minute in range(30))]),
    "numbers and words": beside_noise(pd.Series([1, 2] * 15 + ["5+"] * 30, dtype=object)),
    "gaps first": beside_noise(pd.Series([pd.NA] * 30 + [True] * 30, dtype=object)),
    "cut": beside_noise(pd.cut(STEPS, 4)),
    "intervals": beside_noise(pd.arrays.IntervalArray.from_arrays(STEPS // 10, STEPS // 10 + 1)),
    "periods": beside_noise(pd.period_range("2020-01", periods=6, freq="M").repeat(10)),
    "categories": beside_noise(pd.Categorical(STEPS // 10)),
    "nullable integers": beside_noise(pd.array([None, *(2**60 + LATE[1:])], "Int64")),
    "arrow-backed text": beside_noise(pd.array(np.where(LATE, "b", "a"), pd.ArrowDtype(pa.string()))),
    "zoned times": beside_noise(pd.date_range("2020-01-01", periods=60, tz="Asia/Tokyo")),
    "durations": beside_noise(pd.to_timedelta(STEPS, "min")),
    "times of day": rows_of([time(9, minute) for minute in range(60)]),
    "float32": beside_noise(np.float32(STEPS / 10)),
    "lists": beside_noise([[int(late), 2] for late in LATE]),
    "a column with no name": pd.DataFrame({"": LATE, "a,b": NOISE}),
    "polars long integers": pl.DataFrame({"feature": 2**60 + LATE, "noise": NOISE}),
    "polars of three types": pl.DataFrame({"noise": NOISE, "text": ["a"] * 60, "feature": DAYS}),
    "polars categories": pl.DataFrame({"feature": pl.Series(np.where(LATE, "b", "a"), dtype=pl.Categorical)}),
    "pyarrow": pa.table({"feature": 2**60 + LATE, "noise": NOISE, "bytes": [b"a"] * 60}),
}


@pytest.mark.parametrize("steps", [[], [ReductSelector()], [Discretizer()]], ids=["alone", "selected", "binned"])
@pytest.mark.parametrize("name", INPUTS)
def test_a_perfect_feature_of_any_type_is_used_and_predicts_any_of_its_rows(name, steps):
    features = INPUTS[name]
    fitted = pickle.loads(pickle.dumps(make_pipeline(*map(clone, steps), RuleClassifier()).fit(features, LATE)))
    for rows in (slice(None), slice(0, 1), slice(0, 4), slice(59, 60)):
        assert list(fitted.predict(features[rows])) == list(LATE[rows])


def test_text_that_differs_in_every_row_is_a_feature():
    words = [[f"note number {step}"] for step in STEPS]
    assert RuleClassifier("lem2").fit(words, LATE).score(words, LATE) == 1
    assert ReductSelector("greedy").fit(words, LATE).attributes_ == ["x0"]


def test_float32_is_its_shortest_decimal_in_every_kind_of_input():
    doubles, labels = np.array([[0.1], [0.2], [0.7]] * 4), ["a", "b", "c"] * 4
    narrow, fitted = doubles.astype(np.float32), RuleClassifier("lem2").fit(doubles, labels)
    for features in (narrow, list(narrow), [[row[0]] for row in narrow], pd.DataFrame(narrow)):
        assert list(fitted.predict(features)) == labels


def test_the_discretizer_bins_durations_and_times_of_day():
    rows = [[timedelta(hours=hour), time(hour)] for hour in (0, 1, 9, 10)]
    assert Discretizer("width", bins=2).fit_transform(rows).tolist() == [[0, 0], [0, 0], [1, 1], [1, 1]]


def test_a_numbering_is_binned_so_rules_reach_unseen_values():
    assert list(RuleClassifier().fit(STEPS.reshape(-1, 1), LATE).predict([[-5], [10.5], [99]])) == [False, False, True]


@pytest.mark.parametrize("library", [pd, pl])
def test_the_selector_changes_no_value(library):
    frame = library.DataFrame({"narrow": np.float32([0.1, 0.1, 0.7, 0.7] * 5), "long": 2**60 + np.arange(20) % 2})
    selector = ReductSelector("greedy").fit(frame, [0, 1, 2, 3] * 5)
    assert [str(value) for value in selector.transform(frame)[1]] == ["0.1", str(2**60 + 1)]
    assert selector.set_output(transform=library.__name__).transform(frame).equals(frame)


@pytest.mark.parametrize("name", INPUTS)
def test_a_scorecard_uses_a_perfect_feature_of_any_type(name):
    classifier = pickle.loads(pickle.dumps(ScorecardClassifier().fit(INPUTS[name], LATE)))
    regressor = pickle.loads(pickle.dumps(ScorecardRegressor().fit(INPUTS[name], 10 * LATE)))
    for rows in (slice(None), slice(59, 60)):
        assert list(classifier.predict(INPUTS[name][rows])) == list(LATE[rows])
        np.testing.assert_allclose(regressor.predict(INPUTS[name][rows]), 10 * LATE[rows], atol=0.5)


def noisy_classes(count):
    """Labels whose order as text is not their order as numbers."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=900), "plan": random.choice(["basic", "pro"], 900)})
    score = frame.x + (frame.plan == "pro") + random.normal(0, 0.5, 900)
    return frame, np.array([9, 10, 100])[np.digitize(score, [0, 1.5][: count - 1])]


def points_of(scorecard, frame, decision):
    own = [rule for rule in scorecard.rules_ if rule.decision == decision]
    return np.array([sum(r.points for r in own if matches(r.conditions, row)) for row in frame.to_dict("records")])


def test_two_classes_are_scored_by_the_log_odds_of_the_second():
    frame, outcome = noisy_classes(2)
    fitted = ScorecardClassifier().fit(frame, outcome)
    scores = fitted.base_ + points_of(fitted, frame, "10")
    assert fitted.rules_
    np.testing.assert_allclose(fitted.decision_function(frame), scores, atol=1e-9)
    np.testing.assert_allclose(fitted.predict_proba(frame)[:, 1], 1 / (1 + np.exp(-scores)))


def test_several_classes_have_a_sum_each():
    frame, outcome = noisy_classes(3)
    fitted = ScorecardClassifier().fit(frame, outcome)
    odds = np.exp(fitted.base_ + np.column_stack([points_of(fitted, frame, str(label)) for label in fitted.classes_]))
    np.testing.assert_allclose(fitted.predict_proba(frame), odds / odds.sum(axis=1, keepdims=True))


def test_a_regressor_takes_a_few_whole_numbers_as_amounts():
    frame, outcome = noisy_classes(3)
    fitted = ScorecardRegressor().fit(frame, outcome)
    np.testing.assert_allclose(fitted.predict(frame), fitted.base_ + points_of(fitted, frame, None))
    assert fitted.score(frame, outcome) > 0.4


def test_a_list_s_probabilities_are_the_shares_of_the_rows_that_each_rule_decides():
    frame, outcome = noisy_classes(3)
    fitted = RuleClassifier().fit(frame, outcome)
    first = [
        next((at for at, rule in enumerate(fitted.rules_) if matches(rule.conditions, row)), -1)
        for row in frame.to_dict("records")
    ]
    np.testing.assert_allclose(fitted.predict_proba(frame), pd.get_dummies(outcome).groupby(first).transform("mean"))


@pytest.mark.parametrize("estimator", [RuleClassifier(), ScorecardClassifier()], ids=str)
def test_the_prediction_has_the_highest_probability_in_a_tie(estimator):
    fitted = clone(estimator).fit([[0]] * 4, [9, 10, 9, 10])
    assert fitted.classes_[fitted.predict_proba([[0]]).argmax()] == fitted.predict([[0]])[0]
