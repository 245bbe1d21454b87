"""What all results share.

A result is plain data. It prints, and gives its JSON, HTML and SQL, with no engine. A subclass gives `summary` and
`grid`, and `parts` if it has a picture.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import IO, TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from rsql.errors import InputError, require, without_passwords
from rsql.output import data, files, text
from rsql.output.document import Block, Grid, Text
from rsql.output.visuals import Part
from rsql.prepare.roles import IGNORED, NOT_CHOSEN, Role
from rsql.values.wording import listing, plural

if TYPE_CHECKING:
    import pyarrow as pa

FORMATS = {
    ".json": "json",
    ".csv": "csv",
    ".parquet": "parquet",
    ".sql": "sql",
    ".html": "html",
    ".md": "markdown",
}


class Context(NamedTuple):
    """How the table was treated."""

    source: str
    rows: int
    left_out: int
    columns: tuple[Role, ...]
    notices: tuple[str, ...]
    queries: int
    files: tuple[str, ...]  # the files, folders and globs that were read, for `output.overwrites`

    def also_reading(self, files: Iterable[str]) -> Context:
        return self._replace(files=(*self.files, *files))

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


def hidden() -> Any:
    """A field that is no part of the answer: it is not in the JSON form, and not compared."""
    return field(compare=False, metadata={"hidden": True})


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    title: ClassVar[str]
    context: Context = hidden()

    def summary(self) -> list[Block]:
        """The result for people."""
        raise NotImplementedError

    def grid(self) -> Grid:
        """The result as one table of plain values."""
        raise NotImplementedError

    def parts(self) -> Sequence[Part]:
        """The result in HTML."""
        return self.shown()

    def illustrated(self, picture: Sequence[Part], tables_kept: int = 0) -> list[Part]:
        """The document, with a picture in place of all its tables but the first few, and of the notes on them."""
        summary = self.summary()
        tables = [at for at, block in enumerate(summary) if isinstance(block, Grid)]
        at = tables[tables_kept] if tables_kept < len(tables) else len(summary)
        prose = [block for block in summary[at:] if isinstance(block, Text) and block.style != "note"]
        return [*summary[:at], *picture, *prose, *self.document()[len(summary) :]]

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
    def notices(self) -> tuple[str, ...]:
        return self.context.notices

    @property
    def queries(self) -> int:
        return self.context.queries

    def document(self) -> Sequence[Block]:
        summary = f"{plural(self.rows, 'row')}, {self.queries:,} {'query' if self.queries == 1 else 'queries'}."
        return [*self.summary(), *(Text(line, "note") for line in (*self.context.choices(), summary))]

    def shown(self) -> Sequence[Block]:
        """The document for a prompt or a notebook, where showing a result should not fail."""
        return self.document()

    def to_dict(self) -> dict[str, Any]:
        """The JSON form."""
        own = [f.name for f in fields(self) if not f.metadata]
        keys = ["rows", *own, "left_out", "columns", "notices", "queries"]
        return {key: data.plain(getattr(self, key)) for key in keys}

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches([data.to_batch(self.grid())])

    def to_sql(self, table: str | None = None, dialect: str | None = None) -> str:
        raise InputError(f"{self.title.lower()}: this result has no SQL form")

    def into(self, table: str, replace: bool = False) -> None:
        raise InputError(f"{self.title.lower()}: this result has no rows to store")

    def to_html(self) -> str:
        """A page that needs no other file."""
        return self._page(self.parts())

    def _page(self, parts: Sequence[Part]) -> str:
        from rsql.output import html

        return html.page(f"{self.title}: {self.context.source}", parts)

    def _repr_html_(self) -> str:
        from rsql.output import html

        return html.fragment(self.parts())

    def __repr__(self) -> str:
        return text.terminal(self.shown())

    def __reduce__(self) -> tuple[Any, ...]:
        from rsql.output import pickles

        context = self.context._replace(
            notices=tuple(map(without_passwords, self.context.notices)),
            files=tuple(map(without_passwords, self.context.files)),
        )
        return pickles.reduced(type(self), vars(self) | {"context": context})

    # Nothing in a result can change, so it is its own copy, and can still read its rows.

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def write_table(self, format: str, file: IO[bytes]) -> None:
        """What `to_arrow` gives, as CSV, Parquet or a JSON array."""
        data.WRITERS[format](iter([data.to_batch(self.grid())]), file)

    def dump(self, format: str, file: IO[bytes], table: str | None = None, dialect: str | None = None) -> None:
        if format in ("csv", "parquet"):
            self.write_table(format, file)
            return
        renderers: dict[str, Callable[[], str]] = {
            "json": lambda: data.to_json(self.to_dict()),
            "sql": lambda: self.to_sql(table, dialect) + "\n",
            "html": self.to_html,
            "markdown": lambda: text.markdown(self.document()),
            "table": lambda: text.terminal(self.document()) + "\n",
        }
        file.write(renderers[format]().encode())

    def write(self, path: files.Path, table: str | None = None, dialect: str | None = None) -> None:
        """Write a file in the format of its extension. `table` and `dialect` apply to .sql."""
        format = format_of(path)
        with files.replacing(path, self.context.files) as file:
            self.dump(format, file, table, dialect)
