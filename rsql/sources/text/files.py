"""Loads one or many files of a format other than Parquet into a grid, and types it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.errors import InputError, require
from rsql.sources import paths
from rsql.sources.names import at_most_three, distinct_names, not_everywhere, shadowed_keys
from rsql.sources.source import ReadOptions, Source
from rsql.sources.text import grid
from rsql.sources.text.delimited import read_delimited
from rsql.sources.text.grid import Sheet
from rsql.sources.text.typed import typed_source


def open_text_files(
    backend: DuckDBBackend, found: list[paths.Found], kind: str, options: ReadOptions, title: str
) -> Source:
    settings: set[str | None] = {None}
    if kind == "csv":
        read = [read_delimited(file.path, file.label, options) for file in found]
        sheets, settings = [each.sheet for each in read], {each.settings for each in read}
    else:
        reader = _reader(kind)
        sheets = [reader(file.path, file.label, options) for file in found]
    alike = all(sheet.names == sheets[0].names for sheet in sheets) and not any(file.keys for file in found)
    sheet = _stacked(sheets) if alike else _aligned(sheets, found)
    width = len(sheet.names)
    if alike and len(settings) == 1 and None not in settings:
        scan = f"read_csv({paths.as_sql([file.path for file in found])}, {settings.pop()})"
        if loaded := _try_scan(backend, scan, width):
            return typed_source(backend, loaded, sheet, options, title, scan)
    return typed_source(backend, grid.from_rows(backend, sheet.rows, width), sheet, options, title)


def _reader(kind: str) -> Callable[[str, str, ReadOptions], Sheet]:
    if kind == "workbook":
        from rsql.sources.text.workbook import read_workbook

        return read_workbook
    if kind == "arff":
        from rsql.sources.text.arff_files import read_arff

        return read_arff
    from rsql.sources.text.jsonl import read_jsonl

    return read_jsonl


def _try_scan(backend: DuckDBBackend, scan: str, width: int) -> grid.Grid | None:
    """None where DuckDB refuses. The slower reader then copes, as with mixed line ends, or names the line."""
    with suppress(InputError):
        if backend.borrowed:
            # A failure would abort the open transaction, so it has to happen on another connection.
            with backend.connection.cursor() as cursor:
                DuckDBBackend(cursor).query(f"SELECT count(COLUMNS(*)) FROM {scan}")
        return grid.from_scan(backend, scan, width)
    return None


def _stacked(sheets: list[Sheet]) -> Sheet:
    return replace(
        sheets[0],
        rows=(row for sheet in sheets for row in sheet.rows),
        notices=at_most_three([notice for sheet in sheets for notice in sheet.notices]),
        text=frozenset(name for sheet in sheets for name in sheet.text),
        nested=frozenset(name for sheet in sheets for name in sheet.nested),
    )


def _aligned(sheets: list[Sheet], found: list[paths.Found]) -> Sheet:
    """The rows of files whose columns differ or lie in folder names, matched by name."""
    places = [{name: place for place, name in enumerate(distinct_names(sheet.names)[0])} for sheet in sheets]
    for own, file in zip(places, found, strict=True):
        require(
            not own.keys().isdisjoint(places[0]),
            f"{found[0].label} and {file.label} have no column in common",
        )
    names = list(dict.fromkeys(name for own in places for name in own))
    keys = dict.fromkeys(key for file in found for key in file.keys)
    added = [key for key in keys if key not in names]

    def rows() -> Iterator[Sequence[str]]:
        for sheet, own, file in zip(sheets, places, found, strict=True):
            from_folders = [file.keys.get(key, "") for key in added]
            for row in sheet.rows:
                is_spacer = sheet.has_spacers and not "".join(row).strip()
                cells = [row[own[name]] if name in own else "" for name in names]
                yield cells + ([""] * len(added) if is_spacer else from_folders)

    whole = _stacked(sheets)
    notices = whole.notices + not_everywhere(names, places) + shadowed_keys(keys, names)
    return replace(whole, names=names + added, rows=rows(), notices=notices)
