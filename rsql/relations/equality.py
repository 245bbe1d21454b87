"""Equality, the indiscernibility relation: rows look alike if they have the same values. Its blocks are a GROUP BY.

Losses and approximations are the templates in sql/. A conflict is two rows of one block with different labels (see
labels.py). To find some, a GROUP BY picks a few mixed blocks, and only inside those are rows sorted and paired with
their neighbours. On a large table that is tried on a sample first and then slice by slice, since a set that fails
usually fails early; only a set that passes has to be checked on every row.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.candidates import CandidateRows, query_each
from rsql.coded.hashing import in_slice, row_hash
from rsql.coded.layout import Layout
from rsql.coded.table import TEMPLATE_NAMES, CodedTable, coded_row, mixed_blocks
from rsql.engines.base import Row
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal, numbered, prefixed
from rsql.relations.approximations import ClassSizes, bind_with_precision
from rsql.relations.base import Relation
from rsql.relations.conflicts import RANKED_WORDS, Conflict, closest_pairs, read_conflicts
from rsql.relations.labels import Labels, is_decision
from rsql.relations.measures import DEPENDENCY, ENTROPY, MEASURES, Counts, Measure

_SAMPLES_IN_A_SMALL_TABLE = 5  # a table of no more rows than this many samples is searched whole
_FIRST_SLICES = (1 / 16, 1 / 4)  # the first slice is taken in three growing parts, so that early failures are cheap


class _Stage(NamedTuple):
    """Rows to search for conflicts: the blocks of a table whose hash is from `start` to `end`."""

    table: CodedTable
    start: float = 0
    end: float = 1


class Equality(Relation):
    option = "--missing value"
    measures = tuple(MEASURES.values())
    has_blocks = True

    def __init__(self, table: CodedTable, measure: Measure = DEPENDENCY, keys_only: bool = False) -> None:
        super().__init__(table, measure, keys_only)
        # With no decision, each distinct row already has a d of its own.
        self._labelled = table if keys_only else None

    @classmethod
    def is_asked_for(cls, prepared: Prepared) -> bool:
        return True

    def on_labelled(self, table: CodedTable) -> Self:
        """The same relation on rows whose d is already a label."""
        relation = self.on(table)
        relation._labelled = table
        return relation

    # Losses.

    def losses(self, sets: Sequence[AttributeSet], measure: Measure | None = None) -> list[int]:
        table, measure = self.table, measure or self.measure

        def build(rows: CandidateRows) -> str:
            select, keys = rows.select("b", TEMPLATE_NAMES)
            if measure is ENTROPY:
                return table.bind("entropy", select, attrs=keys)
            counted = table.bind("measures", select, attrs=keys)
            return steps(counts=counted, result=f"SELECT candidate, {measure.loss_sql} AS loss FROM counts")

        found: dict[int, list[Row]] = defaultdict(list)
        for candidate, *row in query_each(table, sets, build, f"score columns by {measure.name}") if table.size else []:
            found[candidate].append(tuple(row))
        if measure is ENTROPY:
            return [ENTROPY.loss_of_terms(found[at]) for at in range(len(sets))]
        return [sum(int(loss) for (loss,) in found[at]) for at in range(len(sets))]

    def counts(self) -> Counts:
        return self._counts

    @cached_property
    def _counts(self) -> Counts:
        table = self.table
        counted = table.bind("measures", table.as_decision_table(), attrs=table.layout.words)
        select = steps(counts=counted, result=f"SELECT {', '.join(Counts._fields)} FROM counts")
        return Counts(*map(int, table.backend.query(select, "take the counts behind the measures")[0]))

    def repeated_rows(self, attributes: AttributeSet) -> int:
        table, keys = self.table, numbered("b", self.table.layout.keys(attributes))
        keyed = f"SELECT {aliased(keys | TEMPLATE_NAMES)} FROM {table.relation} AS coded"
        blocks = table.bind("partition", keyed, attrs=list(keys))
        select = steps(blocks=blocks, result="SELECT SUM(size) FROM blocks WHERE size > 1")
        return int(table.backend.query(select, "count the rows that equal another")[0][0] or 0)

    def narrowed(self, attributes: AttributeSet) -> Self:
        return self.on(self.table.mixed(attributes))

    # Conflicts.

    @property
    def labelled(self) -> CodedTable:
        """The table with each row's label as its d."""
        if self._labelled is None:
            self._labelled = Labels(self.table, self.measure).applied_to(self.table)
        return self._labelled

    def unsettled(self, attributes: AttributeSet, known_mixed: CodedTable | None = None) -> CodedTable:
        """The labelled rows in blocks of `attributes` that have several labels.

        `known_mixed` saves time: the rows that some subset of `attributes` leaves in mixed blocks. On the way, this
        finds the whole table's labels, if they are not yet known.
        """
        if self._labelled is not None:
            return self._labelled.mixed(attributes)
        # Every inconsistent row is among the mixed ones, so the labels can be had without grouping the whole table.
        mixed = known_mixed or self.table
        mixed = mixed.mixed(attributes) if mixed.size else mixed
        labels = Labels(mixed, self.measure)
        self._labelled = labels.applied_to(self.table)
        return mixed if self._labelled is self.table else labels.applied_to(mixed).mixed(attributes)

    def expect(self, attributes: AttributeSet) -> None:
        # Only for the labels, which are cheaper to find this way.
        if self._labelled is None:
            self.unsettled(attributes)

    def conflicts(self, sets: Sequence[AttributeSet], most: int) -> list[list[Conflict]]:
        found: list[list[Conflict]] = [[] for _ in sets]
        layout = self.table.layout
        for stage in self._stages():
            pending = [at for at, conflicts in enumerate(found) if not conflicts]
            if not pending:
                break
            build = partial(_pairs_in_mixed_blocks, layout, stage, most)
            pairs = query_each(stage.table, [sets[at] for at in pending], build, "look for rows that columns confuse")
            for at, conflicts in zip(pending, read_conflicts(layout, pairs, len(pending), _from_labels), strict=True):
                found[at] = conflicts
        return found

    def _stages(self) -> Iterator[_Stage]:
        """Cheap places first. The slices hold whole blocks and together cover every row."""
        table, budget = self.labelled, self.table.backend.budget
        if table.size <= _SAMPLES_IN_A_SMALL_TABLE * budget.sample_rows:
            yield _Stage(table)
            return
        yield _Stage(self._sample)
        count = budget.slices(table.size)
        ends = [*_FIRST_SLICES, *range(1, count + 1)]
        for start, end in pairwise([0, *ends]):
            yield _Stage(table, start / count, end / count)

    @cached_property
    def _sample(self) -> CodedTable:
        table = self.labelled
        return table.sample_of_blocks(table.everything, table.backend.budget.sample_rows / table.size)

    def all_clauses(self) -> str:
        layout = self.table.layout
        differences = layout.differences(layout.words_of("a"), layout.words_of("b"))
        flags = aliased(numbered("f", (layout.nonzero_flags(word, bits) for word, bits in enumerate(differences))))
        return self.labelled.read_once(
            lambda rows: f"SELECT DISTINCT {flags} FROM {rows} AS a CROSS JOIN {rows} AS b WHERE a.d < b.d"
        )

    # Approximations.

    def approximations(self, beta: Fraction) -> list[ClassSizes]:
        """A row in a block with one decision is in both approximations of its class, so only the others are grouped."""
        table, doubtful = self.table, {}
        if self.counts().conflicts:
            rows, stand_ins = self._inconsistent.as_decision_table(), {"attrs": table.layout.words}
            select = bind_with_precision("classes", table.backend.dialect, rows, stand_ins, table.total, beta)
            doubtful = {d: map(int, sizes) for d, *sizes in table.backend.query(select, "approximate each class")}
        found = []
        for decision, size in table.class_sizes().items():
            in_doubt, lower, upper = doubtful.get(decision, (0, 0, 0))
            found.append(ClassSizes(decision, size, size - in_doubt + lower, size - in_doubt + upper))
        return found

    def entropy_loss(self) -> int | None:
        return self.on(self._inconsistent).losses([self.table.everything], ENTROPY)[0] if self.counts().conflicts else 0

    @cached_property
    def _inconsistent(self) -> CodedTable:
        return self.table.mixed(self.table.everything)

    def neighbours(self) -> str:
        return f"SELECT {', '.join(self.table.layout.words)}, d, w AS c FROM {self.table.relation} AS coded"


