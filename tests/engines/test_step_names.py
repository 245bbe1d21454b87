"""A step in a WITH clause must not hide a user's table that has its name."""

from contextlib import contextmanager

import pyarrow as pa
import pytest

import rsql

NAMES = ["cells", "blocks", "keyed", "mixed", "counts", "decision_table"]
# The decision is a XOR b, but for the last row, which contradicts the first.
ROWS = [(a, b, c, a ^ b) for a in (0, 1) for b in (0, 1) for c in (0, 1, 2)] + [(0, 0, 0, 1)]
DATA = pa.table(dict(zip("abcd", zip(*ROWS, strict=True), strict=True)))
CALLS = [
    lambda table: table.measure(),
    lambda table: table.reduct(),
    lambda table: table.reducts(),
    lambda table: table.reduct(method="greedy", measure="entropy"),
    lambda table: table.reduct(missing="any"),
    lambda table: table.approximate(1),
    lambda table: table.rules(),
    lambda table: table.rules(method="lem2"),
    lambda table: table.analyze(),
]


@contextmanager
def stored_as(engine, name):
    loaded = engine.load(DATA)
    engine.run(f"ALTER TABLE {loaded} RENAME TO {name}")
    try:
        yield
    finally:
        engine.run(f"DROP TABLE {name}")


def answers(table, calls):
    found = [call(table).to_dict() for call in calls]
    return [{key: value for key, value in each.items() if key not in ("source", "queries")} for each in found]


@pytest.fixture(scope="module")
def expected():
    return answers(rsql.table(DATA, "d"), CALLS)


@pytest.mark.parametrize("name", NAMES)
def test_a_table_named_like_a_step(engine, name, expected):
    calls = CALLS[:2] if engine.name == "spark" else CALLS  # each query is slow there
    with stored_as(engine, name), rsql.connect(engine.target) as database:
        table = database.table(name, "d")
        assert answers(table, calls) == expected[: len(calls)]
        assert engine.run(table.measure().to_sql())[0][:2] == (13, 12)
        assert engine.run(table.approximate(1).to_sql())[0][:4] == (6, 8, 2, 5)


@pytest.mark.parametrize("name", [*NAMES, "coded_rows", "patterns"])
@pytest.mark.parametrize(
    ("source", "where"),
    [("{0}", None), ("SELECT {0}.* FROM {0}", None), ("{0}", "c IN (SELECT c FROM {0})")],
)
def test_with_no_temporary_tables(postgres_engine, name, source, where, expected):
    import psycopg

    with stored_as(postgres_engine, name), psycopg.connect(postgres_engine.target) as connection:
        connection.read_only = True
        table = rsql.connect(connection).table(source.format(name), "d", where=where and where.format(name))
        assert answers(table, CALLS) == expected
