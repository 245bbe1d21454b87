"""What a model makes of one fold's test rows, as counts and sums. No row leaves the engine."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rsql.commands.classes import has_decision
from rsql.commands.evaluate.auc import Ranking
from rsql.errors import require
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, numbered, union
from rsql.rules.models.applied import Applied
from rsql.rules.models.model import ListModel, Model
from rsql.rules.models.operands import empty_columns, require_compatible
from rsql.rules.models.prediction import apply_model

# A certain rule that is wrong would make the log loss infinite. scikit-learn has the same floor.
_LEAST_PROBABILITY = sys.float_info.epsilon
_LARGEST_AMOUNT = 1e140  # the weighted sum of such squares still fits a double


class ClassTally(NamedTuple):
    confusion: Counter[tuple[Any, Any]]  # rows by actual and predicted decision
    sizes: Counter[Any]
    covered: int
    rankings: Mapping[Any, Ranking]
    loss: float


class ErrorTally(NamedTuple):
    rows: int
    covered: int
    absolute: float  # the sum of the errors
    squared: float
    mean: float  # of the outcome, as are the rest
    variation: float  # the sum of squares about the mean
    low: float
    high: float


class _ClassScores(NamedTuple):
    """What the probabilities of one class are worth."""

    ranking: Ranking
    loss_on_cases: float
    loss_on_others: float

    @classmethod
    def of(cls, levels: Mapping[float, Sequence[int]]) -> "_ClassScores":
        """From the cases and the others at each probability."""
        return cls(
            Ranking.of(levels[probability] for probability in sorted(levels)),
            sum(-cases * math.log(max(p, _LEAST_PROBABILITY)) for p, (cases, _) in levels.items()),
            sum(-others * math.log(max(1 - p, _LEAST_PROBABILITY)) for p, (_, others) in levels.items()),
        )


def tally_classes(training: Prepared, model: Model, rows: Rows, wanted: Any) -> ClassTally:
    """With a `wanted` class, the ranking and the loss are those of that class against the rest."""
    test, applied = _applied(training, model, rows)
    is_list, classes = isinstance(model, ListModel), list(model.classes)
    # A list's probabilities go by the deciding rule. Of a scorecard's rules, it matters only whether any matches.
    rule = f"COALESCE({applied.rule}, 0)" if is_list else f"CASE WHEN {applied.is_covered} THEN 1 ELSE 0 END"
    confusion: Counter[tuple[Any, Any]] = Counter()
    by_rule: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    for actual, predicted, number, size in _counts(test, applied, rule):
        confusion[actual, classes[predicted]] += size
        by_rule[number][actual] += size
    sizes: Counter[Any] = Counter()
    for counts in by_rule.values():
        sizes.update(counts)

    judged = list(sizes) if wanted is None else [wanted]
    # A class that training never saw has a probability of 0.
    scores = {each: _ClassScores.of({0.0: (sizes[each], sizes.total() - sizes[each])}) for each in judged}
    if known := [each for each in judged if each in model.classes and sizes]:
        if isinstance(model, ListModel):
            scores |= _list_scores(model, by_rule, known)
        else:
            scores |= _scorecard_scores(test, applied, known)
    loss = sum(own.loss_on_cases + (0 if wanted is None else own.loss_on_others) for own in scores.values())
    covered = sum(counts.total() for number, counts in by_rule.items() if number)
    return ClassTally(confusion, sizes, covered, {each: own.ranking for each, own in scores.items()}, loss)


def _applied(training: Prepared, model: Model, rows: Rows) -> tuple[Prepared, Applied]:
    """The test rows with the training rows' classes, and the model over those that have a decision."""
    decisions = tuple(Attribute(rows.source.column(a.name), a.bins) for a in training.decisions)
    for attribute, learned in zip(decisions, training.decisions, strict=True):
        require_compatible(rows, attribute.column, learned.column.kind)
    applied = apply_model(model, rows, empty_columns(model, rows), rows.present(a.column for a in decisions))
    return replace(training, rows=rows, conditions=(), decisions=decisions), applied


def _counts(test: Prepared, applied: Applied, rule: str) -> Iterator[tuple[Any, int, int, int]]:
    """Each actual decision, predicted class's place and `rule`, with its rows."""
    actual = numbered("d", map(test.rows.value, test.decisions))
    columns = {**actual, "predicted": applied.class_number(), "r": rule, "w": test.rows.weight_sql}
    outputs = [(alias, attribute.kind) for alias, attribute in zip(actual, test.decisions, strict=True)]
    found = test.rows.fetch(
        [*outputs, ("predicted", None), ("r", None), ("SUM(w)", None)],
        f"FROM (SELECT {aliased(columns)} {applied.origin}) AS scored GROUP BY {', '.join(actual)}, predicted, r",
        "count the test rows by decision, prediction and rule",
    )
    return ((test.decision_of(decision), predicted, number, int(size)) for *decision, predicted, number, size in found)


