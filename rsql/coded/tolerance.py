"""The tolerance relation, under which a missing value matches everything.

Rows are grouped by their pattern of present values. Between two patterns, matching is plain equality on the
attributes that both have, so the work is rows x patterns and never rows x rows.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rsql.coded.conflicts import SAMPLE_ROWS, Conflict, closest_pairs, differences, read_conflicts
from rsql.coded.layout import members
from rsql.coded.scores import Counts
from rsql.coded.table import Coded, incomplete
from rsql.errors import require
from rsql.queries.text import aliased, chained, equal, numbered, prefixed

MAX_ROWS_TIMES_PATTERNS = 400_000_000


class ClassCounts(NamedTuple):
    decision: int
    size: int
    lower: int
    upper: int
    matches: int  # ordered pairs of matching rows whose second has this decision
    agreeing: int  # those whose first has it too


def require_defined(measure: str) -> None:
    require(measure != "entropy", "entropy has no definition under --missing any, where blocks overlap")


class Tolerance:
    def __init__(self, table: Coded, keys_only: bool) -> None:
        """`keys_only`: there is no decision, so any two rows that C tells apart must stay apart."""
        self.table, self.keys_only, self.layout = table, keys_only, table.layout
        self.words = self.layout.words
        self.incomplete = incomplete(table, self.layout.everything)
        patterns = f"SELECT DISTINCT {aliased(self.pattern(self.layout.everything))} FROM {table.relation} AS t"
        count = table.backend.query(f"SELECT COUNT(*) FROM ({patterns}) AS t")[0][0]
        require(
            count * table.size <= MAX_ROWS_TIMES_PATTERNS,
            f"--missing any: {count:,} patterns of missing values in {table.size:,} rows is past the limit of "
            f"{MAX_ROWS_TIMES_PATTERNS:,} rows x patterns; leave out the sparsest columns with --ignore",
        )

    def pattern(self, attributes: int) -> dict[str, str]:
        """For each word, the mask of those of `attributes` that a row has."""
        terms = [[f"CAST({mask} AS BIGINT)"] for mask in self.layout.masks(attributes & ~self.incomplete)]
        for field in (self.layout.fields[at] for at in members(attributes & self.incomplete)):
            terms[field.word].append(f"CASE WHEN (k{field.word} & {field.mask}) = 0 THEN 0 ELSE {field.mask} END")
        return numbered("p", (chained("+", term) for term in terms))

    def met(self, rows: str, attributes: int) -> tuple[str, list[str]]:
        """CTEs ending in rsql_met: each row beside each pattern q, with the values s that both have."""
        own = self.pattern(attributes)
        other = numbered("q", own)
        shared = numbered("s", (f"({word} & {p} & {q})" for word, p, q in zip(self.words, own, other, strict=True)))
        return (
            f"WITH rsql_own AS (SELECT t.*, {aliased(own)} FROM {rows} AS t), "
            f"rsql_patterns AS (SELECT DISTINCT {aliased(other)} FROM rsql_own), "
            f"rsql_met AS (SELECT a.*, b.*, {aliased(shared)} FROM rsql_own AS a CROSS JOIN rsql_patterns AS b)",
            [*own, *other, *shared],
        )

    def facing(self, meeting: list[str]) -> str:
        """The join of rsql_met rows a and b that match: each faces the other's pattern, with equal values."""
        width = len(self.words)
        swapped = [*meeting[width : 2 * width], *meeting[:width], *meeting[2 * width :]]
        return equal(prefixed("a", meeting), prefixed("b", swapped))

    def neighbours(self, attributes: int) -> str:
        """For each block (k…) and decision d: c, the matching rows that have d; own, those in the block itself."""
        rows = self.table.relation
        if self.keys_only:
            rows = f"(SELECT {', '.join(self.words)}, 0 AS d, w FROM {rows} AS t)"
        cells = self.table.cells(attributes, rows)
        start, meeting = self.met(f"({cells})", attributes)
        grouped, keys, width = ", ".join(meeting), ", ".join(prefixed("a", self.words)), len(self.words)
        itself = equal(prefixed("a", meeting[:width]), prefixed("a", meeting[width : 2 * width]))
        return (
            f"{start} SELECT {keys}, b.d, SUM(b.w) AS c, SUM(CASE WHEN {itself} THEN b.w ELSE 0 END) AS own "
            f"FROM (SELECT DISTINCT {', '.join(self.words)}, {grouped} FROM rsql_met) AS a "
            f"JOIN (SELECT {grouped}, d, SUM(w) AS w FROM rsql_met GROUP BY {grouped}, d) AS b "
            f"ON {self.facing(meeting)} GROUP BY {keys}, b.d"
        )

    def classes(self, attributes: int, beta: Fraction = Fraction(1)) -> list[ClassCounts]:
        wide, block = self.table.backend.dialect.wide_type, f"OVER (PARTITION BY {', '.join(self.words)})"
        shares = (
            f"SELECT d, CAST(c AS {wide}) AS c, own, CAST(SUM(c) {block} AS {wide}) AS n, SUM(own) {block} AS size "
            f"FROM ({self.neighbours(attributes)}) AS t"
        )
        low, high = beta.numerator, beta.denominator
        found = self.table.backend.query(
            f"SELECT d, SUM(own), SUM(CASE WHEN c * {high} >= n * {low} THEN size ELSE 0 END), "
            f"SUM(CASE WHEN (n - c) * {high} < n * {low} THEN size ELSE 0 END), SUM(size * c), SUM(own * c) "
            f"FROM ({shares}) AS t GROUP BY d"
        )
        return sorted(ClassCounts(*map(int, row)) for row in found)

    def counts(self, attributes: int) -> Counts:
        classes = self.classes(attributes)
        keys = aliased(numbered("b", self.layout.keys(attributes)))
        blocks = f"SELECT DISTINCT {keys} FROM {self.table.relation} AS t"
        matches, agreeing = sum(c.matches for c in classes), sum(c.agreeing for c in classes)
        count = self.table.backend.query(f"SELECT COUNT(*) FROM ({blocks}) AS t")[0][0]
        return Counts(count, matches, matches - agreeing, sum(c.lower for c in classes), sum(c.upper for c in classes))

    def repeated_rows(self, attributes: int) -> int:
        """With no decision, how many rows match another on the attributes."""
        found = self.table.backend.query(f"SELECT SUM(own) FROM ({self.neighbours(attributes)}) AS t WHERE c > 1")
        return int(found[0][0] or 0)

    def losses(self, sets: Sequence[int], measure: str) -> list[int]:
        require_defined(measure)

        def loss(classes: list[ClassCounts]) -> int:
            if self.keys_only:
                return classes[0].matches - self._own_pairs
            if measure == "granularity":
                return sum(c.matches - c.agreeing for c in classes)
            return sum(c.size - c.lower if measure == "dependency" else c.upper - c.size for c in classes)

        return [loss(self.classes(attributes)) for attributes in sets]

    @cached_property
    def _own_pairs(self) -> int:
        return self.classes(self.layout.everything)[0].matches


