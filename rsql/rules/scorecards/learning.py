"""Learns a scorecard: its rules from a sample, and their points and counts from the whole table.

The sample's fit is already close. So a pass over all rows, which counts each rule's matches and sums the gradient,
gives a step of Newton's method with the curvature of the sample. One step is usually enough.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rsql.coded.targets import Amount, Classes, Target
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, chained, numbered
from rsql.rules.models.rule import premise_sql
from rsql.rules.models.scorecard import Points, ScoreRule
from rsql.rules.scorecards.bands import banded_attribute, in_bands, lowest_code
from rsql.rules.scorecards.likelihoods import Array, Gaussian, Likelihood, Logistic
from rsql.rules.scorecards.search import Found, Limits, Line, ScorecardSearch
from rsql.rules.scorecards.stepwise import Pool
from rsql.rules.search.conjunctions import spelled_out
from rsql.rules.search.patterns import patterns
from rsql.rules.search.sample import SearchRows, search_rows
from rsql.rules.search.thresholds import Premise, compared_columns, with_round_thresholds
from rsql.sources.column import Column

MAX_CLASSES = 50  # each has a sum of its own, and every round of the search reads the sample once for each
DEFAULT_LENGTH = 3  # conditions; a longer rule is hard to take in, and adds little
_DEFAULT_RULES, _RULES_PER_FURTHER_CLASS, _MOST_DEFAULT_RULES = 30, 10, 120  # 30 fit a screen
_SAMPLES = 3  # the search sees this many of the budget's samples, which tells apart far more rules than it may keep
_SETTLED = 0.5  # after a step smaller than this, the next would hardly show in the points
_PASSES = 4  # over all rows; a rule that had no exception in the sample may need more than one
_LOG_ODDS_PLACES = 2  # a hundredth moves a probability by at most a quarter of a percent
_SIGNIFICANT_DIGITS = 3  # for the points of a number, counted from its standard deviation


class Request(NamedTuple):
    continuous: Sequence[Column]  # the conditions on which any threshold may be tried
    is_numeric: bool  # whether the decision is a number, and not a class
    wanted: Any = None  # of two classes, the one whose log-odds to give; by default the rarer
    max_rules: int | None = None
    max_length: int | None = None
    min_support: int = 1
    seed: int = 0


class _Outcome(NamedTuple):
    target: Target
    likelihood: Likelihood
    sizes: Mapping[int, int]  # of the classes, in the likelihood's order
    classes: tuple[Any, ...]


def learn_scorecard(prepared: Prepared, request: Request) -> tuple[Points, bool]:
    """The scorecard, and whether its search ended by itself and not at the time limit."""
    backend = prepared.backend
    with backend.overtime():
        outcome = _number(prepared) if request.is_numeric else _classes(prepared, request.wanted)
        size = _SAMPLES * backend.budget.sample_rows
        sample = search_rows(prepared, request.continuous, outcome.target, outcome.sizes, size, request.seed)
    further = max(len(outcome.sizes) - 2, 0)
    default_rules = min(_DEFAULT_RULES + _RULES_PER_FURTHER_CLASS * further, _MOST_DEFAULT_RULES)
    limits = Limits(
        rules=default_rules if request.max_rules is None else request.max_rules,
        length=DEFAULT_LENGTH if request.max_length is None else request.max_length,
        share=request.min_support / prepared.rows.total,
    )
    # The matrices are small. When another process has a core, BLAS's threads wait for each other, and take far longer.
    with threadpool_limits(1, "blas"):
        found = ScorecardSearch(sample, outcome.likelihood, limits).run()
        with backend.overtime():
            # Bands may take a few more lines, which only the user's own limit forbids.
            found = in_bands(found, sample.table, limits._replace(rules=request.max_rules or sys.maxsize))
            premises = [spelled_out(line.conjunction, sample.encoding) for line in found.lines]
            premises = with_round_thresholds(prepared.rows, premises, [column.name for column in request.continuous])
            beta, matches = _fitted_to_all_rows(prepared, outcome, sample, found, premises)
    return _as_points(outcome, found, premises, beta, matches, request.min_support), found.complete


def _classes(prepared: Prepared, wanted: Any) -> _Outcome:
    target = Classes.of(prepared)
    target.require_at_most(MAX_CLASSES, "a scorecard takes")
    sizes = target.sizes()
    require(len(sizes) > 1, "every row has the same decision, so there is nothing to score")
    decisions, codes = target.decode(sizes), list(sizes)
    if len(codes) == 2:
        codes.sort(key=lambda code: (decisions[code] == wanted, -sizes[code]))
    return _Outcome(target, Logistic(codes), {code: sizes[code] for code in codes}, tuple(map(decisions.get, codes)))


def _number(prepared: Prepared) -> _Outcome:
    rows, column = prepared.rows, prepared.decisions[0].column
    [(low, high)] = prepared.facts.ranges([column])
    require(
        max(-low, high) < 1e150,
        f"the decision {column.name!r} has infinite or huge values; leave them out with --where",
    )
    target, wide = Amount(rows, column, float(low), float(high)), rows.dialect.wide_type
    select = steps(
        amounts=rows.select({"d": target.code().sql, "w": rows.weight_sql}),
        result=f"SELECT SUM(CAST(d AS {wide}) * w), SUM(CAST(d * d AS {wide}) * w) FROM amounts",
    )
    [(total, squares)] = rows.backend.query(select, "take the decision's mean and spread")
    spread = math.sqrt(int(squares) * rows.total - int(total) ** 2) / rows.total
    likelihood = Gaussian(int(total) / rows.total, spread or 1.0, rows.dialect)
    return _Outcome(target, likelihood, {}, ())


def _fitted_to_all_rows(
    prepared: Prepared, outcome: _Outcome, sample: SearchRows, found: Found, premises: Sequence[Premise]
) -> tuple[Array, list[int]]:
    """Each line's points and matches."""
    likelihood, total = outcome.likelihood, prepared.rows.total
    grouped = patterns(sample.table, [line.conjunction for line in found.lines], ["w", *likelihood.sums])
    design, sizes, sums = np.ascontiguousarray(grouped.matches.T, float), grouped.sums[:, 0], grouped.sums[:, 1:]
    if sizes.sum() == total:
        return found.beta, [round(count) for count in design @ sizes]

    # Weigh the sample up to the table, class by class, and refit.
    scale = (
        np.array(list(outcome.sizes.values())) / np.maximum(sums.sum(axis=0), 1)
        if outcome.sizes
        else total / sizes.sum()
    )
    outputs = np.array([line.output for line in found.lines])
    # A true effect's gain grows in step with the rows. Prices that grow more slowly keep those, and drop the rest.
    prices = found.prices * math.sqrt(total / sizes.sum())
    pool = Pool(likelihood, design, outputs, prices, sums * scale)
    start = found.beta.copy()
    start[: likelihood.outputs] += likelihood.start(sums * scale) - likelihood.start(sums)
    fit = pool.fit(np.arange(len(outputs)), start)
    expected = design @ (sums * scale if outcome.sizes else sizes[:, None] * scale).sum(axis=1)
    for _ in range(_PASSES):
        matches, gradient = _count(prepared, outcome, premises, outputs.tolist(), fit.beta.tolist())
        # The sample may have held too few of a small rule's rows, or too many.
        correction = np.sqrt(matches / expected)
        curvature = likelihood.derivatives(design, outputs, fit.beta, pool.sums).curvature
        fit = fit._replace(curvature=curvature * np.outer(correction, correction))
        step = pool.stepped(fit, gradient) - fit.beta
        if (largest := np.abs(step).max()) < _SETTLED:
            return pool.pruned(fit, gradient), matches
        fit = fit._replace(beta=fit.beta + step * min(1, likelihood.safe_step / largest))
    return fit.beta, matches


