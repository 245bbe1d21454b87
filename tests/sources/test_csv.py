"""Delimited files as people save them."""

import bz2
import gzip
import io
import lzma
import sys
from datetime import date

import duckdb
import pytest

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.errors import InputError
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions
from tests.support.paths import shared
from tests.support.reading import read, saved

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CLEAN = "name,amount,day\nZoë,1234.5,2026-03-14\nBo,0.25,2026-04-03\n"
EXPECTED = {"name": ["Zoë", "Bo"], "amount": [1234.5, 0.25], "day": [date(2026, 3, 14), date(2026, 4, 3)]}
VARIANTS = {
    "clean": CLEAN,
    "semicolons": "name;amount;day\nZoë;1.234,5;14.03.2026\nBo;0,25;03.04.2026\n",
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "no last newline": CLEAN.strip(),
    "padded": CLEAN.replace(",", " ,\xa0 "),
    "padded quotes": CLEAN.replace("1234.5", '  "1,234.5"  '),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "rows of delimiters": CLEAN + ",,\n,,\n",
    "title": "Sales\n" + CLEAN,
    "title with a comma": "Sales, by name\n\n" + CLEAN,
    "title from a spreadsheet": "Sales,,\n,,\n" + CLEAN,
    "comments": "# made by hand\n# in March\n" + CLEAN,
    "declared delimiter": "sep=;\n" + CLEAN.replace(",", ";"),
    "closing delimiter": CLEAN.replace("\n", ",\n"),
    "closing delimiter in the header": CLEAN.replace("\n", ",\n", 1),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands with spaces": CLEAN.replace("1234.5", "1\u202f234.5"),
    "month first": CLEAN.replace("2026-03-14", "3/14/2026").replace("2026-04-03", "4/3/2026"),
    "month names": CLEAN.replace("2026-03-14", "14-Mar-26").replace("2026-04-03", '"April 3, 2026"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, variant):
    assert read(saved(tmp_path, VARIANTS[variant])).columns == EXPECTED


def test_clean_file(tmp_path):
    path = saved(tmp_path, CLEAN, "sales.csv")
    source = read(path).source
    assert (source.name, source.files, source.notices) == ("sales", (str(path),), ())
    assert source.columns[0].sql == "c0" and source.standalone


def test_what_is_skipped_is_said(tmp_path):
    assert "'Sales'" in read(saved(tmp_path, VARIANTS["title"])).notices
    assert read(saved(tmp_path, VARIANTS["rows of delimiters"])).notices == "skipped 2 empty rows"
    assert read(saved(tmp_path, "a,b\n?,?\n1,2\n")).columns == {"a": [None, 1], "b": [None, 2]}


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_compressed_whole_and_truncated(tmp_path, suffix, library):
    assert read(saved(tmp_path, library.compress(CLEAN.encode()), f"t.csv.{suffix}")).columns == EXPECTED
    long = library.compress("\n".join(f"n{n}" for n in range(60_000)).encode())
    with pytest.raises(InputError, match=r"cannot read .*ended before"):
        read(saved(tmp_path, long[: -len(long) // 4], f"t.csv.{suffix}"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    source, columns = read("-")
    assert (columns, source.standalone, source.files) == (EXPECTED, None, ())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding).columns == EXPECTED


def test_other_bytes_late_in_a_file(tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        read(saved(tmp_path, b"a,b\n" + b"x,y\n" * 30_000 + b"\xe9,y\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: 3 cells where 2"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "line 2: 3 cells where 2"),
        ("a,b\nx,y,z\nu,v,w\nr,s,t\n", "line 2: 3 cells where 2"),
        ('a,b\n"x\ny",2\n3\n', "line 4: 1 cell where 2"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "line 2: a quote"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n,\n", "no rows"),
    ],
)
def test_bad_files(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


def test_hash_and_apostrophe_are_ordinary(tmp_path):
    found = read(saved(tmp_path, 'a,b\n#N/A,\'x\n2,y\'\n3,"two\nlines ""q"""\n'))
    assert found.columns == {"a": [None, 2, 3], "b": ["'x", "y'", 'two\nlines "q"']}


def test_names_stay_as_spelled(tmp_path):
    names = ["a", "A", "a_1", "c0", 'it\'s "x"', "select", "年龄"]
    found = read(saved(tmp_path, 'a,A,a_1,c0,"it\'s ""x""",select,年龄\n1,2,3,4,5,6,7\n'))
    assert found.columns == {name: [at] for at, name in enumerate(names, 1)}
    assert read(saved(tmp_path, "c1,c0\nx,2\n")).columns == {"c1": ["x"], "c0": [2]}


def test_blank_and_repeated_names(tmp_path):
    found = read(saved(tmp_path, ",a,a\n0,x,y\n1,z,w\n"))
    assert list(found.columns) == ["column1", "a", "a_3"] and "repeats 'a'" in found.notices
    assert read(saved(tmp_path, ",a\nr,x\ns,y\nt,z\n")).columns["a"] == ["x", "y", "z"]


def test_no_header(tmp_path):
    path = saved(tmp_path, "\ufefflow,2\nlow,3\n", "car.data")
    assert read(path, header=False).columns == {"column1": ["low", "low"], "column2": [2, 3]}
    assert "--no-header" in read(path).notices


def test_delimiter_option(tmp_path):
    assert read(saved(tmp_path, "a  b\n1   x\n"), delimiter=" ").columns == {"a": [1], "b": ["x"]}
    assert read(saved(tmp_path, "a\n1,5\n2\n"), delimiter="tab").columns == {"a": [1.5, 2]}
    with pytest.raises(InputError, match="one character"):
        read(saved(tmp_path, CLEAN), delimiter="::")


def test_literal_name_is_not_a_pattern(tmp_path):
    saved(tmp_path, "a\n1\n", "i1.csv")
    assert read(saved(tmp_path, "a\n2\n", "i[1].csv")).columns == {"a": [2]}


def test_several_files(tmp_path):
    saved(tmp_path, "a,b\n1,x\n", "1.csv")
    saved(tmp_path, "a,b\n1.4,y\n", "2.csv")
    assert read(f"{tmp_path}/*.csv").columns == {"a": [1, 1.4], "b": ["x", "y"]}
    saved(tmp_path, "c;a\nz;3\n", "a=9/k=5/3.csv")
    found = read(tmp_path)
    assert found.columns == {
        "a": [1, 1.4, 3],
        "b": ["x", "y", None],
        "c": [None, None, "z"],
        "k": [None, None, 5],
    }
    assert "'b' is not in every file" in found.notices


def test_borrowed_connection_is_left_as_found(tmp_path):
    connection = duckdb.connect()
    connection.execute("BEGIN; CREATE TABLE mine AS SELECT 1 AS x")
    for variant in ("clean", "mixed line ends", "rows of delimiters"):
        assert read(saved(tmp_path, VARIANTS[variant]), connection).columns == EXPECTED
    with pytest.raises(InputError, match="line 3"):
        read(saved(tmp_path, "a,b\n1,2\n3\n"), connection)
    assert connection.execute("SHOW TABLES").fetchall() == [("mine",)]


@pytest.mark.parametrize("rows", [3, 1500])
def test_wide_file(tmp_path, rows):
    header = ",".join(f"g{n}" for n in range(600))
    lines = ["1,,?," + "xy," * 596 + "007\n", "1.0,2, b," + "xy," * 596 + "8\n", "," * 599 + "\n"]
    path = saved(tmp_path, header + "\n" + "".join(lines) * rows)
    backend = DuckDBBackend()
    with backend.scope():
        source = open_source(backend, path, ReadOptions())
        listed = ", ".join(source.columns[at].sql for at in (0, 1, 2, 599))
        found = backend.query(f"SELECT {listed}, {source.cells.texts}[:3] FROM {source.relation} LIMIT 2", "test")
        ids = backend.query(f"SELECT count(DISTINCT {source.cells.row_id}) FROM {source.relation}", "test")
    assert [row[:4] for row in found] == [(1, None, None, "007"), (1, 2, "b", "8")]
    for row in found:
        assert tuple(source.cells.spellings[at][cell] for at, cell in enumerate(row[4])) == row[:3]
    assert ids == [(2 * rows,)]


def test_real_files():
    car = read(shared("formats/car.data"), header=False).columns
    assert list(car.values()) == list(read(shared("data/car.csv")).columns.values())
    assert read(shared("data/mushroom.csv")).source.notices == ()


def test_a_wrong_delimiter_that_swallows_every_line_is_not_chosen(tmp_path):
    path = tmp_path / "quotes.csv"
    path.write_text('a,"""q"" x;",c\n' + '1,"""q"" x;",3\n' * 60)
    with (backend := DuckDBBackend()).scope():
        assert [column.name for column in open_source(backend, path, ReadOptions()).columns] == ["a", '"q" x;', "c"]
