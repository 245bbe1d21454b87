"""The command line."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pyarrow.parquet as pq
import pytest

from rsql.cli import run
from tests.support.paths import ROOT
from tests.support.waiting import GUARD_SECONDS, eventually

TABLE = "id,plan,région,spend,d\n" + "".join(
    f"{n},{'ab'[n % 2]},{'北南西'[n % 3]},{n * 1.5},{'yes' if n % 2 and n > 20 else 'no'}\n" for n in range(60)
)
KEYS = {
    "analyze": "rows columns dependency core reduct robust rules",
    "measure": "rows blocks granularity relative_granularity dependency entropy classes",
    "partition": "blocks",
    "approximate --class yes": "lower upper boundary negative accuracy",
    "significance": "attributes",
    "core": "core",
    "reduct --method shortest": "attributes steps witnesses optimal",
    "reducts --method dynamic --subtables 2": "reducts core complete stability",
    "check -a plan,spend": "preserves minimal counterexamples",
    "discretize": "cuts dependency_before dependency_after",
    "rules": "rules",
    "evaluate --folds 2": "accuracy balanced_accuracy confusion rules",
}
COMMAND = [sys.executable, "-m", "rsql"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE, encoding="utf-8")


@pytest.fixture
def rsql(capsys):
    def call(line, *more, status=0):
        found, printed = run([*line.split(), *more]), capsys.readouterr()
        assert found == status, printed.err
        return printed

    return call


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("command", KEYS)
def test_every_command_in_every_format(rsql, command):
    line = f"{command} t.csv -d d --id id"
    assert set(KEYS[command].split()) <= set(json.loads(rsql(f"{line} --format json").out))
    assert "60 rows" in rsql(line).out
    assert "60 rows" in rsql(f"{line} --format markdown").out
    listed = records(rsql(f"{line} --format csv").out)
    assert rsql(f"{line} -o out.parquet").out == ""
    assert pq.read_table("out.parquet").column_names == list(listed[0])
    if command.split()[0] in ("significance", "core", "reduct", "reducts", "evaluate"):
        assert "no SQL form" in rsql(f"{line} --format sql", status=2).err
    else:
        assert duckdb.connect().sql(rsql(f"{line} --format sql").out).fetchall() or "check" in command


def test_keys_inside_the_json(rsql):
    def first(command, key):
        return json.loads(rsql(f"{command} t.csv -d d --id id --format json").out)[key][0]

    rule = first("rules", "rules")
    assert {"conditions", "decision", "support", "confidence", "coverage"} <= set(rule)
    assert set(rule["conditions"][0]) == {"attribute", "operator", "value"}
    assert set(rule["confidence"]) == {"numerator", "denominator", "value"}
    assert set(first("core", "columns")) == {"name", "role", "reason"}
    assert {"decision", "size", "lower", "upper", "accuracy"} <= set(first("measure", "classes"))
    assert {"values", "size", "ids"} <= set(first("partition", "blocks"))


def test_save_then_predict(rsql):
    rsql("rules t.csv -d d --method lem2 --save m.json")
    rows = records(rsql("predict t.csv --model m.json --format csv").out)
    assert len(rows) == 60 and all(row["prediction"] == row["d"] for row in rows)
    assert len(json.loads(rsql("predict t.csv --model m.json --abstain --format json").out)) == 60
    assert "first 20 rows" in rsql("predict t.csv --model m.json").out
    assert "`plan`" in rsql("predict t.csv --model m.json --format sql --dialect spark").out
    assert "an input" in rsql("predict t.csv --model m.json -o m.json", status=2).err


def test_saved_cuts_and_labels(rsql):
    rsql("discretize t.csv --cuts spend=-1,30 --labels spend=a,<=30,c --save cuts.json")
    assert {r["spend"] for r in records(rsql("discretize t.csv --cuts cuts.json --format csv").out)} == {"<=30", "c"}


def test_a_check_that_fails_exits_with_1(rsql):
    assert json.loads(rsql("check t.csv -d d -a plan --format json", status=1).out)["counterexamples"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frob t.csv", "No such command"),
        ("core", "SOURCE"),
        ("core t.csv --frob", "--frob"),
        ("core absent.csv", "absent.csv"),
        ("core t.csv -d pln", "did you mean 'plan'"),
        ("core t.csv -d spend", "continuous"),
        ("core t.csv -d d --where spend>", "predicate"),
        ("core t.csv -d d --where spend<0", "no rows"),
        ("core t.csv -d d --weight spend", "whole numbers"),
        ("core t.csv --cuts spend=x", "not a value"),
        ("core t.csv --cuts spend", "cuts file"),
        ("core t.csv --labels spend", "COL="),
        ("core t.csv --memory-limit lots", "1GB"),
        ("core t.csv --time-limit nan", "--time-limit"),
        ("core t.csv -o t.csv", "an input"),
        ("core t.csv -o out.xyz", "cannot tell the format"),
        ("core t.csv -o absent/out.csv", "no such folder"),
        ("core t.csv -o out.csv --format json", "does not match"),
        ("check t.csv -d d", "-a"),
        ("rules t.csv", "-d"),
        ("rules t.csv -d d --class maybe", "unknown class"),
        ("rules t.csv -d d --rows 99", "no rule 99"),
        ("rules t.csv -d d --format sql --dialect oracle", "unknown dialect"),
        ("rules t.csv -d d --save m.json -o ./m.json", "same file"),
        ("discretize t.csv --into binned", "--connect"),
        ("discretize t.csv --replace", "--into"),
        ("predict t.csv --model t.csv", "damaged"),
        ("core t.csv postgresql://me:secret@host/db", "me:***@"),
    ],
)
def test_bad_usage_is_one_line(rsql, line, message):
    out, error = rsql(line, status=2)
    assert out == "" and error.count("\n") == 1 and message in error
    assert os.listdir() == ["t.csv"] and Path("t.csv").read_text(encoding="utf-8") == TABLE


def test_an_engine_failure_exits_with_3(rsql):
    assert rsql("core t.csv -d d --memory-limit 1KB", status=3).err.count("\n") == 1


def test_notes_and_traces_go_to_standard_error(rsql):
    assert "Set aside: id" in rsql("core t.csv -d d --format csv").err
    assert rsql("core t.csv -d d --format csv --quiet").err == ""
    out, trace = rsql("core t.csv -d d --format json --show-sql")
    assert trace.count(" ms\n") >= json.loads(out)["queries"] > 0


def test_into_stores_rows_but_never_over_the_source(rsql):
    with duckdb.connect("db.duckdb") as connection:
        connection.execute("CREATE TABLE t AS FROM 't.csv'; CREATE VIEW v AS FROM t")
    line = "discretize --connect db.duckdb --cuts spend=30"
    rsql(f"{line} t --into binned")
    assert "--replace" in rsql(f"{line} t --into binned", status=2).err
    rsql(f"{line} t --into binned --replace --where id<7")
    for source, target in (("t", "T"), ("t", "main.t"), ("SELECT * FROM t", "t"), ("v", "t")):
        assert "the source" in rsql(f"{line} --replace --into {target}", source, status=2).err
    with duckdb.connect("db.duckdb") as connection:
        assert connection.sql("SELECT spend, COUNT(*) FROM binned GROUP BY 1").fetchall() == [("< 30", 7)]
        assert connection.sql("SELECT MAX(spend) FROM t").fetchall() == [(88.5,)]


def test_standard_input_in_an_ascii_locale():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*COMMAND, "partition", "-"], input=TABLE.encode(), capture_output=True, env=ascii_only)
    assert done.returncode == 0 and "北" in done.stdout.decode(), done.stderr


def test_help_in_a_narrow_encoding():
    done = subprocess.run(
        [*COMMAND, "reduct", "-h"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "latin-1"}
    )
    assert done.returncode == 0 and b"--epsilon" in done.stdout


@pytest.mark.parametrize("format", ["csv", "table"])
def test_a_closed_pipe_ends_quietly(format):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "discretize", "t.csv", "--format", format, "-q"], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_line():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "core", "t.csv"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and done.stderr.count(b"\n") == 1 and b"No space" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_stops_a_long_query_and_cleans_up(stop, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    with duckdb.connect("db.duckdb") as connection:
        connection.execute(
            "CREATE VIEW slow AS SELECT hash(i) AS a, count(*) AS n FROM range(1000000000000) AS t(i) GROUP BY a"
        )
    with subprocess.Popen(
        [
            *COMMAND,
            "core",
            "slow",
            "--connect",
            "db.duckdb",
            "--memory-limit",
            "200MB",
            "--threads",
            "2",
            "-o",
            "out.json",
        ],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        try:
            # Only the long query spills.
            eventually(lambda: list(temporary.glob("*/spill/*")) or process.poll() is not None)
            assert os.listdir(temporary)
            process.send_signal(stop)
            assert process.wait(GUARD_SECONDS) == 130
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert os.listdir(temporary) == [] and not os.path.exists("out.json")


def test_nohup_is_respected():
    with subprocess.Popen(
        [*COMMAND, "partition", "-", "--format", "csv"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    ) as process:
        process.stdin.write(b"a\n" + b"1\n" * 100_000)  # more than a pipe holds, so rsql is reading by now
        process.send_signal(signal.SIGHUP)
        assert b"100000" in process.communicate()[0]


@pytest.mark.parametrize("name", ["temp", "main", "system", "memory", "Temp", "information_schema"])
def test_a_database_file_may_have_a_reserved_name(rsql, name):
    with duckdb.connect("db.duckdb") as connection:
        connection.execute("CREATE TABLE t AS FROM 't.csv'")
    os.rename("db.duckdb", f"{name}.duckdb")
    rsql(f"discretize t --connect {name}.duckdb --cuts spend=30 --into binned")
    assert json.loads(rsql(f"measure binned --connect {name}.duckdb --format json").out)["rows"] > 0


def test_a_glob_is_one_source_on_windows(rsql, monkeypatch):
    Path("u.csv").write_text(TABLE, encoding="utf-8")
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sys.argv", ["rsql", "measure", "*.csv", "--format", "json"])
    assert run() == 0


def test_time_zones_are_installed_with_rsql():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert "tzdata" in project["dependencies"]
