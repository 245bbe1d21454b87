"""Looks among a list's errors for a rule that the sample was too small, or its cuts too coarse, to show.

The table is coded anew, with cuts at the quantiles of the errors, so that a narrow range in which they gather has cuts
of its own. Then, for each class, a beam search sets that class's errors against a sample of the other classes' rows.
What it finds is only a candidate, for the whole table to settle and test.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rsql.binning.histograms import histograms
from rsql.binning.unsupervised import equal_frequency
from rsql.coded.codebooks import Expression
from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable, coded_row
from rsql.coded.targets import Target
from rsql.prepare.bins import Bins
from rsql.prepare.counting import complete_rows
from rsql.prepare.facts import ColumnFacts
from rsql.queries.text import aliased
from rsql.rules.induction.drafts import Branch, Draft, ListColumn, ListTable, listing
from rsql.rules.models.rule import Condition
from rsql.rules.search.beam import Goal, best_segment
from rsql.rules.search.conjunctions import Conjunction
from rsql.sampling.samples import sample_rows

_ERROR_QUANTILES = 30  # so that a range with a tenth of the errors spans a few cuts
_MOST_CLASSES = 4  # in a round, those with most errors; each costs a search
_FEWEST_ERRORS = 3  # fewer cannot beat chance
_OTHER_ROWS = 20_000  # of the other classes; the search reads each of them for every rule in its beam
_MOST_TERMS = 5  # a range takes two, and the improver can add conditions that other rules have
_LEAST_RATE = 0.5  # of errors among a candidate's rows; with fewer, it would make more than it saves


class _ClassAndError(Target):
    """Twice the class's code, and one more where the list is wrong."""

    def __init__(self, table: ListTable, draft: Draft) -> None:
        values, self._class = table.values(draft.conditions), table.encoding.target.code()
        tests = [table.test(branch.conditions, values) for branch in draft.branches]
        predicted = table.first_of(tests, [branch.decision for branch in draft.branches], draft.default)
        self.is_wrong = f"{self._class.sql} <> {predicted}"
        self.joins = [*self._class.joins, *(join for value in values.values() for join in value.joins)]

    def code(self) -> Expression:
        return Expression(
            f"2 * CAST({self._class.sql} AS BIGINT) + CASE WHEN {self.is_wrong} THEN 1 ELSE 0 END", self.joins
        )


def missed_branches(
    table: ListTable, draft: Draft, columns: Sequence[ListColumn], max_length: int, seed: int
) -> list[Branch]:
    """At most one for each class, on these `columns`."""
    target, prepared = _ClassAndError(table, draft), table.encoding.prepared
    with table.backend.scope():
        attributes = tuple(column.book.attribute for column in columns)
        bins = _cut_at_errors(table, draft, target, [column for column in columns if column.is_free])
        encoding = Encoding(replace(prepared, conditions=attributes).with_bins(bins), target)
        errors = Counter({code // 2: size for code, size in encoding.table.class_sizes().items() if code % 2})
        found = []
        for decision, size in errors.most_common(_MOST_CLASSES):
            if size >= _FEWEST_ERRORS and (terms := _gathered(encoding, decision, seed)):
                conditions = _conditions(table, encoding, terms)
                if 0 < len({condition.attribute for condition in conditions}) <= max_length:
                    found.append(Branch(conditions, decision))
        return found


def _cut_at_errors(table: ListTable, draft: Draft, target: _ClassAndError, free: list[ListColumn]) -> dict[str, Bins]:
    if not free:
        return {}
    rows, selecting = table.rows, f"SELECT rsql_source.* {table.rows.origin(target.joins, [target.is_wrong])}"
    relation = table.backend.materialize(selecting, "gather the rows that the rules get wrong")
    wrong, _ = complete_rows(replace(rows, source=replace(rows.source, relation=relation, cells=None)), [])
    counted = histograms(ColumnFacts(wrong), [column.book.attribute.column for column in free])
    finer = {}
    for column, histogram in zip(free, counted, strict=True):
        bins = column.book.attribute.bins
        assert bins
        in_use = (value for name, sign, value in draft.conditions if name == column.name and sign in ("<", ">="))
        quantiles = histogram.cuts(equal_frequency(histogram.counts, _ERROR_QUANTILES)) if histogram.lows else ()
        finer[column.name] = replace(bins, cuts=tuple(sorted({*bins.cuts, *in_use, *quantiles})), names=None)
    return finer


def _gathered(encoding: Encoding, decision: int, seed: int) -> Conjunction:
    """Where a class's errors gather, among the rows that a rule for it would put right or wrong; or no terms."""
    whole, error = encoding.table, 2 * decision + 1
    outputs = aliased(coded_row(whole.layout, d=f"CASE WHEN d = {error} THEN 1 ELSE 0 END"))
    at_stake = f"SELECT {outputs} FROM {whole.relation} AS coded WHERE d = {error} OR (d % 2 = 0 AND d <> {error - 1})"
    table = CodedTable.stored(whole.backend, whole.layout, at_stake, whole.total, "set a class's errors apart")
    share = min(1, _OTHER_ROWS / table.size)
    table = sample_rows(table, share, seed, only=[0])
    sizes = table.class_sizes()
    usual_rate = sizes[1] / (sizes[1] + sizes[0] / share)
    goal = Goal(1, 1 / share, usual_rate, _LEAST_RATE, _FEWEST_ERRORS, _MOST_TERMS)
    segment = best_segment(encoding, table, goal, (sizes[1], sizes.total()))
    return segment.conjunction if segment else ()


def _conditions(table: ListTable, encoding: Encoding, terms: Conjunction) -> tuple[Condition, ...]:
    conditions = []
    for term in terms:
        attribute = encoding.books[term.attribute].attribute
        column = table.columns[attribute.name]
        if not term.is_threshold:
            conditions.append(listing(column.name, term.codes, wanted=term.operator == "in"))
        elif column.is_ordered:
            [code] = term.codes
            value = attribute.bins.cuts[code - 2] if attribute.bins and column.is_free else code
            conditions.append(Condition(column.name, term.operator, value))
    return tuple(conditions)
