"""What a table remembers between calls, and what it must not."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from fractions import Fraction

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from planted import planted

import rsql
from tests.support.waiting import TICK

CONSISTENT, CLASHING = "a,d\n1,x\n2,y\n", "a,d\n1,x\n1,y\n2,y\n3,x\n"


def test_a_view_over_a_changing_file_is_read_afresh(tmp_path):
    file, path = tmp_path / "t.csv", str(tmp_path / "db.duckdb")
    file.write_text(CONSISTENT)
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE VIEW v AS FROM '{file}'")
    with rsql.connect(path) as database:
        table = database.table("v", "d")
        assert table.dependency() == 1
        file.write_text(CLASHING)
        assert table.dependency() == Fraction(1, 2)


def test_a_filter_that_reads_other_data_is_applied_afresh(tmp_path):
    (tmp_path / "t.csv").write_text(CLASHING)
    (keys := tmp_path / "k.csv").write_text("k\n2\n3\n")
    with rsql.table(tmp_path / "t.csv", "d", where=f"a IN (SELECT k FROM '{keys}')") as table:
        assert table.dependency() == 1
        keys.write_text("k\n1\n2\n")
        assert table.dependency() == Fraction(1, 3)
        with pytest.raises(rsql.InputError, match="other rows in each query"):
            table.dependency(where=f"a IN (SELECT k FROM '{keys}' USING SAMPLE 1)")


@pytest.mark.parametrize("pattern", ["", "*.csv"])
def test_new_files_in_a_folder_are_seen(tmp_path, pattern):
    (tmp_path / "1.csv").write_text(CONSISTENT)
    with rsql.table(tmp_path / pattern, "d") as table:
        assert table.dependency() == 1
        (tmp_path / "2.csv").write_text("a,d\n1,y\n3,x\n")
        assert table.dependency() == Fraction(1, 2)


def test_each_table_copies_a_frame_when_it_opens():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "d": list("xyxy")})
    with rsql.connect() as database:
        before = database.table(frame, "d")
        frame.loc[1, "a"] = 1
        assert (before.dependency(), database.table(frame, "d").dependency()) == (1, Fraction(1, 2))


def test_a_rewritten_file_replaces_its_copy(tmp_path):
    (file := tmp_path / "t.csv").write_text(CONSISTENT)
    with rsql.connect() as database:
        table = database.table(file, "d")
        for rows in range(1, 4):
            file.write_text(CONSISTENT + "3,x\n" * rows)
            assert table.measure().rows == 2 + rows
        assert database.session.backend.query("SELECT COUNT(*) FROM duckdb_tables()", "test") == [(1,)]


def test_a_kept_exception_does_not_break_the_next_call(fast_engine):
    with rsql.connect(fast_engine.target) as database:
        table = database.table(fast_engine.load(planted(100, 3, 2)[0]), "decision")
        with pytest.raises(rsql.InputError) as kept:
            table.evaluate(method="oops")
        assert table.dependency() == 1
        assert "oops" in str(kept.value)


@pytest.mark.parametrize("ticks", [10, 11])  # a limit may be noticed before a statement, or as it starts
def test_a_time_limit_spares_the_users_duckdb_transaction(clock, ticks):
    with duckdb.connect() as connection:
        connection.begin()
        connection.from_arrow(planted(3000, 30, noise=0.05)[0]).create("uncommitted")
        with pytest.raises(rsql.TimeLimitError):
            rsql.connect(connection).table("uncommitted", "decision").reduct(method="greedy", time_limit=ticks * TICK)
        assert connection.execute("SELECT COUNT(*) FROM uncommitted").fetchall() == [(3000,)]


def test_samples_do_not_lose_heavy_rows():
    data, _ = planted(90_000, 16, 2, seed=1)
    heavy = [True] * 4 + [False] * (len(data) - 4)
    decisions = [3 if vip else d for vip, d in zip(heavy, data["decision"].to_pylist(), strict=True)]
    data = data.drop_columns("decision").append_column("d", pa.array(decisions)).append_column("vip", pa.array(heavy))
    with rsql.table(
        data.append_column("w", pa.array([10**5 if vip else 1 for vip in heavy])), "d", weight="w"
    ) as table:
        rules, robust = table.rules(), table.reduct(method="robust")
    assert 3 in {rules.default, *(rule.decision for rule in rules)}
    assert float(robust.curve[0].in_sample) == pytest.approx(400_000 / 489_996, abs=0.02)


def test_roles_and_dropped_rows_do_not_depend_on_the_route(tmp_path):
    rng = random.Random(0)
    lines = [f"{f'n{at}' if at < 30 else ''},{rng.randrange(2) if at else ''},{rng.randrange(2)}" for at in range(200)]
    (file := tmp_path / "t.csv").write_text("\n".join(["note,a,d", *lines]))
    with rsql.table(file, "d") as table:
        assert table.measure().columns == table.measure(where="true").columns
        assert table.partition(["note"], missing="drop").rows == 29
        assert table.evaluate(test=file, missing="drop").tested == table.evaluate(missing="drop").tested == 199


def test_new_cuts_replace_the_old_labels():
    data = pa.table({"a": [1, 2, 3], "b": [1, 2, 3], "d": [0, 1, 1]})
    with rsql.table(data, "d", cuts={"a": [2]}, labels={"a": ["low", "high"]}) as table:
        assert table.dependency(["b"], cuts={"b": [3]}) == Fraction(1, 3)


@pytest.mark.parametrize("in_snapshot", [False, True])
def test_threads_that_share_a_database_get_their_own_answers(fast_engine, in_snapshot):
    data = planted(200, 4, 3)[0]
    with rsql.connect(fast_engine.target) as database:
        table = database.table(fast_engine.load(data), "decision")

        def answer(count):
            columns = [name for name in data.column_names if name != "decision"][: count % 4 + 1]
            rows = table.approximate(0, attributes=columns).to_arrow()
            return table.granularity(columns), sorted(map(str, rows.to_pylist()))

        expected = [answer(count) for count in range(4)]
        with database.snapshot() if in_snapshot else nullcontext(), ThreadPoolExecutor(4) as pool:
            assert list(pool.map(answer, range(16))) == expected * 4


@pytest.mark.parametrize(
    "view", ["FROM t USING SAMPLE 50% (bernoulli)", "FROM t WHERE coin()", "FROM t ORDER BY uuid() LIMIT 500"]
)
def test_a_view_that_varies_is_run_once(view):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT i AS a, i % 2 AS d FROM range(1000) AS r(i)")
        connection.execute(f"CREATE MACRO coin() AS random() < 0.5; CREATE VIEW w AS {view}; CREATE VIEW v AS FROM w")
        database = rsql.connect(connection)
        table = database.table("v", "d", as_is=True)
        with database.snapshot():
            first, second = (sorted(table.approximate(0).to_arrow()["a"].to_pylist()) for _ in range(2))
            assert first == second
        assert table.dependency() == 1


def test_tables_and_plain_views_are_not_copied():
    statements = []
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT i % 3 AS a, i % 2 AS d FROM range(99) AS r(i)")
        connection.execute("CREATE VIEW v AS SELECT nullif(a, 1) + 1 AS a, t.d FROM t JOIN t AS u USING (a)")
        database = rsql.connect(connection, show_sql=lambda sql, _: statements.append(sql))
        assert database.table("t", "d").dependency() == database.table("v", "d").dependency() == 0
    assert not [sql for sql in statements if re.match(r"CREATE .* AS SELECT \* FROM [tv]$", sql)]


def test_a_file_that_changes_in_a_snapshot_is_not_mixed_in(tmp_path):
    (text := tmp_path / "t.csv").write_text(CONSISTENT)
    pq.write_table(pa.table({"a": [1, 2], "d": [0, 1]}), parquet := tmp_path / "t.parquet")
    with rsql.connect() as database:
        copied, in_place = database.table(text, "d"), database.table(parquet, "d")
        with database.snapshot():
            assert copied.dependency() == in_place.dependency() == 1
            text.write_text(CLASHING)
            pq.write_table(pa.table({"a": [1, 1, 2], "d": [0, 1, 1]}), parquet)
            assert copied.dependency() == 1
            with pytest.raises(rsql.EngineError, match="changed while"):
                in_place.dependency()
        assert (copied.dependency(), in_place.dependency()) == (Fraction(1, 2), Fraction(1, 3))
