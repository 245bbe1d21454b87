"""What each column holds: its range, how many values, and which when they are few."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rsql.prepare.rows import Rows
from rsql.queries.steps import steps
from rsql.queries.text import batches, numbered, union
from rsql.sources.column import Column
from rsql.sources.source import FEW_VALUES
from rsql.values.kinds import ORDERED

# Columns with more distinct values than this are not counted exactly unless the count is needed.
MANY_VALUES = 4096
SCATTERED_VALUES = 20  # text with fewer values is a category, unless every row has its own
# Enough of the first rows for a column of many values to show more than MANY_VALUES of them.
_HEAD_ROWS = 5 * MANY_VALUES
_COLUMNS_PER_QUERY = 400  # PostgreSQL returns at most 1,664 columns
_BRANCHES_PER_UNION = 100  # an engine plans each branch, and parses a UNION by recursion
# Where counting a column costs this many queries' overhead, a query for each column adds at most a tenth.
_OVERHEADS_TO_COUNT_ALONE = 10
TWINS_SHOWN = 3  # a notice is one line


def union_batches(columns: Sequence[Column]) -> Iterator[Sequence[int]]:
    """The places of columns whose values one UNION can return without changing any."""
    by_type = defaultdict(list)
    for at, column in enumerate(columns):
        # Decimals of different scales would be cast to one, which could round them.
        by_type[column.sql if column.kind == "decimal" else column.kind].append(at)
    return (batch for places in by_type.values() for batch in batches(places, _BRANCHES_PER_UNION))


class ColumnFacts:
    """Facts about columns, each fetched once, for many columns at a time."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._ranges: dict[str, tuple[Any, Any]] = {}
        self._counts: dict[str, tuple[int, int]] = {}
        self._values: dict[str, list[Any]] = {}
        self._many: set[str] = set()
        self._unfiltered = not (rows.where or rows.required or rows.weight)

    def _known(self, column: Column) -> list[Any] | None:
        if column.sql not in self._values and column.values is not None and self._unfiltered:
            self._values[column.sql] = sorted(column.values - {None})
        return self._values.get(column.sql)

    def _aggregates(
        self,
        columns: Sequence[Column],
        calls: Callable[[str], list[str]],
        purpose: str,
        limit: str = "",
        are_values: bool = False,
    ) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """Each column's SQL, with what `calls` give for it. `are_values`: they give its values, and not counts."""
        width = len(calls(""))
        # Many exact distinct counts in one query would hold all their hash tables at once.
        is_large = self.rows.backend.budget.queries_worth(self.rows.count) > _OVERHEADS_TO_COUNT_ALONE
        heavy = "DISTINCT" in calls("")[0] and not limit and is_large
        for batch in batches(columns, 1 if heavy else _COLUMNS_PER_QUERY):
            values = numbered("v", map(self.rows.comparable, batch))
            outputs = [
                (call, column.kind if are_values else None)
                for alias, column in zip(values, batch, strict=True)
                for call in calls(alias)
            ]
            [found] = self.rows.fetch(outputs, f"FROM ({self.rows.select(values)}{limit}) AS cells", purpose)
            yield from ((column.sql, found[at * width : (at + 1) * width]) for at, column in enumerate(batch))

    def ranges(self, columns: Sequence[Column]) -> list[tuple[Any, Any]]:
        """The least and greatest value of ordered columns; None twice where all are missing."""
        assert all(column.kind in ORDERED for column in columns)
        for column in columns:
            if (known := self._known(column)) is not None:
                self._ranges[column.sql] = (known[0], known[-1]) if known else (None, None)
        wanted = [column for column in columns if column.sql not in self._ranges]
        self._ranges.update(
            self._aggregates(wanted, lambda v: [f"MIN({v})", f"MAX({v})"], "find each column's range", are_values=True)
        )
        return [self._ranges[column.sql] for column in columns]

    def counts(self, columns: Sequence[Column]) -> list[tuple[int, int]]:
        """Exactly how many distinct values each column has, and in about how many rows it has one."""
        for column in columns:
            # The rows with a value matter only for telling a column of many values from an identifier.
            known = self._known(column)
            if known is not None and (len(known) < SCATTERED_VALUES or None not in (column.values or [None])):
                self._counts.setdefault(column.sql, (len(known), self.rows.count))
        wanted = [column for column in columns if column.sql not in self._counts]
        self._counts.update(
            self._aggregates(wanted, lambda v: [f"COUNT(DISTINCT {v})", f"COUNT({v})"], "count each column's values")
        )
        return [self._counts[column.sql] for column in columns]

    def distinct(self, columns: Sequence[Column]) -> list[int]:
        """How many distinct values each column has, or MANY_VALUES + 1 if more than that."""
        unsure = [
            c for c in columns if self._known(c) is None and c.sql not in self._counts and c.sql not in self._many
        ]
        if self.rows.count > 2 * _HEAD_ROWS:
            heads = self._aggregates(
                unsure, lambda v: [f"COUNT(DISTINCT {v})"], "count the values in the first rows", f" LIMIT {_HEAD_ROWS}"
            )
            self._many.update(sql for sql, (seen,) in heads if seen > MANY_VALUES)
        self.counts([column for column in columns if column.sql not in self._many])
        many = MANY_VALUES + 1
        return [many if c.sql in self._many else min(self._counts[c.sql][0], many) for c in columns]

    def values(self, columns: Sequence[Column]) -> list[list[Any] | None]:
        """Each column's sorted values, without missing; None where there are more than FEW_VALUES."""
        counted = zip(columns, self.distinct(columns), strict=True)
        wanted = [c for c, distinct in counted if distinct <= FEW_VALUES and self._known(c) is None]
        for places in union_batches(wanted):
            batch = [wanted[at] for at in places]
            selects = (self.rows.select({"v": self.rows.comparable(column)}) for column in batch)
            branches = [f"SELECT {at} AS i, v FROM ({s}) AS cells GROUP BY v" for at, s in enumerate(selects)]
            found: list[list[Any]] = [[] for _ in batch]
            origin = f"FROM ({union(branches)}) AS listed"
            for at, value in self.rows.fetch([("i", None), ("v", batch[0].kind)], origin, "list each column's values"):
                if value is not None:
                    found[at].append(value)
            self._values.update((column.sql, sorted(seen)) for column, seen in zip(batch, found, strict=True))
        return [self._values.get(column.sql) for column in columns]

    def wordy(self, columns: Sequence[Column]) -> list[bool]:
        """Whether most of each text column's values are phrases of several words."""
        share = self._aggregates(
            columns,
            lambda v: [f"COUNT(CASE WHEN {v} LIKE '% % % %' THEN 1 END)", f"COUNT({v})"],
            "tell free text from identifiers",
        )
        return [2 * phrases > present for _, (phrases, present) in share]

    def has_gaps(self, columns: Sequence[Column]) -> list[bool]:
        unsure = [column for column in columns if column.values is None or not self._unfiltered]
        gaps = dict(self._aggregates(unsure, lambda v: [f"COUNT(*) > COUNT({v})"], "find the columns with gaps"))
        return [gaps[c.sql][0] if c.sql in gaps else None in (c.values or ()) for c in columns]

    def case_twins(self, column: Column) -> list[str]:
        """A few values of a many-valued column that another value equals but for letter case."""
        twins = steps(
            cells=self.rows.select({"v": self.rows.comparable(column)}),
            spellings="SELECT v FROM cells GROUP BY v",
            result="SELECT MIN(v), MAX(v) FROM spellings "
            f"GROUP BY LOWER(v) HAVING COUNT(v) > 1 ORDER BY 1 LIMIT {TWINS_SHOWN + 1}",
        )
        pairs = self.rows.backend.query(twins, "find values that differ only in case")
        return [value for pair in pairs for value in pair]
