"""Finds pairs of rows that an attribute set fails to tell apart. Finding none proves the set sufficient."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rsql.backends.base import Row
from rsql.coded.encoding import Key
from rsql.coded.layout import Layout
from rsql.coded.table import Coded, Fan, in_slice, scatter
from rsql.queries.text import aliased, equal, numbered, prefixed

# Tables with more rows than this are searched in a sample first.
SAMPLE_ROWS = 20_000
_SLICE_ROWS = 4_000_000


class Conflict(NamedTuple):
    clause: int  # the attributes on which the two rows differ
    keys: tuple[Key, Key]
    decisions: tuple[int, int] | None  # their codes, if neither row equals one with another decision


def read_conflicts(layout: Layout, rows: Sequence[Row], count: int, tolerant: bool = False) -> list[list[Conflict]]:
    """From the rows of `closest_pairs`, in an order that the engine has no say in."""
    width = len(layout.words)
    found: list[list[Conflict]] = [[] for _ in range(count)]
    for candidate, _, label, other_label, *words in sorted(rows):
        first, second = tuple(words[:width]), tuple(words[width:])
        clause = layout.nonzero([a ^ b for a, b in zip(first, second, strict=True)])
        if tolerant:
            clause &= layout.nonzero(first) & layout.nonzero(second)
        pure = not tolerant and min(label, other_label) >= 0
        found[candidate].append(Conflict(clause, (first, second), (label, other_label) if pure else None))
    return found


def closest_pairs(table: Coded, pairs: str, apart: Sequence[str], order: str, most: int) -> str:
    """For each candidate in `pairs` (candidate, d, other_d, k…, j…), those that differ on the fewest attributes.

    `apart` has the differing bits of the first few words, and `order` breaks ties.
    """
    layout, dialect = table.layout, table.backend.dialect
    distance = " + ".join(f"CAST({dialect.bit_count(layout.flags(at, x))} AS INTEGER)" for at, x in enumerate(apart))
    keys = ", ".join([*layout.words, *numbered("j", layout.words)])
    return (
        f"SELECT * FROM (SELECT candidate, ROW_NUMBER() OVER (PARTITION BY candidate ORDER BY {distance}, {order}) "
        f"AS closeness, d, other_d, {keys} FROM ({pairs}) AS t) AS t WHERE closeness <= {most}"
    )


def differences(table: Coded, left: Sequence[str], right: Sequence[str]) -> dict[str, str]:
    xor = table.backend.dialect.xor
    return {f"x{at}": xor(a, b) for at, (a, b) in enumerate(zip(left, right, strict=True))}


class ConflictFinder:
    """Searches a labelled table: one whose equal rows have equal d."""

    def __init__(self, table: Coded) -> None:
        self.table = table

    @cached_property
    def _sample(self) -> Coded:
        return self.table.sample(self.table.layout.everything, SAMPLE_ROWS / self.table.size)

    def _stages(self) -> Iterator[tuple[Coded, float, float]]:
        """Cheap places first. The slices hold whole blocks and together cover every row."""
        size = self.table.size
        if size <= 5 * SAMPLE_ROWS:
            yield self.table, 0, 1
            return
        yield self._sample, 0, 1
        count = -(-size // max(_SLICE_ROWS, 40 * self.table.backend.query_cost))
        for start, end in pairwise([0, 1 / 16 / count, 1 / 4 / count, *(nth / count for nth in range(1, count + 1))]):
            yield self.table, start, end

    def find(self, sets: Sequence[int], most: int) -> list[list[Conflict]]:
        """Up to `most` conflicts for each set."""
        found: list[list[Conflict]] = [[] for _ in sets]
        for table, start, end in self._stages():
            pending = [at for at, conflicts in enumerate(found) if not conflicts]
            if not pending:
                break
            rows = table.fan_out(
                [sets[at] for at in pending],
                lambda fan, t=table, part=(start, end): _pairs(t, fan, part, most),  # type: ignore[misc]
            )
            for at, conflicts in zip(pending, read_conflicts(table.layout, rows, len(pending)), strict=True):
                found[at] = conflicts
        return found

    def all_differences(self) -> str:
        """A SELECT of the distinct flags of every pair of rows with different labels."""
        table, words = self.table, self.table.layout.words
        apart = differences(table, prefixed("a", words), prefixed("b", words)).values()
        flags = aliased({f"f{at}": table.layout.flags(at, bits) for at, bits in enumerate(apart)})
        return table.shared(
            lambda rows: f"SELECT DISTINCT {flags} FROM {rows} AS a CROSS JOIN {rows} AS b WHERE a.d < b.d"
        )


def _pairs(table: Coded, fan: Fan, part: tuple[float, float], most: int) -> str:
    """Picks a few mixed blocks by aggregation, then pairs neighbours inside only those."""
    words = table.layout.words
    keyed, keys = fan.select("b", {column: column for column in (*words, "d")})
    block = ", ".join(["candidate", *keys])
    mixed = (
        f"SELECT {block}, ROW_NUMBER() OVER (PARTITION BY candidate ORDER BY {scatter(keys[:4])}, {block}) AS nth "
        f"FROM ({keyed} WHERE {in_slice(fan.keys, *part)}) AS t GROUP BY {block} HAVING MIN(d) <> MAX(d)"
    )
    joined = equal(prefixed("t", ["candidate", *keys]), prefixed("m", ["candidate", *keys]))
    placed = (
        f"SELECT t.candidate, nth, {', '.join(words)}, d, ROW_NUMBER() OVER "
        f"(PARTITION BY t.candidate, nth ORDER BY {', '.join(words)}) AS place "
        f"FROM ({keyed}) AS t JOIN ({mixed}) AS m ON {joined} AND nth <= {most}"
    )
    own, other = prefixed("a", words), prefixed("b", words)
    apart = differences(table, own[:4], other[:4])
    pairs = (
        f"SELECT a.*, b.d AS other_d, {aliased(apart | numbered('j', other))} "
        "FROM rsql_placed AS a JOIN rsql_placed AS b "
        "ON a.candidate = b.candidate AND a.nth = b.nth AND a.place = b.place + 1 WHERE a.d <> b.d"
    )
    return f"WITH rsql_placed AS ({placed}) {closest_pairs(table, pairs, list(apart), 'nth, place', most)}"
