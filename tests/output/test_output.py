"""Files that are whole or absent, and text that cannot act on whatever shows it."""

import csv
import io
import json
import math
import os
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.output import files

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


def dumped(result, format):
    result.dump(format, file := io.BytesIO())
    return file.getvalue().decode()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(path, []) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_text()) == (["out.csv"], "old")


def test_a_replaced_file_stays_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    with files.replacing(path, []) as file:
        file.write(b"new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "new")


@pytest.mark.parametrize("target", ["in.csv", "soft.csv", "hard.csv", "test.csv"])
def test_no_input_is_written_over_by_any_name(target, tmp_path):
    for name in ("in.csv", "test.csv"):
        (tmp_path / name).write_text("a,d\n1,p\n2,q\n")
    (tmp_path / "soft.csv").symlink_to("in.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "in.csv")
    with rsql.table(tmp_path / "i*.csv", "d") as table, pytest.raises(rsql.InputError, match="an input"):
        table.evaluate(test=tmp_path / "test.csv").write(tmp_path / target)


def test_csv_cells_cannot_become_formulas():
    texts = [*FORMULAS, "-5", "plain"]
    with rsql.table(pa.table({"=name": texts, "d": texts}), "d", as_is=True) as table:
        rules = table.rules(method="reduct")
        for result in (rules, table.partition(), table.predict(rules)):
            cells = {cell for row in csv.reader(io.StringIO(dumped(result, "csv"))) for cell in row}
            assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@"))} == {"-5"}
            assert {f"'{formula}" for formula in FORMULAS} <= cells


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_control_characters_and_markup_are_shown_not_obeyed(format):
    data = pa.table({"a\x1b[2J": ["\x1b]0;x\x07", "[bold]\r\u202e<b>|"], "d": ["p\x9b", "q\n"]})
    with rsql.table(data, "d") as table:
        rules = table.rules(method="reduct")
        results = (rules, table.analyze(), table.partition(), table.measure(), table.predict(rules))
        shown = "".join(dumped(result, format) for result in results)
    assert shown.replace("\n", "").isprintable() and "x1b" in shown
    assert "[bold]" in shown if format == "table" else "<b>" not in shown


@pytest.mark.parametrize("extension", ["csv", "json", "parquet", "md"])
def test_rows_of_every_type_can_be_written(extension, tmp_path):
    others = [Decimal("1.10"), datetime(2020, 1, 1, tzinfo=UTC), time(1), timedelta(1), b"\xff", [1], {"k": "v"}]
    data = pa.table({"x": [math.nan, math.inf], **{f"c{at}": [v, None] for at, v in enumerate(others)}})
    with rsql.table(data, cuts={"c0": [1]}) as table:
        table.discretize().write(path := tmp_path / f"out.{extension}")
        rules = table.rules(decision="x", as_is=True)
        table.predict(rules).write(path)
    readers = {
        "csv": lambda: list(csv.DictReader(io.StringIO(path.read_text()))),
        "json": lambda: json.loads(path.read_text(), parse_constant=pytest.fail),
        "parquet": lambda: pq.read_table(path),
        "md": lambda: [line for line in path.read_text().splitlines()[2:] if line.startswith("|")],
    }
    assert len(readers[extension]()) == 2
