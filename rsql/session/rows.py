"""Row-level results. They stay queries until someone reads them, and then they stream."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Any

from rsql.engines.reads import Reads, combined
from rsql.errors import InputError
from rsql.output import data
from rsql.output.document import Block, Grid, Text
from rsql.output.overwrites import require_not_source
from rsql.output.result import hidden
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.session.outline import PrintableResult
from rsql.values.arrow import python_values, with_durations

if TYPE_CHECKING:
    import pyarrow as pa

_PREVIEW_ROWS = 20  # about a screenful


class _UnreadableError(InputError):
    """The result's table cannot be opened again."""


@dataclass(frozen=True)
class RowHandle:
    """A result's only link to the engine. In a pickle it is empty."""

    reopen: Callable[[], AbstractContextManager[Prepared]] | None = None
    written: Callable[[Reads], None] | None = None  # tells the session that a table has been replaced

    def __reduce__(self) -> tuple[type[RowHandle], tuple[()]]:
        return RowHandle, ()

    @contextmanager
    def opened(self) -> Iterator[Prepared]:
        if self.reopen is None:
            raise _UnreadableError("a pickled result cannot read its rows: run the command again, or run its to_sql()")
        with ExitStack() as stack:
            try:
                prepared = stack.enter_context(self.reopen())
            except InputError as error:
                raise _UnreadableError(str(error), error.sql) from error.__cause__
            yield prepared


@dataclass(frozen=True, kw_only=True, repr=False)
class ResultWithRows(PrintableResult):
    """A result whose Arrow, CSV and Parquet forms are rows from the engine."""

    handle: RowHandle = hidden()

    def select_rows(self, table: Prepared) -> Select:
        """The rows, over the table as it is now or as it is printed."""
        raise NotImplementedError

    def select(self, table: Prepared) -> Select | str:
        return self.select_rows(table)

    def _batches(self, limit: int | None = None, format: str = "arrow") -> Generator[pa.RecordBatch]:
        with self.handle.opened() as prepared:
            select = self.select_rows(replace(prepared, rows=replace(prepared.rows, output=format)))
            select, units = _durations_as_counts(select, prepared.rows)
            sql = select.positional() + ("" if limit is None else f" LIMIT {limit}")
            with closing(prepared.backend.stream(sql, "read the result's rows")) as batches:
                for batch in batches:
                    yield with_durations(batch, units).rename_columns(select.names)

    def write_table(self, format: str, file: IO[bytes]) -> None:
        with closing(self._batches(format=format)) as batches:
            data.WRITERS[format](batches, file)

    def to_arrow(self) -> pa.Table:
        """Every row."""
        import pyarrow as pa

        return pa.Table.from_batches(self._batches())

    def into(self, table: str, replace: bool = False) -> None:
        """Store every row in the engine."""
        from rsql.queries import user_sql

        with self.handle.opened() as prepared:
            backend = prepared.backend
            name = user_sql.table_name(table, backend.dialect)
            occupied = backend.occupied_by(name)
            require_not_source(table, replace, occupied, combined(backend.consulted))
            backend.write(self.select_rows(prepared).named(backend.dialect), name, replace)
            assert self.handle.written
            self.handle.written(occupied)


@dataclass(frozen=True, kw_only=True, repr=False)
class RowResult(ResultWithRows):
    """Rows and nothing else: predictions, or the rows behind a rule."""

    title = "Rows"

    def document(self) -> list[Block]:
        batches = list(self._batches(_PREVIEW_ROWS + 1))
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
        return {"rows": data.plain([row for batch in self._batches() for row in data.records(batch)])}

    def shown(self) -> Sequence[Block]:
        try:
            return self.document()
        except _UnreadableError as error:
            return [Text(f"The rows are not shown: {error}.")]

    def dump(self, format: str, file: IO[bytes], table: str | None = None, dialect: str | None = None) -> None:
        if format == "json":
            self.write_table(format, file)
        elif format == "html":
            file.write(self._page(self.document()).encode())  # a file must have the rows, or not be written
        else:
            super().dump(format, file, table, dialect)


def _cell(value: Any) -> Any:
    return "" if value is None else float(f"{value:.10g}") if isinstance(value, float) else value


def _durations_as_counts(select: Select, rows: Rows) -> tuple[Select, list[str | None]]:
    """With each duration as a count, and each output's unit. An interval with months stays as it is."""
    stored = {column.stored: column.unit for column in rows.source.columns if column.unit}
    outputs, units = list(select.expressions), list(map(stored.get, select.expressions))
    sql = select.positional()
    if "INTERVAL" in sql or any(column.kind == "duration" for column in rows.source.columns):
        for at, (name, kind) in enumerate(rows.backend.describe(sql)):
            months = rows.dialect.has_months(name)
            any_months = f"SELECT 1 FROM ({sql}) AS outputs WHERE {months} LIMIT 1"
            if kind == "duration" and not rows.backend.query(any_months, "see whether an interval has months"):
                count = rows.dialect.exported(rows.dialect.comparable(outputs[at], kind), kind)
                outputs[at], units[at] = f"CAST({count} AS BIGINT)", "us"
    return select._replace(expressions=outputs), units
