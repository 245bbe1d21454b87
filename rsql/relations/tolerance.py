"""The tolerance relation, under which a missing value matches everything.

Rows no longer fall into blocks: (1, ?) matches both (1, 2) and (1, 3), which do not match each other. Comparing every
pair would be quadratic, so rows are grouped by their pattern: the mask of the attributes that they have. A row of
pattern p matches a row of pattern q exactly when they are equal on the attributes in both p and q. So each row is
copied once for each pattern q that occurs, with only those shared values, and matching becomes an equi-join. The work
is rows × patterns.

In the SQL, each of these has one column for each word: p is a row's own pattern, q the other pattern, and s the row's
values under both.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.table import CodedTable
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, chained, equal, numbered, prefixed
from rsql.relations.approximations import ClassSizes, membership_tests
from rsql.relations.base import Relation
from rsql.relations.conflicts import Conflict, closest_pairs, other_words, read_conflicts
from rsql.relations.measures import DECISIONS, DEPENDENCY, GRANULARITY, Counts, Measure

MAX_ROWS_TIMES_PATTERNS = 400_000_000  # the rows of the join's inputs
# Each sampled row is copied for every pattern, so a sample here is smaller than under equality.
_SAMPLE_SHARE = 1 / 4


class _ClassCounts(NamedTuple):
    sizes: ClassSizes
    matches: int  # ordered pairs of matching rows whose second has this decision
    agreeing: int  # those whose first has it too


class Tolerance(Relation):
    option = "--missing any"
    measures = (DEPENDENCY, DECISIONS, GRANULARITY)

    def __init__(self, table: CodedTable, measure: Measure = DEPENDENCY, keys_only: bool = False) -> None:
        super().__init__(table, measure, keys_only)
        self._layout, self._dialect, self._words = table.layout, table.backend.dialect, table.layout.words
        self._p, self._q, self._s = (list(numbered(prefix, self._words)) for prefix in "pqs")
        self._incomplete = table.incomplete(table.everything)
        patterns = f"SELECT DISTINCT {aliased(self._pattern(table.everything))} FROM {table.relation} AS coded"
        counting = steps(patterns=patterns, result="SELECT COUNT(*) FROM patterns")
        [(count,)] = table.backend.query(counting, "count the patterns of missing values")
        require(
            count * table.size <= MAX_ROWS_TIMES_PATTERNS,
            f"--missing any: {count:,} patterns of missing values in {table.size:,} rows is past the limit of "
            f"{MAX_ROWS_TIMES_PATTERNS:,} rows x patterns; leave out the sparsest columns with --ignore",
        )

    @classmethod
    def is_asked_for(cls, prepared: Prepared) -> bool:
        return prepared.missing == "any"

    # Matching.

    def _pattern(self, attributes: AttributeSet) -> dict[str, str]:
        """The columns p: for each word, the mask of those of `attributes` that a row has."""
        terms = [[f"CAST({mask} AS BIGINT)"] for mask in self._layout.masks(attributes - self._incomplete)]
        for attribute in attributes & self._incomplete:
            word, _, _, mask = self._layout.fields[attribute]
            terms[word].append(f"CASE WHEN {self._dialect.bit_and(self._words[word], mask)} = 0 THEN 0 ELSE {mask} END")
        return {p: chained("+", term) for p, term in zip(self._p, terms, strict=True)}

    def _copies(self, rows: str, attributes: AttributeSet) -> dict[str, str]:
        """Steps that end in `copies`: each of `rows` with its p, once for each pattern q, with the values s."""
        shared = map(self._dialect.bit_and, self._words, self._p, self._q)
        return {
            "with_pattern": f"SELECT coded.*, {aliased(self._pattern(attributes))} FROM {rows} AS coded",
            "patterns": f"SELECT DISTINCT {aliased(numbered('q', self._p))} FROM with_pattern",
            "copies": (
                f"SELECT with_pattern.*, patterns.*, {aliased(numbered('s', shared))} "
                "FROM with_pattern CROSS JOIN patterns"
            ),
        }

    def _match(self, values: Sequence[str]) -> str:
        """Joins copies a and b of matching rows: each was made for the other's pattern, with equal `values`."""
        return equal(prefixed("a", [*self._p, *self._q, *values]), prefixed("b", [*self._q, *self._p, *values]))

    def _neighbours(self, attributes: AttributeSet) -> str:
        """For each distinct row (k…) and decision d: c, the matching rows that have d; own, those identical to it."""
        distinct_rows = self.table.projection(attributes, self.table.relation, "0" if self.keys_only else "d")
        copy, keys = ", ".join([*self._p, *self._q, *self._s]), ", ".join(self._layout.words_of("a"))
        same_pattern = equal(prefixed("a", self._p), prefixed("a", self._q))
        return steps(
            distinct_rows=distinct_rows,
            **self._copies("distinct_rows", attributes),
            row_copies=f"SELECT DISTINCT {', '.join(self._words)}, {copy} FROM copies",
            class_weights=f"SELECT {copy}, d, SUM(w) AS w FROM copies GROUP BY {copy}, d",
            result=(
                f"SELECT {keys}, b.d, SUM(b.w) AS c, SUM(CASE WHEN {same_pattern} THEN b.w ELSE 0 END) AS own "
                f"FROM row_copies AS a JOIN class_weights AS b ON {self._match(self._s)} GROUP BY {keys}, b.d"
            ),
        )

    def neighbours(self) -> str:
        return self._neighbours(self.table.everything)

    # Losses and approximations.

    def _class_counts(self, attributes: AttributeSet, beta: Fraction = Fraction(1)) -> list[_ClassCounts]:
        wide, per_row = self._dialect.wide_type, f"OVER (PARTITION BY {', '.join(self._words)})"
        lower, upper = (f"SUM(CASE WHEN {test} THEN size ELSE 0 END)" for test in membership_tests(beta).values())
        select = steps(
            neighbours=self._neighbours(attributes),
            memberships=(
                f"SELECT d, CAST(c AS {wide}) AS c, own, CAST(SUM(c) {per_row} AS {wide}) AS n, "
                f"SUM(own) {per_row} AS size FROM neighbours"
            ),
            result=f"SELECT d, SUM(own), {lower}, {upper}, SUM(size * c), SUM(own * c) FROM memberships GROUP BY d",
        )
        found = sorted(list(map(int, row)) for row in self.table.backend.query(select, "count each row's matches"))
        return [_ClassCounts(ClassSizes(*sizes), matches, agreeing) for *sizes, matches, agreeing in found]

    def _counts(self, attributes: AttributeSet, blocks: int = 0) -> Counts:
        classes = self._class_counts(attributes)
        matches = sum(counted.matches for counted in classes)
        return Counts(
            total=sum(counted.sizes.size for counted in classes),
            blocks=blocks,
            squares=matches,
            conflicts=matches - sum(counted.agreeing for counted in classes),
            positive=sum(counted.sizes.lower for counted in classes),
            possible=sum(counted.sizes.upper for counted in classes),
        )

    def counts(self) -> Counts:
        distinct_rows = f"SELECT DISTINCT {', '.join(self._words)} FROM {self.table.relation} AS coded"
        counting = steps(distinct_rows=distinct_rows, result="SELECT COUNT(*) FROM distinct_rows")
        [(blocks,)] = self.table.backend.query(counting, "count the distinct rows")
        return self._counts(self.table.everything, blocks)

    def losses(self, sets: Sequence[AttributeSet], measure: Measure | None = None) -> list[int]:
        if self.keys_only:
            return [self._counts(attributes).squares - self._unavoidable_matches for attributes in sets]
        return [(measure or self.measure).loss(self._counts(attributes)) for attributes in sets]

    @cached_property
    def _unavoidable_matches(self) -> int:
        return self._counts(self.table.everything).squares

    def repeated_rows(self, attributes: AttributeSet) -> int:
        select = steps(neighbours=self._neighbours(attributes), result="SELECT SUM(own) FROM neighbours WHERE c > 1")
        return int(self.table.backend.query(select, "count the rows that match another")[0][0] or 0)

    def approximations(self, beta: Fraction) -> list[ClassSizes]:
        return [counted.sizes for counted in self._class_counts(self.table.everything, beta)]

    # Conflicts.

    @cached_property
    def _must_differ(self) -> str:
        """Whether the measure needs the first row of a row of `matches` told from the second."""
        if self.measure is GRANULARITY:
            return "TRUE" if self.keys_only else "matches.d <> matches.other_d"
        possible = self.table.backend.materialize(self.neighbours(), "list each row's possible decisions")
        same_row = equal(prefixed("possible", self._words), prefixed("matches", self._words))
        # Under `dependency`, a match is harmless if the row is uncertain anyway: another decision is already possible.
        # Under `decisions`, it is harmless if the other row's own decision is already possible.
        harmless = "possible.d <> matches.d" if self.measure is DEPENDENCY else "possible.d = matches.other_d"
        return (
            "matches.d <> matches.other_d AND "
            f"NOT EXISTS (SELECT 1 FROM {possible} AS possible WHERE {same_row} AND {harmless})"
        )

    def conflicts(self, sets: Sequence[AttributeSet], most: int) -> list[list[Conflict]]:
        must_differ = self._must_differ  # made here, so that its table outlasts each set's own
        return [self._conflicts_of(attributes, must_differ, most) for attributes in sets]

    def _conflicts_of(self, attributes: AttributeSet, must_differ: str, most: int) -> list[Conflict]:
        backend, sample_rows = self.table.backend, self.table.backend.budget.sample_rows
        with backend.scope():
            # Rows that match are equal on the attributes that are never missing.
            complete = attributes - self._incomplete
            rows = self.table.mixed(complete)
            stages = [rows]
            if rows.size > sample_rows:
                # Single rows show common conflicts. Whole blocks, twice as many, show those of rare values.
                share = _SAMPLE_SHARE * sample_rows / rows.size
                stages = [
                    rows.sample_of_blocks(rows.everything, share),
                    rows.sample_of_blocks(complete, 2 * share),
                    rows,
                ]
            for stage in (stage for stage in stages if stage.size):
                select = self._pairs(stage.relation, attributes, must_differ, most)
                if pairs := backend.query(select, "look for rows that columns confuse"):
                    return read_conflicts(self._layout, pairs, 1, self._on_present_values)[0]
        return []

    def _on_present_values(self, conflict: Conflict) -> Conflict:
        first, second = map(self._layout.nonzero, conflict.keys)
        return Conflict(conflict.clause & first & second, conflict.keys, None)

    def _pairs(self, rows: str, attributes: AttributeSet, must_differ: str, most: int) -> str:
        """The query for `closest_pairs`. The columns m are s with only `attributes` left."""
        layout, words = self._layout, self._words
        masked = numbered("m", map(self._dialect.bit_and, self._s, layout.masks(attributes)))
        group = ", ".join([*self._p, *self._q, *masked, *([] if self.keys_only else ["d"])])
        # Of the rows with one decision that match a row, the first and the last are enough. They are sorted by their
        # shared values, so if both equal the row on all of those, so does every one between.
        ranks = {}
        for name, way in (("from_first", "ASC"), ("from_last", "DESC")):
            order = ", ".join(f"{column} {way}" for column in [*self._s, *words])
            ranks[name] = f"ROW_NUMBER() OVER (PARTITION BY {group} ORDER BY {order})"
        differences = numbered("x", layout.differences(prefixed("a", self._s), prefixed("b", self._s)))
        both_rows = f"{', '.join(layout.words_of('a'))}, {aliased(numbered('j', layout.words_of('b')))}"
        needed = f"SELECT * FROM matches WHERE {self._dialect.bit_or(*differences)} <> 0 AND {must_differ}"
        ties = ", ".join([*words, *other_words(layout), "d", "other_d"])
        return steps(
            **self._copies(rows, layout.everything),
            masked=f"SELECT copies.*, {aliased(masked)} FROM copies",
            ranked=f"SELECT masked.*, {aliased(ranks)} FROM masked",
            extremes="SELECT * FROM ranked WHERE from_first = 1 OR from_last = 1",
            matches=(
                f"SELECT 0 AS candidate, {aliased(differences)}, {both_rows}, a.d, b.d AS other_d "
                f"FROM masked AS a JOIN extremes AS b ON {self._match(list(masked))}"
            ),
            result=closest_pairs(layout, needed, list(differences), ties, most),
        )

    def all_clauses(self) -> str:
        layout, dialect = self._layout, self._dialect
        differences = layout.differences(layout.words_of("a"), layout.words_of("b"))
        present = map(dialect.bit_and, differences, prefixed("a", self._p), prefixed("b", self._p))
        flags = numbered("f", (layout.nonzero_flags(word, bits) for word, bits in enumerate(present)))
        return steps(
            with_pattern=self._copies(self.table.relation, layout.everything)["with_pattern"],
            matches=(
                f"SELECT {aliased(flags)}, {', '.join(layout.words_of('a'))}, a.d, b.d AS other_d "
                "FROM with_pattern AS a CROSS JOIN with_pattern AS b WHERE a.d <> b.d"
            ),
            result=(
                f"SELECT DISTINCT {', '.join(flags)} FROM matches "
                f"WHERE {dialect.bit_or(*flags)} <> 0 AND {self._must_differ}"
            ),
        )
