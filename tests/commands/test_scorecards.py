"""Scorecards and segments as a user meets them: results, files, predictions and wording."""

import json
import random
from fractions import Fraction

import pyarrow as pa
import pytest

import rsql
from rsql.rules.models.storage import load_model
from tests.support.rule_tables import matches
from tests.support.scored_tables import OUTCOMES, by_definition, customers

ROWS = customers(0)


def opened(outcome, rows=ROWS, **options):
    ignored = ["id", *(name for name in OUTCOMES if name != outcome)]
    return rsql.table(pa.Table.from_pylist(rows), outcome, ignore=ignored, threads=1, **options)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_saved_scorecard_predicts_by_the_definition(outcome, tmp_path):
    with opened(outcome) as table:
        card = table.rules(method="scorecard")
        card.save(tmp_path / "model.json")
        found = table.predict(tmp_path / "model.json").to_arrow().drop_columns(list(ROWS[0]))
        matching = card.matching(1).to_arrow()["id"].to_pylist()
    assert card.rules and load_model(tmp_path / "model.json") == card.model
    assert found.to_pylist() == [pytest.approx(by_definition(card.model, row)) for row in ROWS]
    assert [rule.matches for rule in card] == [sum(matches(rule.conditions, row) for row in ROWS) for rule in card]
    assert matching == [row["id"] for row in ROWS if matches(card[0].conditions, row)]


def test_the_json_says_what_each_sum_is_for():
    found = {}
    for outcome in OUTCOMES:
        with opened(outcome) as table:
            found[outcome] = json.loads(json.dumps(table.rules(method="scorecard", max_rules=2).to_dict()))
    assert [document["class"] for document in found.values()] == ["leaves", None, None]
    assert [type(document["base"]) for document in found.values()] == [float, dict, float]
    assert set(found["tier"]["base"]) == {"low", "mid", "top"}
    for document in found.values():
        assert document["complete"] and 0 < len(document["rules"]) <= 2
        assert list(document["rules"][0]) == ["conditions", "points", "matches", "decision"]


def test_the_probabilities_of_the_classes_add_up_to_one():
    with opened("tier") as table:
        card = table.rules(method="scorecard")
        columns = [table.predict(card, class_=c).to_arrow()["probability"].to_pylist() for c in ("low", "mid", "top")]
        assert "probability" not in table.predict(card).to_arrow().column_names
        with pytest.raises(rsql.InputError, match="'top'"):
            table.predict(card, class_="tpo")
    assert list(map(sum, zip(*columns, strict=True))) == pytest.approx([1] * len(ROWS))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_abstain_leaves_null_only_where_no_rule_matches(outcome):
    with opened(outcome) as table:
        card = table.rules(method="scorecard", max_rules=2)
        found = table.predict(card, abstain=True).to_arrow()["prediction"].to_pylist()
    assert [value is not None for value in found] == [any(matches(r.conditions, row) for r in card) for row in ROWS]


def test_printed_sql_has_one_line_for_each_rule():
    with opened("churn") as table:
        card = table.rules(method="scorecard")
    lines = [line.strip() for line in card.to_sql("customers").splitlines() if "spend <" in line or "+ CASE" in line]
    assert not [line for line in lines if "CAST" in line]
    assert [line.rpartition(" THEN ")[2] for line in lines] == [f"{rule.points:g} ELSE 0 END" for rule in card]


def test_a_continuous_decision_is_a_number_only_for_a_scorecard_and_unless_it_is_cut():
    with opened("value") as table:
        with pytest.raises(rsql.InputError, match="--method scorecard"):
            table.rules()
        with pytest.raises(rsql.InputError, match="no classes"):
            table.rules(method="scorecard", class_=1)
        assert not table.rules(method="scorecard").model.classes
        assert set(table.rules(method="scorecard", cuts={"value": [50]}).model.classes) == {"< 50", ">= 50"}


@pytest.mark.parametrize("how", [{"method": "scorecard"}, {"class_": "leaves"}], ids=str)
def test_columns_are_binned_only_on_request_and_then_rules_keep_to_the_cuts(how):
    with opened("churn") as table:
        assert "Binned" not in repr(table.rules(**how))
        for binning in ({"cuts": {"spend": [17, 33]}}, {"binning": "width", "bins": 3}):
            rules = table.rules(**how, **binning)
            used = {c.value for rule in rules for c in rule.conditions if c.attribute == "spend"} - {None}
            assert "Binned" in repr(rules) and used and used <= set(rules.model.bins["spend"].cuts)


def test_segments_have_exact_figures_and_can_be_applied(tmp_path):
    with opened("churn") as table:
        segments = table.rules(class_="leaves")
        segments.save(tmp_path / "model.json")
        numbers = table.predict(tmp_path / "model.json").to_arrow()["rule"].to_pylist()
    overall = Fraction(sum(row["churn"] == "leaves" for row in ROWS), len(ROWS))
    for number, segment in enumerate(segments, 1):
        inside = [row["churn"] == "leaves" for row in ROWS if matches(segment.conditions, row)]
        assert (segment.rows, segment.rate) == (len(inside), Fraction(sum(inside), len(inside)))
        assert (segment.overall_rate, segment.excess) == (overall, float(sum(inside) - len(inside) * overall))
        assert segment.decides == numbers.count(number)
    [first, *_] = segments.to_dict()["rules"]
    assert first.keys() >= {"rows", "rate", "overall_rate", "excess", "held_out_rate", "support", "lift", "right"}
    assert first["held_out_rate"] > overall


def test_on_noise_each_method_says_that_it_found_nothing():
    shuffled = random.Random(0).sample([row["churn"] for row in ROWS], len(ROWS))
    with opened("churn", [row | {"churn": churn} for row, churn in zip(ROWS, shuffled, strict=True)]) as table:
        assert "beats chance" in repr(table.rules(method="scorecard"))
        assert "No segment" in repr(table.rules(class_="leaves"))
        text = repr(table.rules())
    assert "beats the default" in text and "scorecard" not in text


def test_a_list_that_is_no_better_than_a_guess_points_to_a_scorecard():
    rng = random.Random(0)
    x = [rng.randrange(2) for _ in range(3000)]
    with rsql.table(pa.table({"x": x, "d": [rng.random() < 0.02 + 0.2 * n for n in x]}), "d") as table:
        assert "--method scorecard" in repr(table.rules())
        [lead] = table.analyze().leads
    assert (lead.rows, lead.held_out_rate) == (sum(x), pytest.approx(0.22, abs=0.06))
