"""Parquet that PyArrow reads and DuckDB does not."""

import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.sources.parquet.arrow_note import duration_units

SPLIT = {"use_dictionary": False, "column_encoding": {"x": "BYTE_STREAM_SPLIT"}}
AMOUNTS = [Decimal("-1.25"), Decimal("0.00"), Decimal("7.50"), None]
FILES = {
    "split decimals": (pa.array(AMOUNTS, pa.decimal128(20, 2)), SPLIT),
    "split short decimals": (pa.array(AMOUNTS, pa.decimal128(5, 2)), SPLIT),
    "split halves": (pa.array([-1.25, 0.0, 7.5, None]).cast(pa.float16()), SPLIT),
    "split bytes": (pa.array([b"ab", b"ba", b"\0\0", None], pa.binary(2)), SPLIT),
    "split integers": (pa.array([-1, 0, 2**40, None]), SPLIT),
    # The first is some 30,000 years ago, before the day that INT96 counts from.
    "distant int96": (
        pa.array([-(10**15), 0, 10**12, None], pa.timestamp("ms")),
        {"use_deprecated_int96_timestamps": True},
    ),
}


def write(path, name):
    values, options = FILES[name]
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"id": range(4), "x": values, "d": list("pqrs")}), path, **options)
    return path


@pytest.mark.parametrize("name", FILES)
def test_every_value_is_read(name, command, tmp_path):
    path = write(tmp_path / "t.parquet", name)
    found = json.loads(
        command("measure", path, "-d", "d", "-a", "x", "--missing", "drop", "--as-is", "--format", "json")
    )
    assert (found["rows"], found["blocks"], found["dependency"]["value"]) == (3, 3, 1)


@pytest.mark.parametrize("name", FILES)
def test_default_roles_and_row_output_read_it_too(name, tmp_path):
    with rsql.table(write(tmp_path / "t.parquet", name), "d") as table:
        assert table.analyze().rows == 4
        rows = table.predict(table.rules("id", method="reduct", as_is=True)).to_arrow().sort_by("id")
    assert rows["prediction"].to_pylist() == list("pqrs")
    assert rows["x"].is_null().to_pylist() == [False, False, False, True]


def test_values_keep_their_type_and_order(tmp_path):
    with rsql.table(write(tmp_path / "t.parquet", "split decimals"), "x", as_is=True) as table:
        assert [entry.decision for entry in table.measure().classes] == AMOUNTS[:3]
    with rsql.table(write(tmp_path / "t.parquet", "distant int96"), "d", where="id IN (1, 2)", as_is=True) as table:
        found = [rule.conditions[0].value for rule in table.rules("x", method="reduct")]
    assert found == [datetime(1970, 1, 1), datetime(2001, 9, 9, 1, 46, 40)]


def test_legacy_decimals_with_no_scale_are_whole_numbers(tmp_path):
    path, amounts = tmp_path / "t.parquet", [Decimal(-3), Decimal(1), Decimal(200)]
    pq.write_table(pa.table({"x": pa.array(amounts, pa.decimal128(13, 0)), "y": list("pqr")}), path, store_schema=False)
    # In the footer's Thrift: DECIMAL, scale 0, precision 13 and a logical type become DECIMAL and precision 13.
    modern, legacy = bytes.fromhex("250a 1500 151a 2c5c1500151a0000"), bytes.fromhex("250a 251a")
    whole = path.read_bytes()
    assert whole.count(modern) == 1
    footer = int.from_bytes(whole[-8:-4], "little") - len(modern) + len(legacy)
    path.write_bytes(whole[:-8].replace(modern, legacy) + footer.to_bytes(4, "little") + whole[-4:])
    with rsql.table(path, "x", as_is=True) as table:
        assert [entry.decision for entry in table.measure().classes] == amounts


def test_one_such_file_among_others_keeps_the_folder_s_keys(tmp_path):
    (tmp_path / "t").mkdir()
    write(tmp_path / "t" / "shop=b" / "0.parquet", "split decimals")
    plain = pq.read_table(write(tmp_path / "t" / "shop=a" / "0.parquet", "split decimals"))
    pq.write_table(plain, tmp_path / "t" / "shop=a" / "0.parquet")
    with rsql.table(tmp_path / "t", "d", as_is=True) as table:
        assert (table.measure(["x"]).blocks, table.measure(["x", "shop"]).blocks) == (4, 8)


def test_a_file_that_neither_reads_is_refused_in_one_line(tmp_path):
    path = write(tmp_path / "t.parquet", "split decimals")
    whole = path.read_bytes()
    footer = int.from_bytes(whole[-8:-4], "little") + 8
    path.write_bytes(whole[:4] + b"\xff" * (len(whole) - footer - 4) + whole[-footer:])
    with pytest.raises(rsql.RsqlError) as refusal, rsql.table(path, "d") as table:
        table.measure()
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("writer", ["pyarrow", "polars"])
def test_the_units_of_durations_are_found_among_other_columns(writer, tmp_path):
    columns = {unit: pa.array([5], pa.duration(unit)) for unit in ("ms", "us", "ns")}
    data = pa.table({"n": [5], "list": [[1]], **columns, "text": ["a"]})
    if writer == "polars":
        pytest.importorskip("polars").from_arrow(data).write_parquet(tmp_path / "t.parquet")
    else:
        pq.write_table(data, tmp_path / "t.parquet")
    note = pq.read_metadata(tmp_path / "t.parquet").metadata[b"ARROW:schema"]
    assert duration_units(note) == [None, None, "ms", "us", "ns", None]
    assert duration_units(note[:40]) == duration_units(b"?") == []
