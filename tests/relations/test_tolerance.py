"""What is special about missing="any". The property tests in other files cover it with the other policies."""

from fractions import Fraction

import pyarrow as pa
import pytest
from planted import planted

import rsql
from rsql.relations import tolerance
from tests.support.tables import Case, random_case


def test_matching_is_not_transitive():
    case = Case({"a": [1, None, 2], "d": ["x", "x", "y"]}, ["a"], missing="any")
    with case.open() as table:
        assert table.granularity() == Fraction(2 + 3 + 2, 9)
        assert table.dependency() == Fraction(1, 3)
        rows = table.approximate("x").every_row().to_arrow().sort_by("id")
    assert rows["membership"].to_pylist() == pytest.approx([1, 2 / 3, 1 / 2])
    assert rows["region"].to_pylist() == ["positive", "boundary", "boundary"]


def test_a_missing_value_tells_nothing_apart():
    case = Case({"a": [1, None], "b": [1, 2], "d": ["x", "y"]}, ["a", "b"])
    with case.open() as table:
        assert list(table.reducts()) == [["a"], ["b"]]
        assert list(table.reducts(missing="any")) == [["b"]]


@pytest.mark.parametrize("measure", ["dependency", "decisions", "granularity"])
def test_a_complete_table_is_unaffected(measure):
    with random_case(0, "plain").open(measure=measure) as table:
        assert table.reducts(missing="any").reducts == table.reducts().reducts
        assert table.measure(missing="any").classes == table.measure().classes


@pytest.mark.parametrize("command", ["core", "reduct", "reducts", "significance"])
def test_entropy_is_refused(command):
    with random_case(0, missing="any").open() as table, pytest.raises(rsql.RsqlError, match="no definition"):
        getattr(table, command)(measure="entropy")


def test_too_many_patterns_are_refused(monkeypatch):
    monkeypatch.setattr(tolerance, "MAX_ROWS_TIMES_PATTERNS", 10)
    with random_case(0, missing="any").open() as table, pytest.raises(rsql.RsqlError, match="--ignore"):
        table.core()


def test_gaps_in_irrelevant_columns_leave_the_planted_reduct():
    data, names = planted(25_000, 12, 4)
    for step, name in zip((17, 19, 23), (n for n in data.column_names if n not in names), strict=False):
        holed = [value if at % step else None for at, value in enumerate(data[name].to_pylist())]
        data = data.set_column(data.column_names.index(name), name, pa.array(holed))
    with rsql.table(data, "decision", as_is=True, missing="any") as table:
        assert table.reduct().attributes == names
