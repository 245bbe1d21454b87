"""evaluate: everything is learned on some rows, and judged on the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from types import MappingProxyType
from typing import Any

from rsql.binning.table import with_found_bins
from rsql.commands.classes import commonest, find_class
from rsql.commands.rules import Induction, learn
from rsql.errors import require
from rsql.prepare.preparation import filtered, prepare
from rsql.prepare.roles import IGNORED
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.text import aliased, numbered
from rsql.results.rules import Evaluation
from rsql.rules.models.model import Model
from rsql.rules.models.operands import empty_columns, operands, require_compatible
from rsql.rules.models.prediction import with_rule_numbers
from rsql.session.job import Job
from rsql.sources.column import Column
from rsql.sources.openers import open_source
from rsql.sources.source import Source
from rsql.values import spelling


def _folds(job: Job, folds: int, attributes: Sequence[str]) -> Iterator[tuple[Prepared, Rows]]:
    """Deals each class's rows out in a seeded order, like cards. A row of weight w is w cards."""
    prepared, options = job.prepared, job.options.preparation
    rows = prepared.rows
    require(
        isinstance(folds, int) and 2 <= folds <= rows.total,
        f"--folds must be from 2 to the number of rows, {rows.total:,}",
    )
    skipped = {role.name for role in prepared.roles if role.role in ("id", "weight") or role.reason == IGNORED}
    named = rows.source.named([*attributes, *options.cuts, *options.bin, *options.category])
    columns = [column for column in rows.source.columns if column.name not in skipped or column in named]
    copied = numbered("c", map(rows.raw, columns))
    own = tuple(Column(column.name, alias, column.kind) for column, alias in zip(columns, copied, strict=True))
    compared = [rows.dialect.comparable(column.sql, column.kind) for column in own]
    classes = numbered("d", map(rows.value, prepared.decisions))
    order = ", ".join([*classes, rows.dialect.digest([str(job.options.seed), *compared]), "w"])
    dealt = prepared.backend.materialize(
        f"SELECT {', '.join(copied)}, w, "
        f"CAST(SUM(w) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS BIGINT) AS dealt "
        f"FROM ({rows.select({**copied, **classes, 'w': rows.weight_sql})}) AS t"
    )
    # The classes must be the same in every fold, so the decision keeps the whole table's bins.
    binned = {a.name: a.bins for a in prepared.decisions if a.bins}
    fixed = replace(
        options,
        id=None,
        ignore=tuple(column.name for column in named if column.name in skipped),
        where=None,
        weight="rsql weight",
        category=(*options.category, *(a.name for a in prepared.decisions if not a.bins)),
        cuts={**options.cuts, **{name: bins.cuts for name, bins in binned.items()}},
    )
    for fold in range(folds):
        rest = f"w % {folds}"
        extra = f"CASE WHEN (dealt + {fold}) % {folds} < {rest} THEN 1 ELSE 0 END"
        cards = f"(CAST(ROUND((w - {rest}) / {folds}) AS BIGINT) + {extra})"
        training = Source(dealt, (*own, Column("rsql weight", f"(w - {cards})", "integer")), rows.source.name)
        test = Rows(prepared.backend, training, weight=Column("", cards, "integer"))
        yield with_found_bins(prepare(prepared.backend, training, fixed), fixed), test


def _test_rows(job: Job, test: object) -> Rows:
    prepared = job.prepared
    texts = tuple(column.name for column in prepared.rows.source.columns if column.kind == "text")
    source = open_source(prepared.backend, test, replace(job.options.read, text_columns=texts))
    rows = filtered(prepared.backend, source, job.options.preparation)
    known = {column.name for column in source.columns}
    complete = [source.column(name) for name in prepared.names if name in known and prepared.missing == "drop"]
    return replace(rows, required=tuple(complete))


def _tally(training: Prepared, model: Model, test: Rows) -> Counter[tuple[Any, int | None]]:
    """Rows by actual decision and deciding rule."""
    decisions = [Attribute(test.source.column(a.name), a.bins) for a in training.decisions]
    for attribute, learned in zip(decisions, training.decisions, strict=True):
        require_compatible(test, attribute.column, learned.column.kind)
    actual = numbered("d", map(test.value, decisions))
    numbered_rows = with_rule_numbers(
        model, test, operands(model, test, empty_columns(model, test)), test.present(a.column for a in decisions)
    )
    scored = f"SELECT {aliased({**actual, 'r': numbered_rows.rule, 'w': test.weight_sql})} {numbered_rows.origin}"
    outputs = [(alias, attribute.kind) for alias, attribute in zip(actual, decisions, strict=True)]
    found = test.fetch(
        [*outputs, ("r", None), ("SUM(w)", None)], f"FROM ({scored}) AS t GROUP BY {', '.join(actual)}, r"
    )
    return Counter({(training.decision_of(decision), rule): int(size) for *decision, rule, size in found})


def evaluate(job: Job, how: Induction, folds: int, test_source: object) -> Evaluation:
    job.prepared.need_decision("evaluate")
    test = None if test_source is None else _test_rows(job, test_source)
    confusion: Counter[tuple[Any, Any]] = Counter()
    covered = baseline = 0
    sizes = []
    # A rare class can be absent from a fold's training rows.
    wanted = None if how.class_ is None else find_class(job.prepared, how.class_)
    splits = _folds(job, folds, how.attributes or ()) if test is None else [(job.prepared, test)]
    for training, held_out in splits:
        with training.backend.scope():
            model, _ = learn(training, job.options, how, wanted)
        # Rules cut short by the time limit would give a score that looks whole and is not.
        training.backend.check_time()
        sizes.append(len(model.rules))
        majority = commonest(training)
        for (actual, rule), size in _tally(training, model, held_out).items():
            confusion[actual, model.default if rule is None else model.rules[rule - 1].decision] += size
            covered += size * (rule is not None)
            baseline += size * (actual == majority)
    tested = confusion.total()
    require(tested > 0, "the test table has no row with a decision")
    classes = sorted({decision for pair in confusion for decision in pair}, key=spelling.order)
    matrix = {actual: {predicted: confusion[actual, predicted] for predicted in classes} for actual in classes}
    recalls = [Fraction(row[actual], sum(row.values())) for actual, row in matrix.items() if any(row.values())]
    context = job.context()
    return Evaluation(
        method=how.method,
        folds=folds if test is None else None,
        tested=tested,
        accuracy=Fraction(sum(confusion[decision, decision] for decision in classes), tested),
        balanced_accuracy=sum(recalls, Fraction()) / len(recalls),
        baseline=Fraction(baseline, tested),
        covered=Fraction(covered, tested),
        rules=sum(sizes) / len(sizes),
        confusion=MappingProxyType(
            {
                spelling.show(a): MappingProxyType({spelling.show(p): n for p, n in row.items()})
                for a, row in matrix.items()
            }
        ),
        context=context._replace(files=(*context.files, *(test.source.files if test else ()))),
    )
