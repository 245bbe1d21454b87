"""Finds the best term to add to each of many conjunctions, the parents, from one query.

The query gives two sums for every parent, attribute and code: an amount, which says how far the rows are from what is
expected of them, and a size, which says how much that could vary by chance. For a scorecard they are the gradient and
the curvature of the likelihood; for a segment, the cases and the rows. Running totals over the codes then give those
sums for every threshold. For a category, the codes are first sorted by amount over size, since the best set of values
is then some run from either end.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable
from rsql.queries.steps import steps
from rsql.rules.search.conjunctions import Conjunction, Term, narrowed
from rsql.values.kinds import ORDERED

Array = NDArray[np.float64]
# Scores terms, from their amounts, sizes and log_choices. Each array has a row for each parent.
Score = Callable[[Array, Array, Array], Array]

# Sums are taken in whole multiples of this, so that they do not depend on the order of the rows.
_UNIT = 2**-20
# Neighbouring thresholds part the rows almost alike. Of k thresholds, about this many times ln(k) are independent.
_INDEPENDENT_THRESHOLDS = 4


class Parent(NamedTuple):
    conjunction: Conjunction
    test: str  # the rows to count: those that match the conjunction, or some of them
    amount: str  # SQL for each row's share of the two sums
    size: str


class Refinement(NamedTuple):
    parent: int  # its place in the list
    conjunction: Conjunction
    score: float
    amount: float
    size: float


class _Sums(NamedTuple):
    """For one attribute, parents × the codes that occur."""

    attribute: int
    codes: NDArray[np.int64]
    amounts: Array
    sizes: Array


class CodeSums:
    """The sums for some parents. `rows` is a SELECT of the table's words, and of whatever the parents refer to."""

    def __init__(
        self, encoding: Encoding, table: CodedTable, rows: str, parents: Sequence[Parent], attributes: Sequence[int]
    ) -> None:
        self._encoding, self._parents = encoding, parents
        self._log_attributes = math.log(len(encoding.books))
        found = _fetch(table, rows, parents, attributes)
        self._sums = [_of_attribute(found[found[:, 1] == a], a, table, len(parents)) for a in attributes]
        # Each attribute counts every row of a parent once.
        self.amounts, self.sizes = (sums.sum(axis=1, keepdims=True) for sums in self._sums[0][2:])

    def best(self, score: Score, most_each: int, prior_size: float) -> list[Refinement]:
        """For each parent, its best term on each of up to `most_each` attributes, best first. -inf bars a term.

        `prior_size` draws a rare value towards the parent's mean when values are sorted.
        """
        options = [list(self._terms(sums, prior_size)) for sums in self._sums]
        picks = [[_Pick.of(terms, score, self.sizes) for terms in families] for families in options]
        scores = np.array([np.max([pick.scores for pick in own], axis=0) for own in picks])
        found = []
        for parent, by_attribute in enumerate(scores.T):
            for at in np.argsort(-by_attribute, kind="stable")[:most_each]:
                if by_attribute[at] > -np.inf:
                    pick = max(picks[at], key=lambda pick: pick.scores[parent])
                    found.append(pick.refinement(parent, self._parents[parent].conjunction))
        return sorted(found, key=lambda refinement: -refinement.score)

    def _terms(self, sums: _Sums, prior_size: float) -> Iterator["_Terms"]:
        book = self._encoding.books[sums.attribute]
        is_ordered = bool(book.attribute.bins) or (book.attribute.kind in ORDERED and book.size > 2)
        if is_ordered:
            yield _thresholds(sums, self._log_attributes)
            yield _missing_or_not(sums, self._log_attributes)
        if not is_ordered or (book.attribute.kind == "integer" and not book.attribute.bins):
            yield _value_sets(sums, self._log_attributes, prior_size)


def _fetch(table: CodedTable, rows: str, parents: Sequence[Parent], attributes: Sequence[int]) -> NDArray[np.int64]:
    """Rows of (parent, attribute, its code still shifted, amount, size)."""
    layout, words = table.layout, ", ".join(table.layout.words)

    def whole(sql: str) -> str:
        return f"CAST(FLOOR(({sql}) * {round(1 / _UNIT)} + 0.5) AS BIGINT)"

    matched = (
        f"SELECT {number} AS parent, {words}, {whole(parent.amount)} AS amount, {whole(parent.size)} AS size "
        f"FROM scored WHERE {parent.test}"
        for number, parent in enumerate(parents)
    )
    select = steps(
        scored=rows,
        matched="\n    UNION ALL ".join(matched),
        by_attribute=(
            f"SELECT parent, attribute, {layout.field_bits()} AS bits, amount, size "
            f"FROM matched CROSS JOIN {layout.attribute_table(attributes)}"
        ),
        result=(
            "SELECT parent, attribute, bits, CAST(SUM(amount) AS BIGINT), CAST(SUM(size) AS BIGINT) "
            "FROM by_attribute GROUP BY parent, attribute, bits"
        ),
    )
    found = table.backend.query(select, "sum up each value of each column, within each rule")
    return np.fromiter(chain.from_iterable(found), np.int64, 5 * len(found)).reshape(-1, 5)


