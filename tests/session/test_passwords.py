"""A password that is given in the wrong place is not shown."""

import traceback
from pathlib import Path

import pyarrow as pa
import pytest

import rsql
from rsql.cli import run

SECRET = "hunter" + "2"
STRINGS = [
    f"postgresql://ana:{SECRET}@127.0.0.1/shop",
    f"postgresql:/ana:{SECRET}@127.0.0.1/shop",
    f"postgres://ana@corp:a/b@{SECRET}@127.0.0.1/shop",
    f"postgresql://ana:two {SECRET}@127.0.0.1/shop",
    f"ana:{SECRET}@127.0.0.1/shop",
    f"host=127.0.0.1 password = {SECRET}",
    f"host=127.0.0.1 PASSWORD='two {SECRET}'",
    f"sc://127.0.0.1/;token={SECRET}",
]


def shown(call):
    with pytest.raises(rsql.RsqlError) as caught:
        call()
    return "".join(traceback.format_exception(caught.value)) + repr(caught.value) + str(caught.value.sql)


@pytest.mark.parametrize("text", STRINGS)
def test_errors_and_their_causes_are_masked(text, capsys):
    with rsql.table(pa.table({"a": [1]})) as table:
        calls = [lambda: rsql.table(text), lambda: rsql.table(Path(text)), lambda: table.predict(text)]
        assert SECRET not in "".join(map(shown, [*calls, lambda: table.measure([text])]))
    assert run(["core", text]) == run(["core", "a.csv", text]) == 2
    assert SECRET not in capsys.readouterr().err


@pytest.mark.parametrize("text", STRINGS)
def test_a_connection_string_as_a_table_is_not_sent(fast_engine, text, capsys):
    with rsql.connect(fast_engine.target, show_sql=True) as database:
        assert SECRET not in shown(lambda: database.table(text).measure())
    assert SECRET not in capsys.readouterr().err


def test_traces_reports_and_engine_errors_are_masked(fast_engine, capsys):
    name = fast_engine.load(pa.table({"a": ["x", "y"], "d": [0, 1]}))
    with rsql.connect(fast_engine.target, show_sql=True) as database:
        report = database.table(f"SELECT * FROM {name} WHERE a <> '{STRINGS[0]}'", "d").analyze().to_html()
        failure = shown(lambda: database.table(f"SELECT CAST('{STRINGS[0]}' AS INT) AS d").measure())
    assert SECRET not in report + failure + capsys.readouterr().err