def _list_scores(
    model: ListModel, by_rule: Mapping[int, Counter[Any]], classes: Sequence[Any]
) -> dict[Any, _ClassScores]:
    scores, totals = {}, {number: counts.total() for number, counts in by_rule.items()}
    for decision in classes:
        *own, default = model.shares(decision)
        shares, levels = [default, *own], defaultdict[float, list[int]](lambda: [0, 0])
        for number, counts in by_rule.items():
            level = levels[float(shares[number])]
            level[0] += counts[decision]
            level[1] += totals[number] - counts[decision]
        scores[decision] = _ClassScores.of(levels)
    return scores


def _scorecard_scores(test: Prepared, applied: Applied, classes: Sequence[Any]) -> dict[Any, _ClassScores]:
    """There can be as many probabilities as rows, so the engine does what `_ClassScores.of` does for a list."""
    backend, dialect = test.backend, test.rows.dialect
    actual = dialect.first_of([(has_decision(test, each), str(place)) for place, each in enumerate(classes)], "-1")
    probabilities = numbered("p", map(applied.probability, classes))
    keys, columns = (
        ", ".join(["actual", *probabilities]),
        {"actual": actual, **probabilities, "w": test.rows.weight_sql},
    )
    outcomes = backend.materialize(
        f"SELECT {keys}, CAST(SUM(w) AS {dialect.double_type}) AS n FROM "
        f"(SELECT {aliased(columns)} {applied.origin}) AS scored "
        f"GROUP BY {keys}",
        "count the test rows by decision and probabilities",
    )
    levels = [
        f"SELECT {place} AS place, {alias} AS p, SUM(CASE WHEN actual = {place} THEN n ELSE 0 END) AS cases, "
        f"SUM(n) AS tied FROM {outcomes} AS outcomes GROUP BY {alias}"
        for place, alias in enumerate(probabilities)
    ]
    floor = dialect.literal(_LEAST_PROBABILITY)
    select = steps(
        levels=union(levels),
        ranked="SELECT place, p, cases, tied, tied - cases AS other_rows, "
        "SUM(tied - cases) OVER (PARTITION BY place ORDER BY p ROWS UNBOUNDED PRECEDING) AS others_so_far FROM levels",
        result="SELECT SUM(cases), SUM(other_rows), SUM(cases * (others_so_far - other_rows / 2)), "
        f"SUM(tied * tied * tied), -SUM(cases * LN(GREATEST(p, {floor}))), "
        f"-SUM(other_rows * LN(GREATEST(1 - p, {floor}))) FROM ranked GROUP BY place ORDER BY place",
    )
    found = backend.query(select, "rank the test rows by each class's probability")
    return {each: _ClassScores(Ranking(*row[:4]), *row[4:]) for each, row in zip(classes, found, strict=True)}


def tally_errors(training: Prepared, model: Model, rows: Rows) -> ErrorTally:
    test, applied = _applied(training, model, rows)
    column, dialect = test.decisions[0].column, rows.dialect
    columns = {
        "y": dialect.as_double(rows.comparable(column), rows.kind(column)),
        "predicted": applied.predictions()["prediction"],
        "covered": f"CASE WHEN {applied.is_covered} THEN 1 ELSE 0 END",
        "w": rows.weight_sql,
    }
    scored = f"SELECT {aliased(columns)} {applied.origin}"
    extent = steps(scored=scored, result="SELECT SUM(w), MIN(y), MAX(y) FROM scored")
    [(size, low, high)] = rows.backend.query(extent, "count the test rows, and find the outcome's range")
    if not size:
        return ErrorTally(0, 0, 0, 0, 0, 0, math.inf, -math.inf)
    require(
        max(-low, high) < _LARGEST_AMOUNT,
        f"the decision {column.name!r} has infinite or huge values; leave them out with --where",
    )
    # Measured from its least value, an outcome far from 0 keeps its digits in the sum of squares.
    select = steps(
        scored=scored,
        errors=f"SELECT y - predicted AS miss, y - {dialect.literal(low)} AS rise, covered, w FROM scored",
        result="SELECT SUM(w * covered), SUM(w * ABS(miss)), SUM(w * miss * miss), SUM(w * rise), SUM(w * rise * rise) "
        "FROM errors",
    )
    [(covered, absolute, squared, total, squares)] = rows.backend.query(select, "sum the errors on the test rows")
    rise = total / int(size)
    return ErrorTally(int(size), int(covered), absolute, squared, low + rise, squares - total * rise, low, high)
