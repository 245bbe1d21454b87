"""JSON Lines, workbooks and ARFF."""

from datetime import date, datetime

import openpyxl
import pytest

from rsql.errors import InputError
from tests.support.paths import shared
from tests.support.reading import read, saved


def test_json_lines(tmp_path):
    lines = '{"a": 1, "A": "007", "ok": true, "n": 9007199254740993}\n\n{}\n'
    lines += '{"a": 1.234, "tags": ["x"], "t": "1,5"}\n'
    found = read(saved(tmp_path, lines, "t.jsonl"))
    assert found.columns == {
        "a": [1, None, 1.234],
        "A": ["007", None, None],
        "ok": ["true", None, None],
        "n": [9007199254740993, None, None],
        "tags": [None, None, '["x"]'],
        "t": [None, None, 1.5],
    }
    assert found.source.column("tags").kind == "nested"
    with pytest.raises(InputError, match="line 2"):
        read(saved(tmp_path, '{"a": 1}\n{"a": ', "t.jsonl"))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    sheet.append(["Sales"])
    sheet.append([])
    sheet.append([None, "code", "n", "x", "day", "at"])
    sheet.append([None, "007", 2, 1.234, date(2026, 3, 4), datetime(2026, 3, 4, 10, 30)])
    sheet.append([])
    sheet.append([None, 8, "#N/A", 1e20, date(2026, 4, 3), datetime(2026, 3, 5)])
    book.create_sheet("Other").append(["a"])
    book["Other"].append([True])
    book.save(path := tmp_path / "t.xlsx")
    found = read(path)
    assert found.columns == {
        "code": ["007", "8"],
        "n": [2, None],
        "x": [1.234, 1e20],
        "day": [date(2026, 3, 4), date(2026, 4, 3)],
        "at": [datetime(2026, 3, 4, 10, 30), datetime(2026, 3, 5)],
    }
    assert "--sheet" in found.notices
    assert read(path, decimal=",").columns == found.columns
    assert read(path, sheet="other").columns == {"a": ["TRUE"]}
    with pytest.raises(InputError, match="did you mean 'Data'"):
        read(path, sheet="Dta")
    with pytest.raises(InputError, match="as a workbook"):
        read(saved(tmp_path, path.read_bytes()[:500], "cut.xlsx"))


ARFF = """% a comment
@RELATION r
@attribute 'a b' integer [1,10]
@attribute\tc\t{1,2}
@attribute d date "yyyy-MM-dd"
@data
1.5,2,2026-03-04
?,1,?
"""


def test_arff(tmp_path):
    found = read(saved(tmp_path, ARFF, "t.arff"))
    assert found.columns == {"a b": [1.5, None], "c": ["2", "1"], "d": [date(2026, 3, 4), None]}
    with pytest.raises(InputError, match="line 9"):
        read(saved(tmp_path, ARFF + "1,3,?\n", "t.arff"))
    sparse = "@relation r\n@attribute a real\n@attribute b {n,y}\n@data\n{0 4}\n{1 y}\n"
    assert read(saved(tmp_path, sparse, "t.arff")).columns == {"a": [4, 0], "b": ["n", "y"]}


@pytest.mark.parametrize("name", ["glass", "vote"])
def test_real_arff_equals_its_csv(name):
    assert read(shared(f"formats/{name}.arff")).columns == read(shared(f"data/{name}.csv")).columns


@pytest.mark.parametrize(("name", "shape"), [("breast.w.arff", (10, 699)), ("Immunotherapy.xlsx", (8, 90))])
def test_real_files(name, shape):
    columns = list(read(shared(f"formats/{name}")).columns.values())
    assert (len(columns), len(columns[0])) == shape
