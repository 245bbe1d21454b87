"""Row-level results. They stay queries until someone reads them, and then they stream."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Any

from rsql.engines.reads import Reads, combined
from rsql.output import data
from rsql.output.document import Block, Grid, Text
from rsql.output.overwrites import require_not_source
from rsql.output.result import Result, hidden
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.values.arrow import python_values, with_durations

if TYPE_CHECKING:
    import pyarrow as pa

_PREVIEW_ROWS = 20


def _durations_as_counts(select: Select, rows: Rows) -> tuple[Select, list[str | None]]:
    """With each duration as a count, and each output's unit. An interval with months stays as it is."""
    stored = {column.stored: column.unit for column in rows.source.columns if column.unit}
    outputs, units = list(select.expressions), list(map(stored.get, select.expressions))
    sql = select.positional()
    if "INTERVAL" in sql or any(column.kind == "duration" for column in rows.source.columns):
        for at, (name, kind) in enumerate(rows.backend.describe(sql)):
            months = rows.dialect.has_months(name)
            if kind == "duration" and not rows.backend.query(f"SELECT 1 FROM ({sql}) AS t WHERE {months} LIMIT 1"):
                count = rows.dialect.exported(rows.dialect.comparable(outputs[at], kind), kind)
                outputs[at], units[at] = f"CAST({count} AS BIGINT)", "us"
    return select._replace(expressions=outputs), units


@dataclass(frozen=True)
class RowStream:
    opened: Callable[[], AbstractContextManager[Prepared]]
    build: Callable[[Prepared], Select]
    written: Callable[[Reads], None]

    def batches(self, limit: int | None = None, format: str = "arrow") -> Generator[pa.RecordBatch]:
        with self.opened() as prepared:
            select = self.build(replace(prepared, rows=replace(prepared.rows, output=format)))
            select, units = _durations_as_counts(select, prepared.rows)
            sql = select.positional() + ("" if limit is None else f" LIMIT {limit}")
            with closing(prepared.backend.stream(sql)) as batches:
                for batch in batches:
                    yield with_durations(batch, units).rename_columns(select.names)

    def dump(self, format: str, file: IO[bytes]) -> None:
        with closing(self.batches(format=format)) as batches:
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
        rows = [row for batch in batches for row in zip(*map(python_values, batch.columns), strict=True)]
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
        return {"rows": data.plain([row for batch in self.stream.batches() for row in data.records(batch)])}

    def dump(self, format: str, file: IO[bytes], table: str | None = None, dialect: str | None = None) -> None:
        if format == "json":
            self.stream.dump(format, file)
        else:
            super().dump(format, file, table, dialect)


def _cell(value: Any) -> Any:
    return "" if value is None else float(f"{value:.10g}") if isinstance(value, float) else value
