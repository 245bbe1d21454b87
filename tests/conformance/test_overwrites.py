"""A table that a result was computed from is never replaced by it."""

import pyarrow as pa
import pytest

import rsql
from tests.support.mixed_tables import awkward


def test_into_writes_in_the_engine_and_never_over_the_source(engine):
    name = engine.load(awkward())
    with rsql.connect(engine.target) as database:
        result = database.table(name, "decision", as_is=True).approximate("x", attributes=["n"])
        result.into(f"{name}_out")
        with pytest.raises(rsql.InputError, match="already exists"):
            result.into(f"{name}_out")
        result.into(f"{name}_out", replace=True)
        with pytest.raises(rsql.InputError, match="it is the source"):
            result.into(name, replace=True)
        engine.run(f"CREATE VIEW {name}_view AS SELECT * FROM {name}")
        with pytest.raises(rsql.RsqlError, match=r"it is the source|depend on it"):
            database.table(f"{name}_view", "decision").partition(["n"]).into(name, replace=True)
    assert engine.run(f"SELECT COUNT(*) FROM {name}_out WHERE region <> 'negative'") == [(result.upper,)]


@pytest.mark.parametrize("option", ["where", "concept"])
def test_a_table_that_a_condition_reads_is_not_replaced(engine, option):
    rows = pa.table({"a": [1, 2], "d": ["x", "y"]})
    source, keys = engine.load(rows), engine.load(rows)
    given = {"concept": "a = 1", option: f"a IN (SELECT a FROM {keys})"}
    with rsql.connect(engine.target) as database, pytest.raises(rsql.InputError, match="will not replace"):
        database.table(source, "d", as_is=True).approximate(**given).into(keys, replace=True)