def _of_attribute(found: NDArray[np.int64], attribute: int, table: CodedTable, parents: int) -> _Sums:
    # Code 0 is always listed, so that every attribute has a column for missing.
    codes, places = np.unique(np.append(found[:, 2] >> table.layout.fields[attribute].shift, 0), return_inverse=True)
    amounts, sizes = np.zeros((2, parents, len(codes)))
    amounts[found[:, 0], places[:-1]], sizes[found[:, 0], places[:-1]] = found[:, 3] * _UNIT, found[:, 4] * _UNIT
    return _Sums(attribute, codes, amounts, sizes)


class _Terms(NamedTuple):
    """A family of terms on one attribute: parents × terms."""

    amounts: Array
    sizes: Array
    log_choices: Array
    term: Callable[[int, int, float], Term]  # from a parent, a place in its row, and that place's log_choices


class _Pick(NamedTuple):
    """Each parent's best of a family."""

    terms: _Terms
    places: NDArray[np.intp]
    scores: Array

    @classmethod
    def of(cls, terms: _Terms, score: Score, parent_sizes: Array) -> "_Pick":
        divides = (terms.sizes > _UNIT / 2) & (terms.sizes < parent_sizes - _UNIT / 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.where(divides, score(terms.amounts, terms.sizes, terms.log_choices), -np.inf)
        return cls(terms, scores.argmax(axis=1), scores.max(axis=1))

    def refinement(self, parent: int, conjunction: Conjunction) -> Refinement:
        at = parent, int(self.places[parent])
        term = self.terms.term(*at, float(self.terms.log_choices[at]))
        sums = float(self.terms.amounts[at]), float(self.terms.sizes[at])
        return Refinement(parent, narrowed(conjunction, term), float(self.scores[parent]), *sums)


def _from_both_ends(sums: Array) -> Array:
    """The totals of the first 1, 2… columns, and then of the rest after each of those."""
    first = np.cumsum(sums, axis=1)
    return np.concatenate([first, sums.sum(axis=1, keepdims=True) - first], axis=1)


def _thresholds(sums: _Sums, log_attributes: float) -> _Terms:
    # With missing blanked, place i is the threshold between codes i and i + 1 of the list.
    is_present = sums.codes > 0
    amounts, sizes = _from_both_ends(sums.amounts * is_present), _from_both_ends(sums.sizes * is_present)
    width = len(sums.codes)
    # The two ends are no thresholds: they say only that a value is present.
    sizes[:, [0, width - 1, width, 2 * width - 1]] = 0
    count = np.maximum((sums.sizes[:, 1:] > 0).sum(axis=1, keepdims=True) - 1, 1)
    independent = np.minimum(count, 1 + _INDEPENDENT_THRESHOLDS * np.log(count))

    def term(_: int, place: int, choices: float) -> Term:
        return Term(sums.attribute, "<" if place < width else ">=", (int(sums.codes[place % width + 1]),), choices)

    return _Terms(amounts, sizes, np.broadcast_to(log_attributes + np.log(independent), sizes.shape), term)


def _missing_or_not(sums: _Sums, log_attributes: float) -> _Terms:
    amounts, sizes = (np.stack([part[:, 0], part[:, 1:].sum(axis=1)], axis=1) for part in (sums.amounts, sums.sizes))

    def term(_: int, place: int, choices: float) -> Term:
        return Term(sums.attribute, "not in" if place else "in", (0,), choices)

    return _Terms(amounts, sizes, np.full(sizes.shape, log_attributes), term)


def _value_sets(sums: _Sums, log_attributes: float, prior_size: float) -> _Terms:
    occurs = sums.sizes > 0
    mean = sums.amounts.sum(axis=1, keepdims=True) / np.maximum(sums.sizes.sum(axis=1, keepdims=True), _UNIT)
    leaning = (sums.amounts - mean * sums.sizes) / (sums.sizes + prior_size)
    order = np.argsort(np.where(occurs, leaning, np.inf), axis=1, kind="stable")
    amounts, sizes = (_from_both_ends(np.take_along_axis(part, order, axis=1)) for part in (sums.amounts, sums.sizes))
    width, values = len(sums.codes), occurs.sum(axis=1, keepdims=True)
    taken = np.minimum(np.arange(1, width + 1), values)
    log_factorials = np.concatenate([[0], np.cumsum(np.log(np.arange(1, width + 1)))])
    log_sets = log_factorials[values] - log_factorials[taken] - log_factorials[values - taken]
    log_sets = np.where(values == 2, 0, log_sets)  # the two sets are each other's complement

    def term(parent: int, place: int, choices: float) -> Term:
        listed = sums.codes[order[parent, : values[parent, 0]]].tolist()
        ends = listed[: place % width + 1], listed[place % width + 1 :]
        inside, outside = ends if place < width else ends[::-1]
        # The shorter list reads better. With "not in", a value never seen goes with the many.
        if len(inside) <= len(outside):
            return Term(sums.attribute, "in", tuple(sorted(inside)), choices)
        return Term(sums.attribute, "not in", tuple(sorted(outside)), choices)

    return _Terms(amounts, sizes, log_attributes + np.concatenate([log_sets, log_sets], axis=1), term)
