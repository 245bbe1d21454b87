"""What becomes the column d of a coded table, against the oracle."""

from collections import Counter
from contextlib import closing, contextmanager

import pyarrow as pa
import pytest

import rsql
from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.targets import Amount, Classes, Concept, NoTarget
from rsql.engines.registry import open_backend
from rsql.prepare.options import Preparation
from rsql.prepare.preparation import prepare
from rsql.relations.equality import Equality
from rsql.relations.measures import MEASURES
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions
from tests.support.oracle import Oracle, present, subsets
from tests.support.tables import Case, random_case


@contextmanager
def prepared(case, ignore=()):
    options = Preparation(decision=case.decision, weight=case.weight, id="id", ignore=ignore, as_is=True)
    with closing(open_backend(threads=1)) as backend, backend.scope():
        yield prepare(backend, open_source(backend, case.data, ReadOptions()), options, False)


def decoded(encoding, table, target, attributes):
    """The weight of each distinct row of a coded table: its values, and its target."""
    rows = table.backend.query(f"SELECT {', '.join(table.layout.words)}, d, w FROM {table.relation}", "test")
    values = encoding.values({tuple(row[:-2]) for row in rows}, attributes)
    shown, weights = target.decode([d for *_, d, _ in rows]), Counter()
    for *key, d, w in rows:
        weights[tuple(values[tuple(key)].values()), shown[d]] += w
    return weights


def coded_rows(table, target=None):
    encoding = Encoding(table, target)
    return decoded(encoding, encoding.table, encoding.target, encoding.layout.everything)


def expected_rows(oracle, target=lambda row: row.decision):
    weights = Counter()
    for row in oracle.rows:
        weights[tuple(row.values.values()), target(row)] += row.weight
    return weights


@pytest.mark.parametrize("shape", ["weights", "gaps", "two decisions", "one class"])
def test_classes_are_the_decisions(shape):
    case = random_case(0, shape)
    with prepared(case) as table:
        classes = Classes.of(table)
        assert coded_rows(table) == coded_rows(table, classes) == expected_rows(case.oracle)
        sizes = classes.sizes()
        shown = classes.decode(sizes)
    assert list(sizes) == sorted(sizes)
    assert {shown[code]: size for code, size in sizes.items()} == {
        x.decision: case.oracle.size(y for y in case.oracle.rows if y.decision == x.decision) for x in case.oracle.rows
    }


def test_a_limit_on_classes_counts_only_the_combinations_that_occur():
    case = Case({"a": [0, 1, 2], "d": ["x", "y", "z"], "e": [1, 2, 3]}, ["a"], ("d", "e"))
    with prepared(case) as table:
        Classes.of(table).require_at_most(3, "this takes")
        with pytest.raises(rsql.InputError, match="has 3 classes; this takes at most 2 classes"):
            Classes.of(table).require_at_most(2, "this takes")


def test_a_concept_is_one_where_it_holds_and_zero_where_it_is_false_or_unknown():
    case = random_case(0, "weights")
    with prepared(case) as table:
        number = table.rows.comparable(table.id)
        found = coded_rows(table, Concept(f"NULLIF({number} % 3, 2) = 0"))
    assert found == expected_rows(case.oracle, lambda row: int(row.id % 3 == 0))


@pytest.mark.parametrize(
    "amounts",
    [
        pa.array([0.1, None, float("nan"), -2.5, 0.1, 1e300]),
        pa.array([1, None, 2**40, -3, 1, 0]),
        pa.array([0.5, None, 0.75, -2.5, 0.5, 0], pa.float32()),
    ],
    ids=["float", "integer", "float32"],
)
def test_an_amount_is_in_whole_steps_from_its_least_value(amounts):
    case = Case({"a": [0, 0, 0, 1, 0, None], "amount": amounts}, ["a"], ())
    wanted = sorted(amount for amount in map(present, amounts.to_pylist()) if amount is not None)
    with prepared(case, ignore=("amount",)) as table:
        target = Amount(table.rows, table.rows.source.column("amount"), float(wanted[0]), float(wanted[-1]))
        codes = [code for (code,) in table.backend.query(table.rows.select({"d": target.code().sql}), "test")]
    codes = sorted(code for code in codes if code is not None)
    assert (codes[0], codes[-1]) == (0, 2**30)
    assert list(map(target.decode(codes).get, codes)) == pytest.approx(wanted, abs=target.step)


@pytest.mark.parametrize(("shape", "target"), [("keys", None), ("weights", NoTarget())])
def test_with_no_target_each_distinct_row_has_a_d_of_its_own(shape, target):
    case = random_case(0, shape)
    with prepared(case) as table:
        assert Encoding(table, target).keys_only
        found = coded_rows(table, target)
    assert {(values, None): w for (values, _), w in found.items()} == expected_rows(case.oracle, lambda _: None)
    assert len({d for _, d in found}) == len({values for values, _ in found}) == len(found)


@pytest.mark.parametrize("shape", ["weights", "keys", "copies"])
def test_a_table_aimed_at_a_condition_is_the_table_with_that_decision(shape):
    case = random_case(0, shape, width=4)
    with prepared(case) as table:
        encoding = Encoding(table)
        for at, name in enumerate(case.conditions):
            others = [other for other in case.conditions if other != name]
            # Wrapped, since here a missing value is a class like any other, where the oracle would leave its row out.
            records = [row.values | {"d": (row.values[name],), "w": row.weight} for row in case.oracle.rows]
            oracle = Oracle(records, others, ["d"], "w")
            aimed, target = encoding.aimed_at(at)
            found = decoded(encoding, aimed, target, aimed.everything.minus(at))
            assert found == expected_rows(oracle, lambda row: row.decision[0])
            # With the target's own column too, which must tell nothing any more.
            sets = [AttributeSet.of(map(case.conditions.index, chosen)).plus(at) for chosen in subsets(others)]
            for measure in MEASURES.values():
                values = [measure.value(loss, aimed.total) for loss in Equality(aimed, measure).losses(sets)]
                assert values == pytest.approx([oracle.value(measure.name, chosen) for chosen in subsets(others)])
