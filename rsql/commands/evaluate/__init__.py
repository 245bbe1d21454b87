"""evaluate: everything is learned on some rows, and judged on the others."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from statistics import fmean
from typing import Any

from rsql.coded.targets import Classes
from rsql.commands.classes import commonest, find_class
from rsql.commands.evaluate.auc import mean_auc
from rsql.commands.evaluate.folds import Folds
from rsql.commands.evaluate.results import ClassFigures, Evaluation, NumericEvaluation
from rsql.commands.evaluate.tallies import ClassTally, ErrorTally, tally_classes, tally_errors
from rsql.commands.learning import Induction, learn
from rsql.errors import require
from rsql.prepare.preparation import filtered
from rsql.prepare.rows import Rows
from rsql.sampling.copies import Copies
from rsql.session.job import Job
from rsql.sources.openers import open_source
from rsql.values import spelling
from rsql.values.names import FrozenDict
from rsql.values.wording import listing

_DIGITS = 10  # later digits of a sum of floats depend on the order of the rows
_SHOWN_LABELS = 4  # a message is one line


def evaluate(job: Job, how: Induction, *, folds: int, test_source: object) -> Evaluation | NumericEvaluation:
    job.prepared.need_decision("evaluate")
    test = None if test_source is None else _test_rows(job, test_source)
    # A rare class can be absent from a fold's training rows.
    wanted = None if how.class_ is None else find_class(job.prepared, how.class_)
    splits = Folds(job, folds, how.attributes or ()) if test is None else [(job.prepared, test)]
    copies = splits.copies if isinstance(splits, Folds) else Copies()
    sizes, errors, tallies, baseline = [], [], [], 0
    for training, held_out in splits:
        with training.backend.scope():
            if how.method == "scorecard" and test is None and not training.is_numeric:
                require(
                    len(Classes.of(training).sizes()) > 1,
                    "a scorecard needs two classes in every fold's training rows: too few rows have another decision",
                )
            model, _ = learn(training, job.options, how, wanted)
            # Rules cut short by the time limit would give a score that looks whole and is not.
            training.backend.check_time()
            sizes.append(len(model.rules))
            if training.is_numeric:
                errors.append(tally_errors(training, model, held_out))
            else:
                tallies.append(tally_classes(training, model, held_out, wanted))
                baseline += tallies[-1].sizes[commonest(training)]
    tested = sum(fold.rows for fold in errors) + sum(fold.sizes.total() for fold in tallies)
    require(tested > 0, "the test table has no row with a decision")
    if tallies and test is not None:
        _require_known_class(model.classes, tallies[0].sizes)
    shared: dict[str, Any] = {
        "method": how.method,
        "folds": folds if test is None else None,
        "tested": tested,
        "covered": Fraction(sum(fold.covered for fold in errors) + sum(fold.covered for fold in tallies), tested),
        "rules": fmean(sizes),
        "has_copies": copies != Copies(),
        "context": job.context().also_reading(test.source.files if test else ()),
    }
    if errors:
        return NumericEvaluation(**shared, **_error_figures(errors, tested))
    return Evaluation(**shared, **_class_figures(tallies, Fraction(baseline, tested), copies), wanted=wanted)


def _class_figures(folds: Sequence[ClassTally], baseline: Fraction, copies: Copies) -> dict[str, Any]:
    confusion = sum((fold.confusion for fold in folds), Counter())
    tested, classes = confusion.total(), sorted({d for pair in confusion for d in pair}, key=spelling.order)
    matrix = {actual: {predicted: confusion[actual, predicted] for predicted in classes} for actual in classes}
    figures, recalls = [], []
    for decision, row in matrix.items():
        right, rows, predicted = row[decision], sum(row.values()), sum(other[decision] for other in matrix.values())
        figures.append(ClassFigures(decision, right / max(predicted, 1), right / max(rows, 1), rows, predicted))
        recalls += [Fraction(right, rows)] if rows else []
    accuracy = Fraction(sum(confusion[decision, decision] for decision in classes), tested)
    auc, is_better = mean_auc([fold.rankings for fold in folds], copies.each) or (None, accuracy > baseline)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": sum(recalls, Fraction()) / len(recalls),
        "baseline": baseline,
        "auc": None if auc is None else _rounded(auc),
        "better_than_guessing": is_better,
        "log_loss": _rounded(sum(fold.loss for fold in folds) / tested),
        "classes": tuple(figures),
        "confusion": FrozenDict(
            {spelling.show(a): FrozenDict({spelling.show(p): n for p, n in row.items()}) for a, row in matrix.items()}
        ),
    }


def _error_figures(folds: Sequence[ErrorTally], tested: int) -> dict[str, Any]:
    mean = sum(fold.rows * fold.mean for fold in folds) / tested
    variation = sum(fold.variation + fold.rows * (fold.mean - mean) ** 2 for fold in folds)
    squared = sum(fold.squared for fold in folds)
    varies = min(fold.low for fold in folds) < max(fold.high for fold in folds) and variation > 0
    r2 = round(1 - squared / variation, _DIGITS) if varies else None
    return {
        "r2": r2,
        "rmse": _rounded(math.sqrt(squared / tested)),
        "mae": _rounded(sum(fold.absolute for fold in folds) / tested),
        "better_than_guessing": r2 is not None and r2 > 0,
    }


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def _test_rows(job: Job, test: object) -> Rows:
    prepared = job.prepared
    texts = tuple(column.name for column in prepared.rows.source.columns if column.kind == "text")
    source = open_source(prepared.backend, test, replace(job.options.read, text_columns=texts))
    rows = filtered(prepared.backend, source, job.options.preparation)
    known = {column.name for column in source.columns}
    complete = [source.column(name) for name in prepared.names if name in known and prepared.missing == "drop"]
    return replace(rows, required=tuple(complete))


def _require_known_class(known: Collection[Any], tested: Collection[Any]) -> None:
    """Otherwise the two tables spell their decisions differently, and a score of 0 would blame the rules."""

    def named(decisions: Iterable[Any]) -> str:
        return listing((repr(spelling.show(d)) for d in sorted(decisions, key=spelling.order)), _SHOWN_LABELS)

    require(
        any(decision in known for decision in tested),
        f"no decision in the test table occurs in the training rows: "
        f"it has {named(tested)}, and they have {named(known)}",
    )
