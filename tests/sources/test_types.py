"""The typing rules that all text formats share."""

import math
from datetime import date, datetime

import pytest

from rsql.errors import InputError
from rsql.sources.text import forms
from tests.support.reading import read, saved


def column(folder, cells, delimiter=",", **options):
    return read(
        saved(folder, f"x{delimiter}k\n" + "".join(f'"{c}"{delimiter}k{n}\n' for n, c in enumerate(cells))),
        **options,
    )


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "-2", "", "?", "NA", "N/A", "NaN", "null", "#N/A"], "integer", [1, -2, *[None] * 7]),
        (["1", "1.0", "1e3", ".5", "NaN", "-inf"], "float", [1, 1, 1000, 0.5, None, -math.inf]),
        (["1.234", "2.500"], "float", [1.234, 2.5]),
        (["1,234,567", "1,234", "12,34,567", "−5"], "integer", [1234567, 1234, 1234567, -5]),
        (["9007199254740993", "1"], "integer", [9007199254740993, 1]),
        (["NA", "EU", "?", ""], "text", ["NA", "EU", None, None]),
        (["2026-03-04", "NA"], "date", [date(2026, 3, 4), None]),
        (["03.04.2026"], "date", [date(2026, 4, 3)]),
        (
            ["2026-03-04T10:30", "2026-03-05"],
            "timestamp",
            [datetime(2026, 3, 4, 10, 30), datetime(2026, 3, 5)],
        ),
        (["3/14/26 1:05 PM"], "timestamp", [datetime(2026, 3, 14, 13, 5)]),
        (["2026-03-04T10:30:00+01:00"], "instant", [datetime(2026, 3, 4, 9, 30)]),
    ],
)
def test_typed(tmp_path, cells, kind, values):
    found = column(tmp_path, cells)
    assert (found.kinds[0], found.columns["x"]) == (kind, values)


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["y", "n", "t", "f"], None),
        (["true", "false", "TRUE"], None),
        (["007", "7"], None),
        (["1.2.10", "1.2.11"], None),
        (["12345678901234567890123", "12345678901234567890124"], None),
        (["9007199254740993", "0.5"], "'9007199254740993'"),
        (["1", "2", "3", "4", "oops", "NA"], "'oops'"),
        (["1.5", "2,5"], "'2,5'"),
        (["$5", "$6"], "'$5'"),
        (["2026-02-30", "2026-02-01"], "'2026-02-30'"),
        (["2026-03-04 10:30:00+01:00", "2026-03-04 10:30:00"], "time zone"),
    ],
)
def test_kept_as_spelled(tmp_path, cells, named):
    found = column(tmp_path, cells)
    assert found.columns["x"] == cells
    assert named in found.notices if named else not found.notices


@pytest.mark.parametrize(("late", "expected"), [("1.4", [1.0, 1.4]), ("01", ["1", "01"])])
def test_types_come_from_all_rows(tmp_path, late, expected):
    assert read(saved(tmp_path, "x\n" + "1\n" * 30_000 + late)).columns["x"][-2:] == expected


def test_many_distinct_values(tmp_path, monkeypatch):
    monkeypatch.setattr(forms, "_MANY_ROWS", 100)
    found = read(saved(tmp_path, "x,y\n" + "".join(f"{n},{n % 2}\n" for n in range(21_000)) + "NA,1\n0.5,1\n"))
    assert found.columns["x"][-3:] == [20_999, None, 0.5]
    assert [c.values for c in found.source.columns] == [None, {0, 1}]


def test_ambiguous_decimal_mark(tmp_path):
    with pytest.raises(InputError, match=r"column 'x': '1\.234'.*--decimal"):
        column(tmp_path, ["1.234", "5"], ";")
    assert column(tmp_path, ["1.234", "5"], ";", decimal=",").columns["x"] == [1234, 5]
    assert column(tmp_path, ["1.234", "5"], ";", decimal=".").columns["x"] == [1.234, 5]
    assert read(saved(tmp_path, "a;b\n1.234;0,5\n")).columns == {"a": [1234], "b": [0.5]}
    found = column(tmp_path, ["1,234"])
    assert found.columns["x"] == [1234] and "thousands" in found.notices


def test_ambiguous_dates(tmp_path):
    with pytest.raises(InputError, match=r"column 'x': '03/04/2026'.*--date-format '%d/%m/%Y'"):
        column(tmp_path, ["03/04/2026"])
    assert column(tmp_path, ["03/04/2026"], date_format="%m/%d/%Y").columns["x"] == [date(2026, 3, 4)]
    assert read(saved(tmp_path, "a,b\n03/04/2026,25/04/2026\n")).columns["a"] == [date(2026, 4, 3)]


def test_date_format(tmp_path):
    assert column(tmp_path, ["20260304", "?"], date_format="%Y%m%d").columns["x"] == [date(2026, 3, 4), None]
    found = column(tmp_path, ["03/04/2026", "soon"], date_format="%d/%m/%Y")
    assert found.columns["x"] == ["03/04/2026", "soon"] and "'soon'" in found.notices


def test_text_columns(tmp_path):
    assert column(tmp_path, ["1.0", "03/04/2026"], text_columns=("X",)).columns["x"] == ["1.0", "03/04/2026"]
    with pytest.raises(InputError, match="unknown column"):
        column(tmp_path, ["1"], text_columns=("z",))
