"""The worked examples and the generated tables in datasets/."""

import runpy
from fractions import Fraction
from itertools import combinations

import pytest

import rsql
from tests.support.oracle import MEASURES
from tests.support.paths import DATASETS

EXACT_METHODS = ("auto", "greedy", "quickreduct", "shortest", "genetic")


def example(name, decision="d"):
    return rsql.table(DATASETS / f"{name}.csv", decision, id="U")


def blocks(table, attributes=None):
    return sorted(" ".join(map(str, block.ids)) for block in table.partition(attributes).blocks)


def approximations(table, decision):
    """The lower and upper approximations' rows, and the accuracy."""
    found = table.approximate(decision)
    rows = sorted(found.every_row().to_arrow().to_pylist(), key=lambda row: row["U"])
    lower = [row["U"] for row in rows if row["region"] == "positive"]
    upper = [row["U"] for row in rows if row["region"] != "negative"]
    assert (found.lower, found.upper) == (len(lower), len(upper))
    return " ".join(lower), " ".join(upper), found.accuracy


def test_granularity_measures():
    with example("granularity") as table:
        assert blocks(table) == ["1", "2 4", "3 5", "6 7", "8 9"]
        assert table.granularity() == Fraction(17, 81)
        assert table.relative_granularity() == Fraction(2, 81)
        assert table.relative_granularity(list("abcef"), of="d") == Fraction(17 - 15, 81)
        assert table.dependency() == Fraction(7, 9)
        assert blocks(table, list("cef")) == ["1", "2 4 8 9", "3 5", "6 7"]
        assert table.relative_granularity(list("cef")) == Fraction(6, 81)


def test_granularity_of_conditions_with_the_decision():
    with example("granularity") as table:
        assert table.granularity(list("abcefd")) == Fraction(15, 81)


def test_granularity_significance():
    with example("granularity") as table:
        inner = {a.name: a.inner * 81 for a in table.significance(measure="granularity").attributes}
        assert inner == {"a": 0, "b": 4, "c": 0, "e": 0, "f": 4}
        of_three = table.significance(list("cef"), measure="granularity").attributes
        assert {a.name: a.outer * 81 for a in of_three if a.inner is None} == {"a": 0, "b": 4}


@pytest.mark.parametrize("measure", MEASURES)
def test_granularity_core_is_the_only_reduct(measure):
    with example("granularity") as table:
        assert table.core(measure=measure).core == ["b", "f"]
        assert list(table.reducts(measure=measure)) == [["b", "f"]]


def test_seven_objects():
    with example("seven-objects") as table:
        assert blocks(table) == ["n1 n4 n6", "n2", "n3", "n5", "n7"]
        assert approximations(table, "N") == ("n2 n3", "n1 n2 n3 n4 n6", Fraction(2, 5))
        assert approximations(table, "P") == ("n5 n7", "n1 n4 n5 n6 n7", Fraction(2, 5))
        assert table.dependency() == table.dependency(["a1", "a3"]) == Fraction(4, 7)
        assert table.dependency("a1") == table.dependency(["a1", "a2"]) == 0
        assert list(table.reducts()) == [["a1", "a3"], ["a4", "a5"], ["a5", "a6"]]
        assert table.core().core == []


def test_global_warming():
    with example("global-warming", "temperature") as table:
        assert blocks(table) == ["n1", "n2", "n3", "n4 n5 n6 n9", "n7", "n8"]
        assert table.dependency() == Fraction(5, 9)
        assert approximations(table, "high") == ("n1 n7", "n1 n4 n5 n6 n7 n9", Fraction(2, 6))
        assert approximations(table, "low") == ("n2 n3 n8", "n2 n3 n4 n5 n6 n8 n9", Fraction(3, 7))
        found = table.reducts()
        assert list(found) == [["solar_energy", "volcanic_activity"], ["solar_energy", "residual_co2"]]
        assert found.core == table.core().core == ["solar_energy"]
        assert found.frequency == {"solar_energy": 2, "volcanic_activity": 1, "residual_co2": 1}
        assert found.substitutes == (["volcanic_activity", "residual_co2"],)


@pytest.mark.parametrize(("measure", "only"), list(zip(MEASURES, ["p", "pg", "pgm", "pgms"], strict=True)))
def test_four_measures_differ(measure, only):
    with example("four-measures") as table:
        assert list(table.reducts(measure=measure)) == [list(only)]
        for method in EXACT_METHODS:
            assert table.reduct(method=method, measure=measure).attributes == list(only)


def test_generated_files_are_current():
    for name, text in runpy.run_path(str(DATASETS / "generate.py"))["files"]().items():
        assert (DATASETS / name).read_text() == text


@pytest.mark.parametrize(("problem", "used", "ones"), [(1, "125", 216), (2, "123456", 142), (3, "245", 228)])
def test_monks_reduct_is_what_the_rule_uses(problem, used, ones):
    with rsql.table(DATASETS / f"monks-{problem}.csv", "class") as table:
        assert list(table.reducts()) == [[f"a{digit}" for digit in used]]
        assert table.approximate(1).lower == ones


def test_tic_tac_toe_can_lose_any_one_square():
    with rsql.table(DATASETS / "tic-tac-toe.csv", "class") as table:
        measures = table.measure()
        assert {c.decision: c.size for c in measures.classes} == {"positive": 626, "negative": 332}
        assert list(table.reducts()) == list(map(list, combinations(measures.attributes, 8)))


def test_penguins_reduct_passes_its_check():
    with rsql.table(DATASETS / "penguins.csv", "species") as table:
        assert table.measure().rows == 344
        assert table.check(table.reduct().attributes).minimal
