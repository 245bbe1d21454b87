"""Seeded tables of every column type, by every route, against the oracle: measures, predictions and printed SQL."""

import random
from collections import Counter

import pytest

from tests.support.oracle import Oracle
from tests.support.typed_tables import (
    MOMENTS,
    ORDERED,
    ROUTES,
    TYPES,
    applied,
    draw,
    meaning,
    meets,
    records,
    saved,
    written,
)

POLICIES = ("value", "drop", "any")
FIGURES = ("rows", "blocks", "granularity", "relative_granularity", "dependency", "decisions")


def cases(wanted=lambda type_: True):
    held = [(type_, route) for type_ in TYPES for route in ROUTES if wanted(type_) and type_.held_by(route)]
    return pytest.mark.parametrize(("type_", "route"), held, ids=[f"{t.name}-{route}" for t, route in held])


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


def some_cuts(values, rng):
    """Values of the column itself, so that rows sit exactly on them."""
    finite = {meaning(values.type.kind, text): text for text in values.texts if "inf" not in str(text).lower()}
    return [finite[cut] for cut in sorted(rng.sample(sorted(finite.keys() - {None}), 3))]


def engine_reads(type_, route):
    """DuckDB has no type for the longest decimals, so SQL that runs without rsql cannot see their values."""
    return type_.name != "decimal50" or route == "postgres"


def assert_measured(stored, found, oracle, printed):
    names = oracle.conditions
    expected = (
        oracle.total,
        len({tuple(row.values.values()) for row in oracle.rows}),
        oracle.granularity(names),
        *(oracle.value(measure, names) for measure in ("granularity", "dependency", "decisions")),
    )
    assert tuple(getattr(found, figure) for figure in FIGURES) == expected
    if printed and not oracle.tolerant:
        [row] = stored.printed(found)
        assert list(map(float, row[: len(FIGURES)])) == pytest.approx(list(map(float, expected)))


def assert_counted(model, columns, decision):
    """Each rule's figures are those of its conditions, as the file spells them, on the training rows."""
    kinds = {name: values.type.kind for name, values in columns.items()}
    rows = [row for row in records(columns) if row[decision] is not None]
    for rule in model["rules"]:
        outcomes = [row[decision] for row in rows if meets(row, rule, kinds)]
        support = outcomes.count(meaning(kinds[decision], rule["decision"]))
        assert (rule["support"], rule["matches"]) == (support, len(outcomes)), rule["conditions"]


def assert_applied(rules, path, stored, columns, printed):
    """`predict` from the saved model, its printed SQL and the rules' printed SQL all follow the file."""
    model = saved(rules, path)
    expected, [kind] = applied(model, columns), model["decisions"].values()
    with stored.open() as table:
        result = table.predict(path)
        assert [(meaning(kind, row["prediction"]), row["rule"]) for row in written(result, path.parent)] == expected
        # Python has no infinite dates.
        outputs = ("CAST(prediction AS VARCHAR)" if kind in MOMENTS else "prediction") + ", rule"
        for query in ([result, rules] if stored.name else [result]) if printed else []:
            found = stored.printed(query, outputs, "ORDER BY id")
            assert [(meaning(kind, prediction), rule) for prediction, rule in found] == expected


def another_route(type_, route, rng):
    return rng.choice([other for other in ROUTES if other != route and type_.held_by(other)] or [route])


@cases()
def test_measures_of_a_condition_as_it_is(type_, route, store, rng):
    columns = draw(type_, route, rng)
    stored = store(columns, route)
    with stored.open("d", id="id", as_is=True) as table:
        for missing in POLICIES:
            names = rng.choice([["x"], ["x", "y"]])
            oracle = Oracle(records(columns), names, ["d"], missing=missing)
            found = table.measure(names, missing=missing, ignore=[] if "y" in names else ["y"])
            assert_measured(stored, found, oracle, engine_reads(type_, route))