def _count(
    prepared: Prepared, outcome: _Outcome, premises: Sequence[Premise], outputs: Sequence[int], beta: Sequence[float]
) -> tuple[list[int], Array]:
    """Over all rows, each line's matches and gradient."""
    rows, dialect, code = prepared.rows, prepared.rows.dialect, outcome.target.code()
    values, columns = compared_columns(rows, premises)
    flags = numbered(
        "m", (f"CASE WHEN {premise_sql(premise, columns, dialect)} THEN 1 ELSE 0 END" for premise in premises)
    )
    terms: list[list[str]] = [[] for _ in range(outcome.likelihood.outputs)]
    for flag, output, points in zip(flags, outputs, beta, strict=True):
        terms[output].append(f"{flag} * {dialect.literal(points)}")
    first, second = outcome.likelihood.gradients_sql([chained("+", own) for own in terms], dialect)
    sums = [f"SUM({flag} * w), SUM({flag} * g{output})" for flag, output in zip(flags, outputs, strict=True)]
    gradients = {name: sql for name, sql in second.items() if name.startswith("g")}
    select = steps(
        compared=rows.select({**values, "d": code.sql, "w": rows.weight_sql}, code.joins) + dialect.evaluated_once,
        matched=f"SELECT {aliased(flags)}, d, w FROM compared{dialect.evaluated_once}",
        scored=f"SELECT matched.*, {aliased(first)} FROM matched{dialect.evaluated_once}",
        gradients=f"SELECT {', '.join(flags)}, w, {aliased(gradients)} FROM scored{dialect.evaluated_once}",
        result=f"SELECT {', '.join(sums)} FROM gradients",
    )
    [found] = rows.backend.query(select, "count each rule's rows, and refit its points on all of them")
    return list(map(int, found[::2])), np.array(found[1::2], float)


