"""A beam search for the conjunction whose rows have the most cases beyond the usual rate.

The table's d is 1 for a case and 0 for any other row. Each level of the search is one query, which refines every
conjunction in the beam by its best terms. Half of the next beam is those with the most excess cases, and half those
that stand out most from chance, which tend to be narrower and purer. A last query tries to improve each term of the
leaders, given their other terms.

A conjunction is accepted only if it beats chance after Bonferroni's correction for all those like it, and if each of
its terms does so among the rows that meet the others.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable
from rsql.rules.search.conjunctions import Conjunction, distinct, identity, log_choices, test_sql, without
from rsql.rules.search.patterns import patterns
from rsql.rules.search.refinements import Array, CodeSums, Parent
from rsql.sampling.likelihood_ratio import CHANCE_MARGIN, binomial_gain

_BEAM = 12  # a query's work grows with it; wider beams seldom found a better segment
_TERMS_PER_PARENT = 4  # so that one parent's children cannot fill the beam
_LEADERS = 3  # whose terms are tried again
_FINALISTS = 16  # with their shorter forms, about one word of flags
_TRIFLE = 0.05  # a term that changes both the rows and the excess by less than this share is not worth reading
_PRIOR_ROWS = 10  # a value seen in a few rows is sorted as if it had this many more at the usual rate


class Goal(NamedTuple):
    """What is looked for. A row of the table may stand for several of the user's, and cases for fewer than others."""

    case_weight: float
    other_weight: float
    usual_rate: float  # cases count as excess above it
    least_rate: float  # that a conjunction must have
    least_cases: float  # in the table
    length: int

    def excess(self, cases: Array, rows: Array, rate: float | None = None) -> Array:
        rate = self.usual_rate if rate is None else rate
        return cases * self.case_weight * (1 - rate) - (rows - cases) * self.other_weight * rate

    def is_met(self, cases: Array, rows: Array) -> NDArray[np.bool_]:
        """The rate must clear its bar by a standard error, since it is to hold on more rows than these."""
        error = np.sqrt(cases * (rows - cases) / np.maximum(rows, 1))
        is_high = self.excess(cases - error, rows, self.least_rate) >= -1e-9
        return np.asarray(is_high & (cases >= self.least_cases) & (self.excess(cases, rows) > 0))


class Segment(NamedTuple):
    conjunction: Conjunction
    excess: float


def best_segment(
    encoding: Encoding, table: CodedTable, goal: Goal, totals: tuple[float, float], taken: Sequence[Conjunction] = ()
) -> Segment | None:
    """Among the rows that match none of `taken`. `totals` are the cases and the rows of the whole `table`."""
    layout = table.layout
    untaken = " AND ".join(f"NOT ({test_sql(conjunction, layout)})" for conjunction in taken) or "TRUE"
    rows = f"SELECT * FROM {table.relation} AS coded WHERE {untaken}"
    found: dict[object, Segment] = {}

    def refine(parents: Sequence[Conjunction]) -> list[Conjunction]:
        """Notes each child that meets the goal, and returns the next beam."""
        listed = [Parent(parent, test_sql(parent, layout), "w * d", "w") for parent in parents]
        sums = CodeSums(encoding, table, rows, listed, list(table.everything))
        inherited = np.array([[log_choices(parent)] for parent in parents])

        def is_real(cases: Array, rows: Array, choices: Array) -> NDArray[np.bool_]:
            # A first term is let off, since it may tell only together with a second.
            higher = cases * sums.sizes > sums.amounts * rows
            trims = (rows > (1 - _TRIFLE) * sums.sizes) & (
                goal.excess(cases, rows) < (1 + _TRIFLE) * goal.excess(sums.amounts, sums.sizes)
            )
            beats_chance = binomial_gain(cases, rows, sums.amounts, sums.sizes) > choices
            return np.asarray(higher & ~trims & (beats_chance | (inherited == 0)))

        def by_excess(cases: Array, rows: Array, choices: Array) -> Array:
            return np.where(is_real(cases, rows, choices) & goal.is_met(cases, rows), goal.excess(cases, rows), -np.inf)

        def by_evidence(cases: Array, rows: Array, choices: Array) -> Array:
            evidence = np.sign(goal.excess(cases, rows)) * binomial_gain(cases, rows, *totals)
            return np.where(is_real(cases, rows, choices), evidence - choices - inherited, -np.inf)

        largest, clearest = (
            sums.best(score, _BEAM if len(parents) == 1 else _TERMS_PER_PARENT, _PRIOR_ROWS)
            for score in (by_excess, by_evidence)
        )
        for child in largest:
            found.setdefault(identity(child.conjunction), Segment(child.conjunction, child.score))
        in_turn = (child for pair in zip_longest(largest, clearest) for child in pair if child)
        return distinct(child.conjunction for child in in_turn)[:_BEAM]

    def ranked() -> list[Segment]:
        return sorted(found.values(), key=lambda segment: (-segment.excess, len(segment.conjunction)))

    beam: list[Conjunction] = [()]
    for _ in range(goal.length):
        beam = refine(beam) if beam else []
    leaders = [leader for leader, _ in ranked()[:_LEADERS] if len(leader) > 1]
    if leaders:
        refine(distinct(without(leader, at) for leader in leaders for at in range(len(leader))))
    return _first_beyond_chance(table, ranked(), totals, taken)


def _first_beyond_chance(
    table: CodedTable, ranked: Sequence[Segment], totals: tuple[float, float], taken: Sequence[Conjunction]
) -> Segment | None:
    # The leaders may all have a term too many, so the best of each length is tried too.
    by_length = {len(segment.conjunction): segment for segment in reversed(ranked)}
    finalists = [segment for at, segment in enumerate(ranked) if at < _FINALISTS or segment in by_length.values()]
    if not finalists:
        return None
    shorter = [without(each, at) for each, _ in finalists for at in range(len(each))]
    counted = distinct([*(each for each, _ in finalists), *shorter])
    matches, sums = patterns(table, [*counted, *taken], ["w * d", "w"])
    untaken = ~matches[:, len(counted) :].any(axis=1)
    counts = dict(zip(map(identity, counted), matches[untaken, : len(counted)].T @ sums[untaken], strict=True))
    for segment in finalists:
        conjunction = segment.conjunction
        cases, rows = counts[identity(conjunction)]
        parents = np.array([counts[identity(without(conjunction, at))] for at in range(len(conjunction))])
        needs_each = binomial_gain(cases, rows, parents[:, 0], parents[:, 1]) > [
            term.log_choices for term in conjunction
        ]
        if needs_each.all() and binomial_gain(cases, rows, *totals) > log_choices(conjunction) + CHANCE_MARGIN:
            return segment
    return None
