"""Untyped cells in a temporary table: where every text format ends up before it is typed."""

import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rsql.engines.base import Backend
from rsql.sources import paths
from rsql.sources.names import by_position

# Beyond this many columns a row is stored as one list, since DuckDB plans each column separately.
WIDE = 500
PADDING = " \t\r\n\f\xa0"
_LOADING = "load the cells as text"


@dataclass
class Sheet:
    """What a reader found in one file."""

    names: list[str]  # "" where the file gives none
    rows: Iterable[Sequence[str]]  # "" for an empty cell
    notices: list[str] = field(default_factory=list)
    delimiter: str | None = None
    text: frozenset[str] = frozenset()  # columns that the file declares to be text
    nested: frozenset[str] = frozenset()  # columns of lists or objects, spelled as JSON
    has_spacers: bool = False  # whether a row of empty cells is layout, and not a record
    csv_settings: str | None = None  # arguments with which read_csv reads the same cells, where there are any


class CellTable(NamedTuple):
    """Columns c0, c1, … with NULL for an empty cell; or, if wide, a list `cells` with '' and a `row_id`."""

    table: str
    width: int

    @property
    def wide(self) -> bool:
        return self.width > WIDE

    def cell(self, place: int) -> str:
        return f"cells[{place + 1}]" if self.width > WIDE else f"c{place}"

    def has_content(self) -> str:
        """A condition that an empty row fails."""
        joined = "array_to_string(cells, '')" if self.wide else f"concat({', '.join(by_position(self.width))})"
        return f"{trimmed(joined)} <> ''"


def trimmed(text: str) -> str:
    return rf"trim({text}, E' \t\r\n\f' || chr(160))"


def from_scan(backend: Backend, scan: str, width: int) -> CellTable:
    """Load a relation of text columns c0, c1, …."""
    cells = "row_number() OVER () AS row_id, [coalesce(c, '') FOR c IN list_value(*COLUMNS(*))] AS cells"
    return CellTable(backend.materialize(f"SELECT {cells if width > WIDE else '*'} FROM {scan}", _LOADING), width)


def from_rows(backend: Backend, rows: Iterable[Sequence[str]], width: int) -> CellTable:
    """Load rows by way of a file, so that they are never all in memory and Arrow is not imported."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    narrow = (f"NULLIF(cells[{place + 1}], '') AS c{place}" for place in range(width))
    columns = "row_number() OVER () AS row_id, cells" if width > WIDE else ", ".join(narrow)
    with tempfile.TemporaryDirectory(prefix="rsql-") as folder:
        path = os.path.join(folder, "rows.jsonl")
        with open(path, "w", encoding="ascii") as file:
            longest = max((file.write(encode(row) + "\n") for row in rows), default=0)
        scan = (
            f"read_json({paths.as_sql([path])}, format = 'newline_delimited', records = false, "
            "columns = {cells: 'VARCHAR[]'}, hive_partitioning = false, "
            f"maximum_object_size = {longest + 1})"
        )
        return CellTable(backend.materialize(f"SELECT {columns} FROM {scan}", _LOADING), width)
