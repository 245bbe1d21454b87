"""evaluate: everything is learned on some rows, and judged on the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from rsql.binning.table import with_found_bins
from rsql.commands.classes import commonest, find_class
from rsql.commands.learning import Induction, learn
from rsql.errors import require
from rsql.output.document import Block, Grid, Text, count, percent
from rsql.output.result import Result
from rsql.prepare.preparation import filtered, prepare
from rsql.prepare.roles import IGNORED
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.text import aliased, numbered
from rsql.rules.models.model import Model
from rsql.rules.models.operands import empty_columns, require_compatible
from rsql.rules.models.prediction import apply_model
from rsql.session.job import Job
from rsql.sources.column import Column
from rsql.sources.openers import open_source
from rsql.sources.source import Source
from rsql.values import spelling
from rsql.values.names import FrozenDict
from rsql.values.wording import agreeing, plural

_SHOWN_CLASSES = 12  # a wider confusion matrix does not fit a terminal


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result):
    title = "Evaluation"
    method: str
    folds: int | None  # None with a test table
    tested: int
    accuracy: Fraction
    balanced_accuracy: Fraction
    baseline: Fraction  # of always answering the training rows' commonest decision
    covered: Fraction
    rules: float
    confusion: Mapping[str, Mapping[str, int]]  # actual decision, then predicted

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("accuracy", "balanced_accuracy", "baseline", "covered", "rules")}

    def grid(self) -> Grid:
        return Grid(list(self._figures()), [list(self._figures().values())])

    def summary(self) -> list[Block]:
        how = f"{self.folds} folds" if self.folds else "the test table"
        blocks: list[Block] = [
            Text(
                f"On {plural(self.tested, 'row')} not seen in training ({how}), "
                f"the rules are right {percent(self.accuracy)} of the time."
            ),
            Text(f"Always answering the commonest decision scores {percent(self.baseline)}."),
            Text(
                f"Balanced accuracy is {percent(self.balanced_accuracy)}. "
                f"{plural(self.rules, 'rule')} {agreeing('cover', self.rules)} {percent(self.covered)} of the rows."
            ),
        ]
        if len(self.confusion) > _SHOWN_CLASSES:
            return [*blocks, Text("The confusion matrix is in --format json.", "note")]
        predicted = list(next(iter(self.confusion.values())))
        rows = [[actual, *map(count, row.values())] for actual, row in self.confusion.items()]
        return [*blocks, Grid(["actual \\ predicted", *predicted], rows)]


def evaluate(job: Job, how: Induction, *, folds: int, test_source: object) -> Evaluation:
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
    return Evaluation(
        method=how.method,
        folds=folds if test is None else None,
        tested=tested,
        accuracy=Fraction(sum(confusion[decision, decision] for decision in classes), tested),
        balanced_accuracy=sum(recalls, Fraction()) / len(recalls),
        baseline=Fraction(baseline, tested),
        covered=Fraction(covered, tested),
        rules=sum(sizes) / len(sizes),
        confusion=FrozenDict(
            {spelling.show(a): FrozenDict({spelling.show(p): n for p, n in row.items()}) for a, row in matrix.items()}
        ),
        context=job.context().also_reading(test.source.files if test else ()),
    )


def _folds(job: Job, folds: int, attributes: Sequence[str]) -> Iterator[tuple[Prepared, Rows]]:
    """Each fold's training table and test rows.

    The rows are put in a seeded order, class by class, and go to the folds in turn. A row of weight w takes w turns.
    """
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
    ordered = prepared.backend.materialize(
        f"SELECT {', '.join(copied)}, w, "
        f"CAST(SUM(w) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS BIGINT) AS running_weight "
        f"FROM ({rows.select({**copied, **classes, 'w': rows.weight_sql})}) AS copied",
        "put the rows in a seeded order, class by class",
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
        extra = f"CASE WHEN (running_weight + {fold}) % {folds} < {rest} THEN 1 ELSE 0 END"
        held_out = f"(CAST(ROUND((w - {rest}) / {folds}) AS BIGINT) + {extra})"
        training = Source(ordered, (*own, Column("rsql weight", f"(w - {held_out})", "integer")), rows.source.name)
        test = Rows(prepared.backend, training, weight=Column("", held_out, "integer"))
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
    numbered_rows = apply_model(model, test, empty_columns(model, test), test.present(a.column for a in decisions))
    scored = f"SELECT {aliased({**actual, 'r': numbered_rows.rule, 'w': test.weight_sql})} {numbered_rows.origin}"
    outputs = [(alias, attribute.kind) for alias, attribute in zip(actual, decisions, strict=True)]
    found = test.fetch(
        [*outputs, ("r", None), ("SUM(w)", None)],
        f"FROM ({scored}) AS scored GROUP BY {', '.join(actual)}, r",
        "count the test rows by decision and rule",
    )
    return Counter({(training.decision_of(decision), rule): int(size) for *decision, rule, size in found})
