"""The DuckDB macros give what the Python API gives."""

from fractions import Fraction

import duckdb
import pytest

import rsql
from tests.support.mixed_tables import KINDS, awkward


@pytest.mark.parametrize("seed", range(3))
def test_macros_agree_with_python(seed):
    data, names = awkward(80, seed).drop_columns(["w", "weight"]), list(KINDS)[:5]
    with duckdb.connect() as connection, rsql.table(data, "decision", as_is=True) as table:
        connection.execute(rsql.macros())
        connection.from_arrow(data).create("t")

        def call(macro, attributes, outcome=", 'decision'"):
            listed = ", ".join("'" + name.replace("'", "''") + "'" for name in attributes)
            return connection.execute(f"FROM rsql_{macro}('t', [{listed}]{outcome})").fetchall()

        for chosen in ([], names[:1], names[3:0:-1], names):
            assert Fraction(*map(int, call("dependency", chosen)[0][1:])) == table.dependency(chosen)
            assert [row[:4] for row in call("approximations", chosen)] == [c[:4] for c in table.measure(chosen).classes]
            with rsql.table(data, as_is=True) as undecided:
                assert Fraction(*map(int, call("granularity", chosen, "")[0][1:])) == undecided.granularity(chosen)
                assert [size for _, size in call("partition", chosen, "")] == [
                    b.size for b in undecided.partition(chosen).blocks
                ]
        for at, measure in enumerate(("dependency", "decisions", "granularity"), 1):
            inner = [float(a.inner) for a in table.significance(measure=measure).attributes]
            assert [row[at] for row in call("significance", names)] == pytest.approx(inner)
        assert [name for (name,) in call("core", names)] == table.core().core
        with pytest.raises(duckdb.BinderException, match="selekt"):
            call("dependency", ["n", "selekt"])
