"""Measures, partitions, approximations and significance, against the oracle."""

import random
from fractions import Fraction

import pyarrow as pa
import pytest

import rsql
from tests.support.oracle import MEASURES
from tests.support.tables import SETTINGS, SHAPES, Case, force_large_paths, random_case, wide_case

POLICIES = ("value", "drop", "any")


def figure(measure, value):
    return pytest.approx(float(value), abs=1e-12) if measure == "entropy" else value


def assert_measures(found, oracle, attributes, beta=1):
    assert found.rows == oracle.total
    assert found.granularity == oracle.granularity(attributes)
    assert found.blocks == len({tuple(row.values[a] for a in attributes) for row in oracle.rows})
    if not oracle.decided:
        assert found.dependency is None
        return
    assert found.dependency == oracle.value("dependency", attributes)
    assert found.decisions == oracle.value("decisions", attributes)
    assert found.relative_granularity == oracle.value("granularity", attributes)
    assert found.entropy == (None if oracle.tolerant else figure("entropy", oracle.value("entropy", attributes)))
    classes = {}
    for decision in {row.decision for row in oracle.rows}:
        concept = oracle.members(decision)
        regions = oracle.lower(concept, attributes, beta), oracle.upper(concept, attributes, beta)
        classes[decision] = oracle.size(map(oracle.by_id.get, concept)), *map(oracle.size, regions)
    assert {c.decision: (c.size, c.lower, c.upper) for c in found.classes} == classes
    _, lower, upper = map(sum, zip(*classes.values(), strict=True))
    assert found.quality == Fraction(lower, oracle.total)
    assert found.accuracy == (Fraction(lower, upper) if upper else 1)


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("shape", SHAPES)
def test_measures(shape, missing):
    case = random_case(0, shape, missing)
    some = case.conditions[1:3]
    with case.open() as table:
        assert_measures(table.measure(), case.oracle, case.conditions)
        assert_measures(table.measure([]), case.oracle, [])
        assert_measures(table.measure(some, beta="2/3"), case.oracle, some, Fraction(2, 3))


@pytest.mark.parametrize("missing", ["value", "drop"])
def test_left_out_rows_are_counted(missing):
    case = random_case(1, "two decisions", missing)
    with case.open() as table:
        assert table.measure().left_out == case.data.num_rows - case.oracle.total > 0


@pytest.mark.parametrize("missing", POLICIES)
def test_granularity_of_any_two_sets(missing):
    case = random_case(2, "weights", missing)
    oracle, given, other = case.oracle, case.conditions[:2], case.conditions[1:4]
    with case.open() as table:
        assert table.granularity(given) == oracle.granularity(given)
        assert table.dependency(given) == oracle.value("dependency", given)
        relative = oracle.granularity(given) - oracle.granularity(given + other)
        assert table.relative_granularity(given, of=other) == relative
        assert table.relative_granularity(given) == oracle.value("granularity", given)
        assert table.relative_granularity(given, of="d") == oracle.value("granularity", given)


@pytest.mark.parametrize("missing", ["value", "drop"])
@pytest.mark.parametrize("shape", ["gaps", "huge weights", "keys", "empty"])
def test_partition(shape, missing):
    case = random_case(3, shape, missing)
    oracle, attributes = case.oracle, case.conditions[:3]
    with case.open() as table:
        found = table.partition(attributes)
        assert table.partition(attributes, limit=1).count == found.count == len(found.blocks)
    assert {frozenset(block.ids) for block in found.blocks} == oracle.partition(attributes)
    for block in found.blocks:
        rows = [oracle.by_id[row] for row in block.ids]
        assert block.size == oracle.size(rows)
        assert block.values == {name: rows[0].values[name] for name in attributes}


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("shape", ["gaps", "weights", "huge weights", "two decisions", "keys", "empty"])
def test_regions_of_each_row(shape, missing):
    case = random_case(4, shape, missing)
    oracle, attributes = case.oracle, case.conditions[:3]
    concepts = [({"concept": "id % 3 = 0"}, set(range(0, 99, 3)), Fraction(3, 5))]
    if case.decision:
        concepts.append(({"class_": oracle.rows[0].decision}, oracle.members(oracle.rows[0].decision), 1))
    if shape == "gaps":
        concepts.append(({"concept": "id < 0"}, set(), 1))
    with case.open() as table:
        for how, concept, beta in concepts:
            found = table.approximate(**how, attributes=attributes, beta=beta)
            lower, upper = oracle.lower(concept, attributes, beta), oracle.upper(concept, attributes, beta)
            assert (found.lower, found.upper) == (oracle.size(lower), oracle.size(upper))
            assert (found.boundary, found.negative) == (found.upper - found.lower, oracle.total - found.upper)
            rows = found.every_row().to_arrow().to_pylist()
            assert sorted(row["id"] for row in rows) == list(oracle.by_id)
            for row in rows:
                x = oracle.by_id[row["id"]]
                assert row["region"] == ("positive" if x in lower else "boundary" if x in upper else "negative")
                assert row["membership"] == pytest.approx(float(oracle.membership(x, concept, attributes)))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(("measure", "missing"), SETTINGS)
def test_significance(measure, missing, large, monkeypatch):
    if large:
        force_large_paths(monkeypatch)
    shapes = ["gaps", "huge weights", "keys", "two decisions"]
    case = random_case(5, shapes[(SETTINGS.index((measure, missing)) + large) % 4], missing, width=4)
    with case.open(measure=measure) as table:
        for given in (None, case.conditions[1:3]):
            chosen = given or case.conditions
            found = table.significance(given)
            assert [a.name for a in found.attributes] == case.conditions
            for name, inner, outer in found.attributes:
                expected = figure(found.measure, case.oracle.significance(measure, chosen, name))
                assert (inner, outer) == ((expected, None) if name in chosen else (None, expected))


@pytest.mark.parametrize("missing", ["value", "any"])
def test_rows_of_several_words(missing):
    case = wide_case(6, 100, missing)
    with case.open() as table:
        for attributes in (case.conditions, case.conditions[::3]):
            assert_measures(table.measure(attributes), case.oracle, attributes)


@pytest.mark.parametrize("measure", MEASURES)
def test_columns_that_need_a_dictionary(measure):
    """Renaming values changes nothing, so small whole numbers give the answer for text and fractions."""
    rng = random.Random(7)
    a, b, d = ([rng.choice([None, *rng.sample(range(n), 9)]) for _ in range(9000)] for n in (6000, 9000, 400))
    answers = []
    for first, second in ((int, int), (str, lambda n: n / 7)):
        columns = {
            name: pa.array([None if n is None else make(n) for n in codes])
            for name, codes, make in (("a", a, first), ("b", b, second), ("d", d, first))
        }
        with Case(columns, ["a", "b"]).open(measure=measure) as table:
            answers.append((table.significance(["a"]).attributes, table.granularity()))
            for witness in table.core().witnesses:
                for row in witness.rows:
                    assert row.values == {name: columns[name][row.id].as_py() for name in "ab"}
    assert answers[0] == answers[1]


@pytest.mark.parametrize("beta", [0.5, 1.01, "most"])
def test_beta_out_of_range_is_refused(beta):
    with random_case(0).open() as table, pytest.raises(rsql.RsqlError, match="--beta"):
        table.measure(beta=beta)
