"""Rules of every method, against a plain recount."""

import math
import operator
import time
from collections import defaultdict
from fractions import Fraction

import pyarrow as pa
import pytest

import rsql
from tests.support.paths import shared
from tests.support.rule_tables import METHODS, SHAPES, matches, opened, sample


def test_the_three_rules_of_seven_objects():
    with rsql.table(shared("examples/seven-objects.csv"), "d", id="U") as table:
        found = {str(rule): rule.support for rule in table.rules(["a1", "a3"], method="reduct")}
    assert found == {"a1 = 1 and a3 = 2 → N": 1, "a1 = 2 and a3 = 1 → N": 1, "a1 = 2 and a3 = 2 → P": 2}


@pytest.mark.parametrize("how", METHODS, ids=lambda how: "-".join([how["method"], *list(how)[1:]]))
@pytest.mark.parametrize("shape", SHAPES)
def test_every_figure_equals_a_recount(shape, how):
    rows = sample(shape, 500 if shape == "many values" and how["method"] != "lem2" else 70)
    with opened(rows, **SHAPES[shape]) as table:
        rules = table.rules(**how)
    counted = [r for r in rows if r["d"] for _ in range(r["w"] if shape == "weights" else 1)]
    decision = operator.itemgetter(*SHAPES[shape]["decision"])
    assert rules and len(set(rules)) == len(rules)
    for rule in rules:
        matched = [decision(row) for row in counted if matches(rule.conditions, row)]
        support, size = matched.count(rule.decision), list(map(decision, counted)).count(rule.decision)
        confidence = Fraction(support, len(matched))
        shares = (Fraction(support, size), Fraction(support, len(counted)), confidence * len(counted) / size)
        assert rule[2:8] == (support, len(matched), confidence, *shares), str(rule)
        assert confidence == 1 or how["method"] == "auto" or "possible" in how
    for rule in rules:
        reached = [decision(row) for row in counted if matches(rule.conditions, row)]
        assert (rule.decides, rule.right) == (len(reached), reached.count(rule.decision)), str(rule)
        counted = [row for row in counted if not matches(rule.conditions, row)]
    rest = list(map(decision, counted))
    assert (rules.default_decides, rules.default_right) == (len(rest), rest.count(rules.default))


def approximation(rows, decision, upper):
    key, blocks = operator.itemgetter("it's", "n", "ok"), defaultdict(set)
    for row in rows:
        blocks[key(row)].add(row["d"])
    return {at for at, row in enumerate(rows) if decision in blocks[key(row)] and (upper or len(blocks[key(row)]) == 1)}


def covered(conditions, rows):
    return {at for at, row in enumerate(rows) if matches(conditions, row)}


