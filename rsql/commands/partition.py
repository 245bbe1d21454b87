"""partition: the blocks of rows that look alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from rsql.engines.base import Row
from rsql.errors import require
from rsql.output.document import Block, Grid, Text, count, shortened
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.text import numbered
from rsql.session import printable
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.session.rows import ResultWithRows
from rsql.values import spelling
from rsql.values.kinds import Kind
from rsql.values.names import FrozenDict, Names
from rsql.values.spelling import show
from rsql.values.wording import listing, plural

MAX_IDS = 1_000_000  # rows; their ids are fetched and held in Python
_SHOWN_BLOCKS = 30  # about a screenful


class PartitionBlock(NamedTuple):
    values: Mapping[str, Any]
    size: int
    ids: tuple[Any, ...] | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Partition(ResultWithRows):
    """`blocks` has the largest of the `count` blocks; `to_arrow` and files have all."""

    title = "Partition"
    attributes: Names
    blocks: tuple[PartitionBlock, ...]
    count: int
    complete: bool

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        for block in document["blocks"]:
            if block["ids"] is None:
                del block["ids"]
        return document

    def summary(self) -> list[Block]:
        named = self.blocks[0].ids is not None
        rows = [
            [
                *map(show, block.values.values()),
                count(block.size),
                *([listing(map(show, block.ids or ()), 12)] if named else []),
            ]
            for block in self.blocks[:_SHOWN_BLOCKS]
        ]
        grid = Grid([*self.attributes, "size", *(["ids"] if named else [])], rows)
        return [
            Text(f"{plural(self.count, 'block')} of rows that look alike."),
            *shortened(grid, _SHOWN_BLOCKS, self.count, "the CSV and Parquet forms have"),
        ]

    def select_rows(self, table: Prepared) -> Select:
        if table.id is None:
            return printable.partition(table)
        sizes, _ = printable.bound(table, "partition", table.conditions)
        return printable.with_block_figures(table, sizes, {"size": "CAST(rsql_size AS BIGINT)"}, only_id=True)


def partition(job: Job, attributes: Sequence[str] | None, limit: int) -> Partition:
    require(isinstance(limit, int) and limit > 0, "--limit must be positive")
    prepared = job.prepared.only(attributes)
    backend, rows = prepared.backend, prepared.rows
    sql, _ = printable.bound(prepared, "partition", prepared.conditions)
    stored = backend.materialize(sql, "count the rows in each block")
    keys = list(numbered("b", prepared.names))
    order = ", ".join(["size DESC", *(f"{key} NULLS LAST" for key in keys)])
    largest = f"FROM {stored} AS all_blocks ORDER BY {order} LIMIT {limit}"
    found = _fetch_blocks(prepared, keys, ("size", None), largest, "list the largest blocks")
    lists_ids = prepared.id is not None and rows.count <= MAX_IDS
    ids = _row_ids(prepared, f"SELECT * {largest}") if lists_ids else {}
    blocks = tuple(
        PartitionBlock(FrozenDict(zip(prepared.names, block, strict=True)), int(size), ids.get(block))
        for block, size in found
    )
    total = len(blocks)
    if total == limit:
        [(total,)] = backend.query(f"SELECT COUNT(*) FROM {stored} AS all_blocks", "count the blocks")
    notices = []
    if total > limit:
        notices.append(f"listing the largest {limit:,} of {total:,} blocks; CSV and Parquet output have them all")
    if prepared.id and not lists_ids:
        notices.append(f"ids are listed for up to {MAX_IDS:,} rows; CSV and Parquet output have them all")
    return Partition(
        attributes=Names(prepared.names),
        blocks=blocks,
        count=total,
        complete=total <= limit,
        context=job.context(prepared, notices),
        outline=Outline.of(prepared),
        handle=job.handle(attributes),
    )


def _row_ids(prepared: Prepared, blocks: str) -> dict[Row, tuple[Any, ...]]:
    """The sorted ids of the rows in each of the `blocks`, a SELECT."""
    assert prepared.id
    rows, ids = prepared.rows, defaultdict(list)
    origin = printable.beside_blocks(prepared, blocks, ["size"], only=["rsql_size IS NOT NULL"])
    labelled = [rows.value(attribute, labelled=True) for attribute in prepared.conditions]
    id_output = (rows.comparable(prepared.id), prepared.id.kind)
    for block, row_id in _fetch_blocks(prepared, labelled, id_output, origin, "list the rows in those blocks"):
        ids[block].append(row_id)
    return {block: tuple(sorted(listed, key=spelling.order)) for block, listed in ids.items()}


def _fetch_blocks(
    prepared: Prepared, labelled: Sequence[str], last: tuple[str, Kind | None], tail: str, purpose: str
) -> list[tuple[Row, Any]]:
    """Like `Rows.fetch`, for the conditions' `labelled` values and then one more column."""
    # A bin's label is text, and so is a long decimal once it is fit to show.
    long = [at for at, attribute in enumerate(prepared.conditions) if attribute.kind == "long decimal"]
    kinds = [None if a.bins or at in long else a.kind for at, a in enumerate(prepared.conditions)]
    found = prepared.rows.fetch([*zip(labelled, kinds, strict=False), last], tail, purpose)
    if long:
        found = [tuple(Decimal(v) if v and at in long else v for at, v in enumerate(row)) for row in found]
    return [(tuple(row[:-1]), row[-1]) for row in found]