def _as_points(
    outcome: _Outcome, found: Found, premises: Sequence[Premise], beta: Array, matches: Sequence[int], min_support: int
) -> Points:
    likelihood, places, bases = outcome.likelihood, _LOG_ODDS_PLACES, outcome.likelihood.outputs
    if isinstance(likelihood, Gaussian) and isinstance(target := outcome.target, Amount):
        mean, deviation = target.low + likelihood.mean * target.step, likelihood.deviation * target.step
        beta = beta * deviation + mean * (np.arange(len(beta)) == 0)
        # What the scorecard leaves unexplained sets the precision, so that an exact one keeps its digits.
        places = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(deviation * math.sqrt(likelihood.variance)))
    if bases > 1:
        # Only the differences between classes matter.
        beta = beta - beta[:bases].max() * (np.arange(len(beta)) < bases)
    points = [round(value, places) + 0.0 for value in beta.tolist()]
    decisions = outcome.classes[-bases:] or (None,)
    rules = {
        line: ScoreRule(premise, value, count, decisions[line.output])
        for line, premise, value, count in list(zip(found.lines, premises, points, matches, strict=True))[bases:]
        if value and count >= min_support
    }
    return Points(outcome.classes, tuple(points[:bases]), _in_order(rules, matches[0]))


def _in_order(rules: Mapping[Line, ScoreRule], total: int) -> tuple[ScoreRule, ...]:
    """Those that move most rows furthest come first. The bands of a column stay together, and rise."""

    def group(line: Line) -> object:
        attribute = banded_attribute(line.conjunction)
        return line if attribute is None else (attribute, line.output)

    variances: defaultdict[object, float] = defaultdict(float)
    for line, rule in rules.items():
        variances[group(line)] += rule.points**2 * rule.matches * (total - rule.matches)
    ranks = {key: rank for rank, key in enumerate(sorted(variances, key=lambda key: -variances[key]))}
    ordered = sorted(rules, key=lambda line: (line.output, ranks[group(line)], lowest_code(line.conjunction)))
    return tuple(rules[line] for line in ordered)
