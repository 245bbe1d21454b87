"""CSV and its kin. DuckDB's sniffer is never used, because it drops rows and rewrites values."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

from rsql.engines.duckdb.dialect import DuckDB
from rsql.errors import InputError, require
from rsql.sources import paths
from rsql.sources.names import by_position
from rsql.sources.source import ReadOptions
from rsql.sources.text import streams
from rsql.sources.text.grid import WIDE, Sheet
from rsql.sources.text.header import HEAD_ROWS, find_header

# On a tie the earlier wins: a comma is the likeliest to turn up inside the cells of another kind of file.
_DELIMITERS = "\t;|,"
_HEAD_CHARACTERS = 100_000  # each delimiter is tried on the first lines, so of a very wide file only a few are taken
# Below this size, Python reads a wide file sooner than DuckDB has planned its columns.
_SMALL_BYTES = 2_000_000
_LONGEST_CELL = 2**31 - 1  # the most that the csv module takes on every platform


def read_delimited(path: str, label: str, options: ReadOptions) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = _first_lines(path, label, options)
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])  # Excel's convention
    lines = lines[bool(declared) :]
    delimiter = _given_delimiter(options) or (declared[1] if declared else _likeliest_delimiter(lines))
    header = find_header(_head(lines, delimiter), label, options.header)
    rows = _rows(path, label, options, delimiter, len(header.names), header.skip + bool(declared))
    sheet = Sheet(header.names, rows, header.notices, delimiter, has_spacers=True)
    duckdb_can = (
        header.skip == options.header
        and not declared
        and (options.encoding or "utf8").lower().replace("-", "") == "utf8"
        and paths.compression(path) in ("", ".gz")
        and delimiter != " "
        and not any('  "' in line for line in lines)  # it takes a quote after two spaces for text
        and (len(header.names) <= WIDE or os.path.getsize(path) > _SMALL_BYTES)
    )
    if not duckdb_can:
        return sheet
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in by_position(len(header.names)))
    # Small buffers let several threads parse one compressed file.
    return replace(
        sheet,
        csv_settings=f"auto_detect = false, header = {str(options.header).lower()}, "
        f"delim = {DuckDB().string(delimiter)}, quote = '\"', escape = '\"', "
        f"hive_partitioning = false, buffer_size = 2100000, columns = {{{columns}}}",
    )


def _first_lines(path: str, label: str, options: ReadOptions) -> list[str]:
    found, size = [], 0
    with closing(streams.lines(path, label, options.encoding)) as lines:
        for line in islice(lines, 4 * HEAD_ROWS):
            found.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(found) > 5:
                break
    return found


def _given_delimiter(options: ReadOptions) -> str | None:
    if options.delimiter is None:
        return None
    delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
    require(len(delimiter) == 1 and delimiter not in '"\r\n', "--delimiter must be one character, or tab")
    return delimiter


def _head(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEAD_ROWS))


def _likeliest_delimiter(lines: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""

    def agreement(delimiter: str) -> float:
        widths = [len(row) for row in _head(lines, delimiter) if row] or [1]
        most = max(Counter(width for width in widths if width > 1).values(), default=0)
        # One semicolon in a column of remarks does not make it a delimiter.
        # Squared, or a wrong delimiter whose stray quote swallows every line would agree with itself.
        return most**2 / len(widths) if widths[0] > 1 or 2 * most > len(widths) else 0

    scores = {d: agreement(d) for d in _DELIMITERS if any(d in line for line in lines)}
    best = max(scores, key=scores.__getitem__, default=",")
    return best if scores.get(best) else ","


def _rows(path: str, label: str, options: ReadOptions, delimiter: str, width: int, skip: int) -> Iterator[list[str]]:
    lines = _without_space_after_quotes(streams.lines(path, label, options.encoding), delimiter)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for count, row in enumerate(reader):
            if count >= skip and len(row) == width:
                yield row
            elif count >= skip and "".join(row).strip():
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(
                        f"{label}, line {line}: {len(row)} cell{'s' * (len(row) > 1)} where {width} "
                        f"{'are' if width > 1 else 'is'} expected; mend the line, or if {delimiter!r} "
                        "is not the delimiter add --delimiter"
                    )
                yield row[:width]
            elif count >= skip and width == 1:
                yield [""]  # could be a missing value, so it is counted
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{label}, line {line}: a quote is not closed, or text follows it ({error})") from error


def _without_space_after_quotes(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    padded = re.compile(rf'(?<!")((?:"")*") +(?={re.escape(delimiter)}|\r|$)')
    return (padded.sub(r"\1", line) if '" ' in line and delimiter != " " else line for line in lines)