@cases(lambda type_: type_.kind in ORDERED)
def test_measures_of_a_binned_condition(type_, route, store, rng, tmp_path):
    columns = draw(type_, route, rng)
    stored, given = store(columns, route), {"x": some_cuts(columns["x"], rng)}
    first, second = rng.sample(POLICIES, 2)
    with stored.open("d", id="id", ignore="y") as table:
        oracle = Oracle(records(columns, given), ["x"], ["d"], missing=first)
        assert_measured(stored, table.measure(cuts=given, missing=first), oracle, engine_reads(type_, route))

        chosen = saved(table.discretize(missing=second), tmp_path / "cuts.json")["cuts"]
        oracle = Oracle(records(columns, chosen), ["x"], ["d"], missing=second)
        # No bin that rsql chooses is empty.
        assert {row.values["x"] for row in oracle.rows} - {None} == set(range(len(chosen["x"]) + 1)) != {0}
        assert_measured(stored, table.measure(missing=second), oracle, engine_reads(type_, route))
        assert_measured(stored, table.measure(cuts=tmp_path / "cuts.json", missing=second), oracle, printed=False)


@cases()
def test_measures_of_a_decision(type_, route, store, rng):
    columns = draw(type_, route, rng)
    stored = store(columns, route)
    binnings = [{}, {"x": some_cuts(columns["x"], rng)}] if type_.kind in ORDERED else [{}]
    with stored.open("x", id="id", as_is=True) as table:
        for cuts, missing in zip(binnings, rng.sample(POLICIES, 2), strict=False):
            oracle = Oracle(records(columns, cuts), ["y", "d"], ["x"], missing=missing)
            found = table.measure(cuts=cuts, missing=missing)
            assert_measured(stored, found, oracle, engine_reads(type_, route))
            sizes, classes = Counter(row.decision for row in oracle.rows), found.to_dict()["classes"]
            assert sorted(entry["size"] for entry in classes) == sorted(sizes.values())
            if not cuts and type_.kind != "nested":
                assert {meaning(type_.kind, entry["decision"]): entry["size"] for entry in classes} == sizes


@cases(lambda type_: type_.kind != "nested")
@pytest.mark.postgres  # the other route may be
def test_rules_on_a_condition_apply_on_another_route(type_, route, store, rng, tmp_path):
    columns, other = draw(type_, route, rng), another_route(type_, route, rng)
    new = draw(type_, other, rng)
    target, path = store(new, other), tmp_path / "model.json"
    ways = [{"method": rng.choice(["reduct", "lem2"]), "possible": True, "as_is": True}]
    if type_.kind in ORDERED:
        given = {"method": "reduct", "possible": True, "cuts": {"x": some_cuts(columns["x"], rng)}}
        ways.append(rng.choice([given, given, {"method": "lem2", "possible": True}, {}]))
    with store(columns, route).open("d", id="id") as table:
        for how in ways:
            rules = table.rules("x", **how)
            assert len(rules) > 0 or not how
            assert_counted(saved(rules, path), columns, "d")
            assert_applied(rules, path, target, new, engine_reads(type_, other))


@cases(lambda type_: type_.kind != "nested")
@pytest.mark.postgres  # the other route may be
def test_predictions_of_a_decision_keep_its_values_on_another_route(type_, route, store, rng, tmp_path):
    columns, other = draw(type_, route, rng), another_route(type_, route, rng)
    new, path = {"id": columns["id"]}, tmp_path / "model.json"
    with store(columns, route).open("x", as_is=True) as table:
        rules = table.rules("id", method="reduct")
        model = saved(rules, path)
        assert [value for value, rule in applied(model, new) if rule] == [
            value for value in columns["x"].meanings if value is not None
        ]
        assert_applied(rules, path, store(new, other), new, engine_reads(type_, other))


@cases(lambda type_: type_.kind == "nested")
def test_certain_rules_on_nested_values_decide_the_positive_region(type_, route, store, rng, tmp_path):
    columns = draw(type_, route, rng)
    stored, oracle = store(columns, route), Oracle(records(columns), ["x"], ["d"])
    certain = {row.id: row.decision for row in oracle.rows if len(oracle.counts(row, ["x"])) == 1}
    with stored.open("d", id="id", as_is=True) as table:
        rules = table.rules("x", method="reduct")
        rules.save(tmp_path / "model.json")
        found = table.predict(tmp_path / "model.json").to_arrow().to_pylist()
        predicted = [(row["id"], row["prediction"], row["rule"]) for row in found]
        for rows in (predicted, stored.printed(rules, "id, prediction, rule")):
            assert {at: decision for at, decision, rule in rows if rule and at in oracle.by_id} == certain
