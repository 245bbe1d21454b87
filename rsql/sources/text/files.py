"""Loads one or many files of a format other than Parquet into a grid, and types it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.errors import InputError, require
from rsql.sources import paths
from rsql.sources.alignment import align
from rsql.sources.names import at_most_three
from rsql.sources.source import ReadOptions, Source
from rsql.sources.text import grid
from rsql.sources.text.grid import Sheet
from rsql.sources.text.typed import typed_source


def open_text_files(backend: DuckDBBackend, found: list[paths.DataFile], options: ReadOptions, title: str) -> Source:
    read = resolve_name(paths.format_of(found[0].path).sheet_reader)
    sheets: list[Sheet] = [read(file.path, file.label, options) for file in found]
    alike = all(sheet.names == sheets[0].names for sheet in sheets) and not any(file.keys for file in found)
    sheet = _stacked(sheets) if alike else _aligned(sheets, found)
    width = len(sheet.names)
    if alike and sheet.csv_settings and all(other.csv_settings == sheet.csv_settings for other in sheets):
        scan = f"read_csv({paths.as_sql([file.path for file in found])}, {sheet.csv_settings})"
        if loaded := _try_scan(backend, scan, width):
            return typed_source(backend, loaded, sheet, options, title, scan)
    return typed_source(backend, grid.from_rows(backend, sheet.rows, width), sheet, options, title)


def _try_scan(backend: DuckDBBackend, scan: str, width: int) -> grid.CellTable | None:
    """None where DuckDB refuses. The slower reader then copes, as with mixed line ends, or names the line."""
    with suppress(InputError):
        with backend.where_failure_is_harmless() as probe:
            if probe is not backend:
                probe.query(f"SELECT count(COLUMNS(*)) FROM {scan}", "check that DuckDB can read the files")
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


def _aligned(sheets: list[Sheet], found: list[paths.DataFile]) -> Sheet:
    """The rows of files whose columns differ or lie in folder names, matched by name."""
    names, places, added, _, notices = align((sheet.names for sheet in sheets), (file.keys for file in found))
    for own, file in zip(places, found, strict=True):
        require(
            not own.keys().isdisjoint(places[0]),
            f"{found[0].label} and {file.label} have no column in common",
        )

    def rows() -> Iterator[Sequence[str]]:
        for sheet, own, file in zip(sheets, places, found, strict=True):
            from_folders = [file.keys.get(key, "") for key in added]
            for row in sheet.rows:
                is_spacer = sheet.has_spacers and not "".join(row).strip()
                cells = [row[own[name]] if name in own else "" for name in names]
                yield cells + ([""] * len(added) if is_spacer else from_folders)

    whole = _stacked(sheets)
    return replace(whole, names=names + added, rows=rows(), notices=whole.notices + notices)
