"""Row-level results. They stay queries until someone reads them, and then they stream."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

from rsql.backends.reads import Reads, combined
from rsql.output import data
from rsql.output.document import Block, Grid, Text
from rsql.output.overwrites import require_not_source
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.results.base import Result, hidden

if TYPE_CHECKING:
    import pyarrow as pa

_PREVIEW_ROWS = 20


def carried(rows: Rows) -> tuple[dict[str, str], dict[str, str]]:
    """To carry every source column through a subquery: its outputs by alias, and the alias by name."""
    columns = rows.source.columns
    aliases = [rows.raw(column) if rows.printed else f"rsql_c{at}" for at, column in enumerate(columns)]
    pairs = list(zip(aliases, columns, strict=True))
    return {alias: rows.raw(column) for alias, column in pairs}, {column.name: alias for alias, column in pairs}


@dataclass(frozen=True)
class RowStream:
    opened: Callable[[], AbstractContextManager[Prepared]]
    build: Callable[[Prepared], Select]
    written: Callable[[Reads], None]

    def batches(self, limit: int | None = None) -> Generator[pa.RecordBatch]:
        with self.opened() as prepared:
            select = self.build(prepared)
            sql = select.positional() + ("" if limit is None else f" LIMIT {limit}")
            with closing(prepared.backend.stream(sql)) as batches:
                for batch in batches:
                    yield batch.rename_columns(select.names)

    def dump(self, format: str, file: IO[bytes]) -> None:
        with closing(self.batches()) as batches:
            data.WRITERS[format](batches, file)

    def into(self, table: str, replace: bool) -> None:
        from rsql.queries import user_sql

        with self.opened() as prepared:
            backend = prepared.backend
            name = user_sql.table_name(table, backend.dialect)
            occupied = backend.occupied_by(name)
            require_not_source(table, replace, occupied, combined(backend.consulted))
            backend.write(self.build(prepared).named(backend.dialect), name, replace)
            self.written(occupied)


@dataclass(frozen=True, kw_only=True, repr=False)
class RowResult(Result):
    """Rows and nothing else: predictions, or the rows behind a rule."""

    title = "Rows"
    stream: RowStream = hidden()

    def document(self) -> list[Block]:
        batches = list(self.stream.batches(_PREVIEW_ROWS + 1))
        rows = [row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)]
        shown = [[_cell(value) for value in row] for row in rows[:_PREVIEW_ROWS]]
        blocks: list[Block] = [Grid(batches[0].schema.names, shown)]
        if len(rows) > _PREVIEW_ROWS:
            blocks.append(
                Text(
                    f"The first {_PREVIEW_ROWS} rows; --format csv, -o FILE or --into TABLE has them all.",
                    "note",
                )
            )
        return blocks

    def to_dict(self) -> dict[str, Any]:
        return {"rows": data.plain(self.to_arrow().to_pylist())}

    def dump(self, format: str, file: IO[bytes], table: str | None = None, dialect: str | None = None) -> None:
        if format == "json":
            self.stream.dump(format, file)
        else:
            super().dump(format, file, table, dialect)


def _cell(value: Any) -> Any:
    return "" if value is None else float(f"{value:.10g}") if isinstance(value, float) else value
