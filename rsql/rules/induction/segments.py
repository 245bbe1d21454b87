"""Root causes: a few distinct segments of the table in which one class is commoner than usual.

A segment's excess is its cases less those that as many rows would have at the overall rate. The segment with the most
is found (see search/beam.py), its rows are set aside, and the search is repeated on the rest, so that each segment
explains other cases. A quarter of the rows has no part in this, and gives each segment's held-out rate.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from rsql.coded.table import CodedTable
from rsql.coded.targets import Concept
from rsql.errors import TimeLimitError
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.rules.models.rule import premise_sql
from rsql.rules.search.beam import Goal, best_segment
from rsql.rules.search.conjunctions import Conjunction, spelled_out
from rsql.rules.search.patterns import patterns
from rsql.rules.search.refinements import Array
from rsql.rules.search.sample import search_rows
from rsql.rules.search.thresholds import Premise, compared_columns, with_round_thresholds
from rsql.sampling.samples import sample_rows
from rsql.sources.column import Column

DEFAULT_SEGMENTS, DEFAULT_LENGTH = 5, 3  # as many as a reader will follow up, each short enough to take in
_SAMPLES = 5  # the search sees this many of the budget's samples
_TRAINING_SHARE = 3 / 4
_LEAST_EXCESS = 1 / 20  # of the first segment's; a smaller one is no main cause
# Equal rows stay on one side if the table has at least this many different ones, in effect. With fewer, rows are equal
# because the columns have few values, and to hold out all of a kind would hide it from the search.
_MANY_BLOCKS = 400


class Request(NamedTuple):
    is_case: str  # a condition over the source
    continuous: Sequence[Column]  # the conditions on which any threshold may be tried
    max_rules: int | None = None
    max_length: int | None = None
    min_support: int = 1
    min_confidence: float = 0
    seed: int = 0


class Segment(NamedTuple):
    conditions: Premise
    rows: int
    cases: int
    overall_rate: Fraction
    held_out_rate: float | None  # None if no held-out row is in it

    @property
    def excess(self) -> Fraction:
        return self.cases - self.rows * self.overall_rate


def find_segments(prepared: Prepared, request: Request) -> tuple[list[Segment], bool]:
    """The segments, most excess first, and whether the search ended by itself and not at the time limit."""
    backend, total, target = prepared.backend, prepared.rows.total, Concept(request.is_case)
    found: list[Conjunction] = []
    with backend.overtime():
        [(cases, _)] = _counts(prepared, target, [()])
    if not (0 < cases < total and prepared.conditions):
        return [], True
    complete = False
    with suppress(TimeLimitError):
        size = _SAMPLES * backend.budget.sample_rows
        encoding, table = search_rows(
            prepared, request.continuous, target, {0: total - cases, 1: cases}, size, request.seed
        )
        training = _training_rows(table, request.seed)
        sizes = training.class_sizes()
        goal = Goal(
            case_weight=cases / max(sizes[1], 1),
            other_weight=(total - cases) / max(sizes[0], 1),
            usual_rate=cases / total,
            least_rate=request.min_confidence,
            least_cases=request.min_support * sizes[1] / cases,
            length=DEFAULT_LENGTH if request.max_length is None else request.max_length,
        )
        least_excess = 0.0
        while len(found) < (DEFAULT_SEGMENTS if request.max_rules is None else request.max_rules) and len(sizes) > 1:
            backend.progress(f"looking for segment {len(found) + 1}")
            segment = best_segment(encoding, training, goal, (sizes[1], sizes.total()), found)
            if segment is None or segment.excess < least_excess:
                break
            found.append(segment.conjunction)
            least_excess = least_excess or _LEAST_EXCESS * segment.excess
        complete = True
    if not found:
        return [], complete

    with backend.overtime():
        held_out = _held_out_rates(table, training, found, cases, total)
        premises = [spelled_out(conjunction, encoding) for conjunction in found]
        premises = with_round_thresholds(prepared.rows, premises, [column.name for column in request.continuous])
        counted = zip(premises, _counts(prepared, target, premises), held_out, strict=True)
    segments = [Segment(premise, rows, own, Fraction(cases, total), rate) for premise, (own, rows), rate in counted]
    kept = [
        s
        for s in segments
        if s.excess > 0 and s.cases >= request.min_support and s.cases / s.rows >= request.min_confidence
    ]
    return sorted(kept, key=lambda segment: -segment.excess), complete


def _training_rows(table: CodedTable, seed: int) -> CodedTable:
    double, words = table.backend.dialect.double_type, ", ".join(table.layout.words)
    select = steps(
        blocks=f"SELECT CAST(SUM(w) AS {double}) AS n FROM {table.relation} AS coded GROUP BY {words}",
        result="SELECT SUM(n) * SUM(n) / SUM(n * n) FROM blocks",
    )
    [(blocks,)] = table.backend.query(select, "count the different rows, by their weight")
    # Another seed than the sample's, which may have been drawn by the same hash.
    if blocks >= _MANY_BLOCKS:
        return table.sample_of_blocks(table.everything, _TRAINING_SHARE, seed + 1)
    return sample_rows(table, _TRAINING_SHARE, seed + 1)


def _held_out_rates(
    table: CodedTable, training: CodedTable, found: Sequence[Conjunction], cases: int, total: int
) -> list[float | None]:
    def counts(rows: CodedTable) -> Array:
        """Cases and other rows: in all, and in each segment."""
        matches, sums = patterns(rows, [(), *found], ["w * d", "w * (1 - d)"])
        return matches.T @ sums

    sampled = counts(table)
    # The sample may have a greater share of the cases than of the other rows.
    held_out = (sampled - counts(training))[1:] * ([cases, total - cases] / sampled[0])
    return [own / (own + others) if own + others else None for own, others in held_out.tolist()]


def _counts(prepared: Prepared, target: Concept, premises: Sequence[Premise]) -> list[tuple[int, int]]:
    """The cases and the rows that match each premise, in the whole table."""
    rows = prepared.rows
    values, columns = compared_columns(rows, premises)
    tests = [premise_sql(premise, columns, rows.dialect) for premise in premises]
    sums = (f"SUM(CASE WHEN {test} THEN {counted} ELSE 0 END)" for test in tests for counted in ("w * d", "w"))
    select = steps(
        compared=rows.select({**values, "d": target.code().sql, "w": rows.weight_sql}),
        result=f"SELECT {', '.join(sums)} FROM compared",
    )
    [found] = rows.backend.query(select, "count each segment's rows and cases")
    return list(zip(map(int, found[::2]), map(int, found[1::2]), strict=True))
