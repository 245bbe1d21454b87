"""evaluate's figures against scikit-learn's metrics, the rows that it holds out together, and what it says first."""

import numpy as np
import pandas as pd
import pytest

import rsql

metrics = pytest.importorskip("sklearn.metrics")

GUESSING = "The rules do no better than"


def customers(seed, rows=900):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "plan": rng.choice(["a", "b", "c"], rows)})
    amount = frame.x + (frame.plan == "a") + rng.normal(0, 0.6, rows)
    return frame.assign(
        amount=1e9 + amount,
        rare=np.where(amount > 1.8, "left", "stayed"),
        three=np.digitize(amount, [0, 1]),
        w=rng.integers(1, 4, rows),
    )


def noise(rows=200, columns=8, values=4):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.integers(0, values, (rows, columns))).add_prefix("c").assign(d=rng.choice(["p", "q"], rows))


@pytest.mark.parametrize(
    ("decision", "how"),
    [
        ("rare", {}),
        ("rare", {"method": "lem2"}),
        ("rare", {"class_": "left"}),
        ("rare", {"method": "scorecard"}),
        ("three", {}),
        ("three", {"method": "scorecard"}),
        ("three", {"class_": 2}),
        ("three", {"method": "scorecard", "class_": 2}),
    ],
    ids=str,
)
def test_figures_for_classes_are_scikit_learn_s_on_what_predict_gives(decision, how):
    test = customers(1)
    actual, weights, labels = test[decision], {"sample_weight": test.w}, sorted(set(test[decision].tolist()))
    with rsql.table(customers(0), decision, weight="w") as table, rsql.table(test) as fresh:
        found, rules = table.evaluate(["x", "plan"], test=test, **how), table.rules(["x", "plan"], **how)
        outputs = {label: fresh.predict(rules, class_=label).to_arrow().to_pandas() for label in labels}
    shares, predicted = {label: rows.probability for label, rows in outputs.items()}, outputs[labels[0]].prediction
    judged = [how["class_"]] if "class_" in how else labels
    aucs = [metrics.roc_auc_score(actual == label, shares[label], **weights) for label in judged]
    pair = (actual == judged[0], shares[judged[0]]) if "class_" in how else (actual, pd.DataFrame(shares))
    precisions, recalls, *_ = metrics.precision_recall_fscore_support(actual, predicted, zero_division=0, **weights)
    assert len(rules) and found.better_than_guessing
    assert (found.auc, found.log_loss) == pytest.approx((np.mean(aucs), metrics.log_loss(*pair, **weights)))
    listed = found.to_dict()["classes"]
    assert [each["decision"] for each in listed] == labels
    assert [each[key] for key in ("precision", "recall") for each in listed] == pytest.approx([*precisions, *recalls])


def test_figures_for_a_number_are_scikit_learn_s_on_what_predict_gives():
    test, how = customers(1), {"attributes": ["x", "plan"], "method": "scorecard"}
    with rsql.table(customers(0), "amount", weight="w") as table, rsql.table(test) as fresh:
        found, predicted = table.evaluate(test=test, **how), fresh.predict(table.rules(**how)).to_arrow()["prediction"]
        in_folds = table.evaluate(folds=2, **how)
    measures = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    expected = [measure(test.amount, predicted, sample_weight=test.w) for measure in measures]
    assert [found.r2, found.rmse, found.mae] == pytest.approx(expected)
    assert in_folds.r2 == pytest.approx(
        1 - in_folds.rmse**2 / np.cov(customers(0).amount, fweights=customers(0).w, ddof=0)
    )
    assert in_folds.r2 > 0.5


@pytest.mark.parametrize("how", [{}, {"method": "scorecard"}, {"class_": "p"}], ids=str)
def test_a_model_with_no_rule_scores_a_half_and_says_so_first(how):
    found = rsql.table(noise(203), "d").evaluate(max_rules=0, **how)
    assert (found.auc, found.better_than_guessing) == (0.5, False)
    assert repr(found).startswith(GUESSING)


def test_a_number_that_nothing_predicts_says_so_first():
    table = rsql.table(noise().assign(d=np.random.default_rng(1).normal(size=200)), "d")
    assert repr(table.evaluate(method="scorecard", folds=2)).startswith(GUESSING)


def test_with_a_rare_class_auc_precision_and_recall_come_before_accuracy():
    text = repr(rsql.table(customers(0), "rare").evaluate(["x", "plan"], method="scorecard", folds=2))
    places = [text.index(words) for words in ("AUC", "Class left is", "(precision)", "(recall)", "are right")]
    assert places == sorted(places)
    assert GUESSING not in text


def repeated(frame, times):
    return frame.loc[frame.index.repeat(times)].reset_index(drop=True)


UNEVEN = np.random.default_rng(2).integers(1, 6, 200)
COPIED = {
    "three times": (repeated(noise(), 3), {}),
    "unevenly": (repeated(noise(), UNEVEN), {}),
    "by weight": (noise().assign(w=UNEVEN), {"weight": "w"}),
    "with an identifier": (repeated(noise(columns=4).assign(key=range(200)), UNEVEN), {"id": "key"}),
    "of few values": (repeated(noise(400, columns=8, values=2), 3), {}),
}


@pytest.mark.parametrize("name", COPIED)
def test_copies_do_not_make_noise_look_predictive(name):
    frame, options = COPIED[name]
    found = rsql.table(frame, "d", **options).evaluate(method="reduct", possible=True)
    assert found.auc == pytest.approx(0.5, abs=0.1)
    assert not found.better_than_guessing
    assert found.tested == found.rows


@pytest.mark.parametrize("noisy", [True, False])
@pytest.mark.parametrize("form", ["rows", "counts"])
def test_rows_that_are_equal_for_want_of_values_are_split(form, noisy):
    """Each group's rate can be learned only from its own rows. Its name and code always go together."""
    cells = [
        {"name": f"g{group}", "code": f"k{group}", "d": (group % 2 == 0) == usual, "n": size + group}
        for group in range(12)
        for usual, size in [(True, 150), (False, 7)][: 1 + noisy]
    ]
    frame, options = pd.DataFrame(cells), {"weight": "n"}
    if form == "rows":
        frame, options = repeated(frame, frame.n).drop(columns="n"), {}
    found = rsql.table(frame, "d", as_is=True, **options).evaluate(["name"], method="reduct", possible=True)
    assert found.covered == 1
    assert found.auc > 0.9


def test_a_test_table_with_other_labels_is_refused():
    with pytest.raises(rsql.InputError, match="it has 'P', 'Q', and they have 'p', 'q'"):
        rsql.table(noise(), "d").evaluate(test=noise().assign(d=noise().d.str.upper()))


def test_a_test_table_of_one_class_has_no_auc():
    test = customers(1).query("rare == 'left'")
    found = rsql.table(customers(0), "rare").evaluate(["x", "plan"], method="scorecard", test=test)
    assert found.to_dict()["auc"] is None
    assert "AUC" not in repr(found)


def test_a_few_kinds_of_row_are_split_however_many_columns_describe_them():
    frame = pd.DataFrame({f"c{at}": list("xyz") * 50 for at in range(8)}).assign(d=list("pqp") * 50)
    assert rsql.table(frame, "d").evaluate(method="reduct").accuracy == 1


def test_a_scorecard_cannot_be_judged_on_one_row_of_a_class():
    with pytest.raises(rsql.InputError, match="too few rows have another decision"):
        rsql.table(noise(20).assign(d=["p"] * 19 + ["q"]), "d").evaluate(method="scorecard")