class ToleranceFinder:
    """Finds rows x and y that match on an attribute set although the measure needs x told from y."""

    def __init__(self, tolerance: Tolerance, measure: str) -> None:
        require_defined(measure)
        self.tolerance, self.table = tolerance, tolerance.table
        self.measure = "granularity" if tolerance.keys_only else measure
        if self.measure != "granularity":
            everything = self.table.layout.everything
            self._possible = self.table.backend.materialize(tolerance.neighbours(everything))

    def _needed(self) -> str:
        """Whether the first row of the pair `t` must be told from the second, whose decision is other_d."""
        if self.measure == "granularity":
            return "TRUE" if self.tolerance.keys_only else "t.d <> t.other_d"
        words = self.tolerance.words
        same = f"SELECT 1 FROM {self._possible} AS p WHERE {equal(prefixed('p', words), prefixed('t', words))}"
        clash = "p.d <> t.d" if self.measure == "dependency" else "p.d = t.other_d"
        return f"t.d <> t.other_d AND NOT EXISTS ({same} AND {clash})"

    def _pairs(self, rows: str, attributes: int, most: int) -> str:
        tolerance, words = self.tolerance, self.tolerance.words
        start, meeting = tolerance.met(rows, self.table.layout.everything)
        width = len(words)
        shared = meeting[2 * width :]
        on_set = numbered(
            "m", (f"({s} & {m})" for s, m in zip(shared, self.table.layout.masks(attributes), strict=True))
        )
        matching = [*meeting[: 2 * width], *on_set]
        group = ", ".join(matching if tolerance.keys_only else [*matching, "d"])
        # Of the rows with one decision that match, the first and the last are enough: if C tells
        # neither from x, it tells none of those between.
        ranks = ", ".join(
            f"ROW_NUMBER() OVER (PARTITION BY {group} ORDER BY {', '.join(f'{c} {way}' for c in [*shared, *words])}) "
            f"AS from_{way}"
            for way in ("ASC", "DESC")
        )
        apart = differences(self.table, prefixed("a", shared), prefixed("b", shared))
        pairs = (
            f"SELECT 0 AS candidate, {aliased(apart)}, {', '.join(prefixed('a', words))}, "
            f"{aliased(numbered('j', prefixed('b', words)))}, a.d, b.d AS other_d FROM rsql_masked AS a "
            f"JOIN (SELECT * FROM (SELECT m.*, {ranks} FROM rsql_masked AS m) AS t "
            f"WHERE from_ASC = 1 OR from_DESC = 1) AS b ON {tolerance.facing(matching)}"
        )
        needed = f"SELECT * FROM ({pairs}) AS t WHERE {chained('|', list(apart))} <> 0 AND {self._needed()}"
        order = ", ".join([*words, *numbered("j", words), "d", "other_d"])
        body = closest_pairs(self.table, needed, list(apart)[:4], order, most)
        return f"{start}, rsql_masked AS (SELECT rsql_met.*, {aliased(on_set)} FROM rsql_met) {body}"

    def _find(self, attributes: int, most: int) -> list[Conflict]:
        layout, backend = self.table.layout, self.table.backend
        with backend.scope():
            # Rows that match agree on the attributes that are never missing.
            whole = attributes & ~self.tolerance.incomplete
            rows = self.table.mixed(whole)
            stages = [rows]
            if rows.size > SAMPLE_ROWS:
                share = SAMPLE_ROWS / 4 / rows.size
                stages = [rows.sample(layout.everything, share), rows.sample(whole, 2 * share), rows]
            for stage in (stage for stage in stages if stage.size):
                if pairs := backend.query(self._pairs(stage.relation, attributes, most)):
                    return read_conflicts(layout, pairs, 1, tolerant=True)[0]
        return []

    def find(self, sets: Sequence[int], most: int) -> list[list[Conflict]]:
        return [self._find(attributes, most) for attributes in sets]

    def all_differences(self) -> str:
        layout, words = self.table.layout, self.tolerance.words
        pattern = self.tolerance.pattern(layout.everything)
        apart = differences(self.table, prefixed("a", words), prefixed("b", words)).values()
        flags = {f"f{at}": layout.flags(at, f"({bits} & a.p{at} & b.p{at})") for at, bits in enumerate(apart)}
        pairs = (
            f"SELECT {aliased(flags)}, {', '.join(prefixed('a', words))}, a.d, b.d AS other_d "
            "FROM rsql_own AS a CROSS JOIN rsql_own AS b WHERE a.d <> b.d"
        )
        return (
            f"WITH rsql_own AS (SELECT t.*, {aliased(pattern)} FROM {self.table.relation} AS t) "
            f"SELECT DISTINCT {', '.join(flags)} FROM ({pairs}) AS t "
            f"WHERE {chained('|', list(flags))} <> 0 AND {self._needed()}"
        )
