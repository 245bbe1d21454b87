"""What every reader returns: a relation in the engine, and how to get each column from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rsql.errors import InputError, unknown
from rsql.sources.cells import Cells
from rsql.sources.column import Column
from rsql.sources.versions import Version

# A reader that has seen a column's distinct values hands them on when there are at most this many.
# So many fit in a byte, and are cheap to list in SQL.
FEW_VALUES = 256


@dataclass(frozen=True)
class ReadOptions:
    header: bool = True
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None  # "." or ",", for files in which 1.234 could mean either
    date_format: str | None = None  # a strptime format, for files in which 03/04/2026 could mean either
    text_columns: tuple[str, ...] = ()  # read as text even if they look like numbers or dates


@dataclass(frozen=True)
class Source:
    relation: str  # goes after FROM and takes an alias
    columns: tuple[Column, ...]
    name: str  # for messages and titles: a file's name without folder and extensions, or a table's
    # The same rows under the user's column names, with no temporary object, for SQL that is printed.
    # It goes after FROM and takes an alias. None where there is no such SQL: frames, workbooks, stdin.
    standalone: str | None = None
    files: tuple[str, ...] = ()  # every file read, so that none is overwritten
    notices: tuple[str, ...] = ()  # what the reader did that the user should know, one line each
    cells: Cells | None = None
    # For a SELECT: the names and kinds of the columns of each table that it reads, which translating it needs.
    tables: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    version: Version = field(default_factory=Version)
    may_be_kept: bool = False  # it can serve later calls, for as long as its version has not changed
    is_live: bool = False  # each query reads the data afresh, outside any snapshot, so a change spoils a running call

    def named(self, names: Iterable[str]) -> list[Column]:
        """The columns that a user lists, once each. Commas separate names, unless a column has that very name."""
        known = {column.name: column for column in self.columns}
        parts = [p for name in names for p in ([name] if name in known else name.split(",")) if p.strip() or p in known]
        found = [self.column(part if part in known else part.strip()) for part in parts]
        return list({column.name: column for column in found}.values())

    def column(self, name: str) -> Column:
        """The column with this name, or with it in another letter case when only one has."""
        found = [c for c in self.columns if c.name == name]
        found = found or [c for c in self.columns if c.name.casefold() == name.casefold()]
        if len(found) > 1:
            raise InputError(f"column {name!r} is ambiguous: {' and '.join(repr(c.name) for c in found)}")
        if not found:
            raise unknown("column", name, (c.name for c in self.columns))
        return found[0]
