"""Stratified folds. The rows are put in a seeded order, class by class, and go to the folds in turn.

Copies of a row (see sampling/copies.py) share one turn. Otherwise a row of weight w takes w turns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rsql.binning.table import with_found_bins
from rsql.errors import require
from rsql.prepare.preparation import prepare
from rsql.prepare.roles import IGNORED
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, numbered
from rsql.sampling.copies import find_copies
from rsql.session.job import Job
from rsql.sources.column import Column
from rsql.sources.source import Source

_WEIGHT = "rsql weight"


class Folds:
    """Gives each fold's training table and test rows."""

    def __init__(self, job: Job, count: int, attributes: Sequence[str]) -> None:
        prepared, options, rows = job.prepared, job.options.preparation, job.prepared.rows
        require(
            isinstance(count, int) and 2 <= count <= rows.total,
            f"--folds must be from 2 to the number of rows, {rows.total:,}",
        )
        self._prepared, self._count = prepared, count
        skipped = {role.name for role in prepared.roles if role.role in ("id", "weight") or role.reason == IGNORED}
        named = rows.source.named([*attributes, *options.cuts, *options.bin, *options.category])
        used = [column for column in rows.source.columns if column.name not in skipped or column in named]
        self._columns = tuple(Column(column.name, f"c{at}", column.kind) for at, column in enumerate(used))
        self._deal(used, job.options.seed)
        # The classes must be the same in every fold, so the decision keeps the whole table's bins.
        binned = {a.name: a.bins.cuts for a in prepared.decisions if a.bins}
        self._options = replace(
            options,
            id=None,
            ignore=tuple(column.name for column in named if column.name in skipped),
            where=None,
            weight=_WEIGHT,
            category=(*options.category, *(a.name for a in prepared.decisions if not a.bins)),
            cuts={**options.cuts, **binned},
        )

    def __iter__(self) -> Iterator[tuple[Prepared, Rows]]:
        backend, name = self._prepared.backend, self._prepared.rows.source.name
        for fold in range(self._count):
            held_out = self._held_out(fold)
            training = Source(self._dealt, (*self._columns, Column(_WEIGHT, f"(w - {held_out})", "integer")), name)
            test = Rows(backend, training, weight=Column("", held_out, "integer"))
            prepared = replace(prepare(backend, training, self._options), is_numeric=self._prepared.is_numeric)
            yield with_found_bins(prepared, self._options), test

    def _deal(self, used: Sequence[Column], seed: int) -> None:
        rows, backend = self._prepared.rows, self._prepared.backend
        classes = numbered("d", map(rows.value, self._prepared.decisions))
        outcomes = {a.name for a in self._prepared.decisions}
        others = [column for column in rows.source.columns if column.name not in outcomes and column != rows.weight]
        # Every column tells rows apart, but only those in use set the order.
        every = {column.name: column for column in (*used, *others)}
        copied = numbered("c", map(rows.raw, every.values()))
        aliases = dict(zip(every, copied, strict=True))

        def compared(columns: Sequence[Column]) -> list[str]:
            return [rows.dialect.comparable(aliases[column.name], column.kind) for column in columns]

        digests = {
            "position": rows.dialect.digest([str(seed), *compared(used)]),
            "block": rows.dialect.digest([str(seed), *compared(others)]),
        }
        keyed = backend.materialize(
            f"SELECT copied.*, {aliased(digests)} "
            f"FROM ({rows.select({**copied, **classes, 'w': rows.weight_sql})}) AS copied",
            "give each row a seeded sort key, and a key that its copies share",
        )
        copies = self.copies = find_copies(backend, keyed, list(classes), compared(others))
        kept, order = ", ".join([*(column.sql for column in self._columns), "w"]), [*classes, "position"]
        if copies.whole_blocks:
            select = _numbered_blocks(keyed, kept, order)
        else:
            running = f"SUM(w) OVER (ORDER BY {', '.join(order)}, block, w ROWS UNBOUNDED PRECEDING)"
            select = f"SELECT {kept}, CAST({running} AS BIGINT) AS turn FROM {keyed} AS keyed"
        self._dealt = backend.materialize(select, "put the rows in a seeded order, class by class")
        if copies.whole_blocks:
            [(blocks,)] = backend.query(f"SELECT MAX(turn) FROM {self._dealt} AS dealt", "count the different rows")
            require(self._count <= blocks, f"--folds must be from 2 to the number of different rows, {blocks:,}")

    def _held_out(self, fold: int) -> str:
        """How much of a row's weight is in a fold."""
        if self.copies.whole_blocks:
            return f"(CASE WHEN turn % {self._count} = {fold} THEN w ELSE 0 END)"
        each, quotient = self.copies.each, self._prepared.rows.dialect.quotient
        cycle = each * self._count

        def among_first(weight: str) -> str:
            rest = f"LEAST(GREATEST({weight} % {cycle} - {fold * each}, 0), {each})"
            return f"({quotient(weight, str(cycle))} * {each} + {rest})"

        return f"CAST({among_first('turn')} - {among_first('(turn - w)')} AS BIGINT)"


def _numbered_blocks(keyed: str, kept: str, order: Sequence[str]) -> str:
    """Every row of a block takes the place of the block's first."""
    window = f"OVER (PARTITION BY block ORDER BY {', '.join(order)})"
    first = {f"first_{name}": f"FIRST_VALUE({name}) {window}" for name in order}
    return steps(
        placed=f"SELECT {kept}, block, {aliased(first)} FROM {keyed} AS keyed",
        result=f"SELECT {kept}, DENSE_RANK() OVER (ORDER BY {', '.join(first)}, block) AS turn FROM placed",
    )