@pytest.mark.parametrize("how", METHODS[1:4] + METHODS[5:], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_rules_cover_exactly_the_approximation_and_are_minimal(seed, how):
    rows = [row for row in sample(seed, 45) if row["d"]]
    with opened(rows, **SHAPES["as is"]) as table:
        rules = table.rules(["it's", "n", "ok"], **how)
    for decision in "pqr":
        goal = approximation(rows, decision, "possible" in how)
        own = [rule.conditions for rule in rules if rule.decision == decision]
        covers = [covered(conditions, rows) for conditions in own]
        assert set().union(*covers) == goal
        for conditions in own if how["method"] == "lem2" or "shorten" in how else ():
            assert not any(covered(set(conditions) - {c}, rows) <= goal for c in conditions)
        for at in range(len(own)) if how["method"] == "lem2" else ():
            assert set().union(*covers[:at], *covers[at + 1 :]) != goal


@pytest.mark.parametrize(("name", "reference"), [("mushroom.csv", 13), ("kr-vs-kp.csv", 57), ("nursery.csv.gz", 561)])
def test_lem2_needs_about_as_few_rules_as_the_reference(name, reference):
    with rsql.table(shared(f"data/{name}"), "class", as_is=True) as table:
        assert len(table.rules(method="lem2")) <= 1.2 * reference


@pytest.mark.parametrize("method", ["auto", "reduct", "lem2"])
def test_filters(method):
    filters = [
        ({"min_support": 4}, lambda rule: rule.support >= 4),
        ({"min_confidence": 0.8}, lambda rule: rule.confidence >= Fraction(4, 5)),
        ({"max_length": 2}, lambda rule: len({c.attribute for c in rule.conditions}) <= 2),
        ({"class_": "p"}, lambda rule: rule.decision == "p"),
    ]
    how = {"method": method, "possible": True, "shorten": True}
    with opened(sample(1, 200), **SHAPES["given cuts"]) as table:
        every = table.rules(**how)
        for given, wanted in filters:
            kept = table.rules(**how, **given)
            passing = filter(wanted, kept if method == "auto" else every)
            # What a rule decides depends on the rules before it.
            assert kept and [rule[:8] for rule in kept] == [rule[:8] for rule in passing]


@pytest.mark.parametrize("method", ["auto", "reduct", "lem2"])
@pytest.mark.parametrize("most", [0, 1])
def test_a_list_cut_to_max_rules_has_the_best_default_for_the_rows_left(method, most):
    rows = [row for row in sample(1, 200) if row["d"]]
    with opened(rows, **SHAPES["given cuts"]) as table:
        rules = table.rules(method=method, max_rules=most)
    rest = [row["d"] for row in rows if not any(matches(rule.conditions, row) for rule in rules)]
    assert (len(rules), rules.default_right) == (most, max(map(rest.count, "pqr")))


@pytest.mark.parametrize("how", [METHODS[0], METHODS[4], METHODS[6], {"class_": "p"}], ids=str)
def test_confidence_and_probability_are_shares_of_the_rows_that_a_rule_decides(how):
    with opened([row for row in sample(7, 200) if row["d"]], **SHAPES["given cuts"]) as table:
        found = table.predict(table.rules(**how), class_="q").to_arrow().to_pylist()
    for row in found:
        outcomes = [other["d"] for other in found if other["rule"] == row["rule"]]
        shares = [outcomes.count(decision) / len(outcomes) for decision in (row["prediction"], "q")]
        assert [row["confidence"], row["probability"]] == pytest.approx(shares)


def test_a_default_that_decided_no_row_has_the_shares_of_the_whole_table():
    with rsql.table(pa.table({"a": list("xxxy"), "d": list("pppq")}), "d") as table:
        rules = table.rules(method="lem2")
    with rsql.table(pa.table({"a": ["new"]})) as table:
        [found] = table.predict(rules).to_arrow().to_pylist()
    assert found == {"a": "new", "prediction": "p", "confidence": 0.75, "probability": 0.25, "rule": None}


@pytest.mark.parametrize("shape", ["plain", "two decisions", "weights"])
def test_supporting_rows_and_exceptions(shape):
    rows = sample(2)
    decision = operator.itemgetter(*SHAPES[shape]["decision"])
    with opened(rows, **SHAPES[shape]) as table:
        rules = table.rules(["it's", "ok"], method="reduct", possible=True)
        for number, rule in enumerate(rules[:6], 1):
            matched = [r for r in rows if r["d"] and (r["w"] or shape != "weights") and matches(rule.conditions, r)]
            for found, agrees in ((rules.supporting(number), True), (rules.exceptions(number), False)):
                assert found.to_arrow().to_pylist() == [r for r in matched if (decision(r) == rule.decision) == agrees]
        with pytest.raises(rsql.InputError, match="no rule 0"):
            rules.supporting(0)


@pytest.mark.parametrize("how", METHODS, ids=str)
@pytest.mark.parametrize(
    "data", [{"a": [1, 2], "d": ["p", "p"]}, {"a": [1, 1, 1], "d": ["p", "q", "p"]}, {"d": ["p"]}], ids=str
)
def test_with_nothing_to_learn_every_row_gets_the_commonest_decision(data, how):
    with rsql.table(pa.table(data), "d") as table:
        assert set(table.predict(table.rules(**how)).to_arrow()["prediction"].to_pylist()) == {"p"}


@pytest.mark.parametrize("method", ["reduct", "lem2"])
@pytest.mark.parametrize("size", [10**4, 10**11])
def test_rules_are_ordered_by_exact_confidence_and_then_support(method, size):
    cells = [("near", "p", size), ("near", "q", 1), ("few", "q", 5), ("more", "r", 9), ("most", "s", 2 * size)]
    with opened([dict(zip("adw", cell, strict=True)) for cell in cells], decision="d", weight="w", as_is=True) as table:
        figures = [(rule.confidence, rule.support) for rule in table.rules(method=method, possible=True)]
    assert {(1, 5), (Fraction(size, size + 1), size)} <= set(figures)
    assert figures == sorted(figures, reverse=True)


@pytest.mark.parametrize("wanted", [None, "q"])
def test_auto_gives_the_best_so_far_after_whichever_query_time_runs_out(wanted, monkeypatch):
    queries, allowed, monotonic = [], math.inf, time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 10_000 * (len(queries) >= allowed))
    with opened(sample(3), show_sql=lambda sql, _: queries.append(sql), **SHAPES["plain"]) as table:
        table.measure()  # prepares the table
        whole, cut = table.rules(class_=wanted), []
        for allowed in [*range(1, 16), whole.queries // 2, *range(whole.queries - 4, whole.queries)]:
            queries.clear()
            cut.append(table.rules(class_=wanted, time_limit=1000))
            assert not cut[-1].complete or cut[-1].rules == whole.rules, allowed
    assert (cut[0].rules, cut[0].complete) == ((), False)
    assert "Time ran out" in repr(cut[0])
    assert any(found.rules and not found.complete for found in cut)
    assert {found.default for found in cut} <= set("pqr") - {wanted}