def _from_labels(conflict: Conflict) -> Conflict:
    return conflict if all(map(is_decision, conflict.decisions or ())) else conflict._replace(decisions=None)


def _pairs_in_mixed_blocks(layout: Layout, stage: _Stage, most: int, rows: CandidateRows) -> str:
    """The query for `closest_pairs`, in up to `most` mixed blocks of each candidate."""
    keyed, keys = rows.select("b", {name: sql for name, sql in coded_row(layout).items() if name != "w"})
    block, words = ["candidate", *keys], ", ".join(layout.words)
    # By hash, so that the blocks are a fair choice, and not those of the lowest codes.
    nth = f"ROW_NUMBER() OVER (PARTITION BY candidate ORDER BY {row_hash(keys[:RANKED_WORDS])}, {', '.join(block)})"
    place = f"ROW_NUMBER() OVER (PARTITION BY keyed.candidate, nth ORDER BY {words})"
    own, other = layout.words_of("a"), layout.words_of("b")
    differences = numbered("x", layout.differences(own[:RANKED_WORDS], other[:RANKED_WORDS]))
    neighbours = (
        f"SELECT a.*, b.d AS other_d, {aliased(differences | numbered('j', other))} FROM sorted_rows AS a "
        "JOIN sorted_rows AS b ON a.candidate = b.candidate AND a.nth = b.nth AND a.place = b.place + 1 "
        "WHERE a.d <> b.d"
    )
    # `sliced` and `keyed` repeat one SELECT. As one step it would be stored, and it is as large as the table.
    return steps(
        sliced=f"{keyed} WHERE {in_slice(rows.keys, stage.start, stage.end)}",
        mixed=mixed_blocks("sliced", block, {"nth": nth}),
        keyed=keyed,
        sorted_rows=(
            f"SELECT keyed.candidate, nth, {words}, d, {place} AS place FROM keyed JOIN mixed "
            f"ON {equal(prefixed('keyed', block), prefixed('mixed', block))} AND nth <= {most}"
        ),
        result=closest_pairs(layout, neighbours, list(differences), "nth, place", most),
    )
