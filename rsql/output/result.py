"""What all results share."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import IO, TYPE_CHECKING, Any, ClassVar, NamedTuple

from rsql.errors import InputError, require
from rsql.output import data, files, text
from rsql.output.document import Block, Grid, Text
from rsql.prepare.roles import IGNORED, NOT_CHOSEN, Role
from rsql.values.wording import listing, plural

if TYPE_CHECKING:
    import pyarrow as pa

    from rsql.session.rows import RowStream

FORMATS = {
    ".json": "json",
    ".csv": "csv",
    ".parquet": "parquet",
    ".sql": "sql",
    ".html": "html",
    ".md": "markdown",
}

# SQL for the user to run, from the name of a table (or None for the source) and of a dialect.
Printer = Callable[[str | None, str | None], str]


class Context(NamedTuple):
    """How the table was treated."""

    source: str
    rows: int
    left_out: int
    columns: tuple[Role, ...]
    notices: tuple[str, ...]
    queries: int
    files: tuple[str, ...]  # the files, folders and globs that were read, for `output.overwrites`

    def choices(self) -> list[str]:
        """Everything that was done to the table without being asked, with its reason."""
        lines = [f"Left out {plural(self.left_out, 'row')} with missing values."] if self.left_out else []
        for role, verb in (("ignored", "Set aside"), ("binned", "Binned")):
            by_reason = defaultdict(list)
            for column in self.columns:
                if column.role == role and column.reason not in (IGNORED, NOT_CHOSEN):
                    by_reason[column.reason.removeprefix("continuous: ")].append(column.name)
            if groups := [f"{listing(names, 8)} ({reason})" for reason, names in by_reason.items()]:
                lines.append(f"{verb}: {'; '.join(groups[:12])}{'; … (all in --format json)' * (len(groups) > 12)}.")
        return lines


def format_of(path: files.Path) -> str:
    extension = os.path.splitext(path)[1].lower()
    require(extension in FORMATS, f"cannot tell the format of {os.fspath(path)}: end it in {', '.join(FORMATS)}")
    return FORMATS[extension]


def hidden(default: Any = None) -> Any:
    """A field that is machinery, not part of the answer."""
    return field(default=default, compare=False, metadata={"hidden": True})


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    title: ClassVar[str]
    context: Context = hidden()
    printer: Printer | None = hidden()
    stream: RowStream | None = hidden()  # every row, for results that have a row-level form

    def summary(self) -> list[Block]:
        """The result for people."""
        raise NotImplementedError

    def grid(self) -> Grid:
        """The result as one table of plain values."""
        raise NotImplementedError

    @property
    def rows(self) -> int:
        return self.context.rows

    @property
    def left_out(self) -> int:
        return self.context.left_out

    @property
    def columns(self) -> tuple[Role, ...]:
        return self.context.columns

    @property
    def queries(self) -> int:
        return self.context.queries

    def document(self) -> Sequence[Block]:
        summary = f"{plural(self.rows, 'row')}, {self.queries:,} {'query' if self.queries == 1 else 'queries'}."
        return [*self.summary(), *(Text(line, "note") for line in (*self.context.choices(), summary))]

    def to_dict(self) -> dict[str, Any]:
        own = {f.name: getattr(self, f.name) for f in fields(self) if not f.metadata}
        shared = {name: getattr(self.context, name) for name in ("left_out", "columns", "notices", "queries")}
        return dict(data.plain({"rows": self.rows, **own, **shared}))

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(self.stream.batches() if self.stream else [data.to_batch(self.grid())])

    def to_sql(self, table: str | None = None, dialect: str | None = None) -> str:
        """One standalone SELECT over `table`, or over the source."""
        if self.printer is None:
            raise InputError(f"{self.title.lower()}: this result has no SQL form")
        return self.printer(table, dialect)

    def to_html(self) -> str:
        from rsql.output import html
        from rsql.results.illustrated import illustrated

        return html.page(f"{self.title}: {self.context.source}", illustrated(self))

    def _repr_html_(self) -> str:
        from rsql.output import html
        from rsql.results.illustrated import illustrated

        return html.fragment(illustrated(self))

    def __repr__(self) -> str:
        return text.terminal(self.document())

    def into(self, table: str, replace: bool = False) -> None:
        """Store the row-level result in the engine."""
        if self.stream is None:
            raise InputError(f"{self.title.lower()}: this result has no rows to store")
        self.stream.into(table, replace)

    def dump(self, format: str, file: IO[bytes], table: str | None = None, dialect: str | None = None) -> None:
        if format in ("csv", "parquet") and self.stream:
            self.stream.dump(format, file)
        elif format in ("csv", "parquet"):
            data.WRITERS[format](iter([data.to_batch(self.grid())]), file)
        else:
            renderers: dict[str, Callable[[], str]] = {
                "json": lambda: data.to_json(self.to_dict()),
                "sql": lambda: self.to_sql(table, dialect) + "\n",
                "html": self.to_html,
                "markdown": lambda: text.markdown(self.document()),
                "table": lambda: f"{self!r}\n",
            }
            file.write(renderers[format]().encode())

    def write(self, path: files.Path, table: str | None = None, dialect: str | None = None) -> None:
        """Write a file in the format of its extension. `table` and `dialect` apply to .sql."""
        format = format_of(path)
        with files.replacing(path, self.context.files) as file:
            self.dump(format, file, table, dialect)
