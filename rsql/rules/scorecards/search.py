"""Searches a sample for a scorecard's rules, in rounds of two queries.

The first query sums the gradient and curvature of the present fit by each value of each column, within each of some
parent rules (see refinements.py). That nominates candidates: a parent with one more term. The parents are no rule at
all; each chosen rule; each chosen rule less one of its terms, so that a term can be replaced; and candidates that were
not chosen but came close. The second query groups the rows by the rules and candidates that they match, and stepwise.py
chooses among them.

A rule's price is the logarithm of how many like it there were to pick from, with a discount on its first term. That
price is set for good predictions, and would let a few rules through on noise. So the scorecard as a whole must pass a
stricter test: some rule, by itself, must beat chance after Bonferroni's correction.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rsql.errors import TimeLimitError
from rsql.queries.steps import steps
from rsql.queries.text import aliased, chained
from rsql.rules.scorecards.likelihoods import Array, Likelihood
from rsql.rules.scorecards.stepwise import Pool, prior_precision
from rsql.rules.search.conjunctions import Conjunction, identity, log_choices, opposite, test_sql, without
from rsql.rules.search.patterns import patterns
from rsql.rules.search.refinements import CodeSums, Parent
from rsql.rules.search.sample import SearchRows
from rsql.sampling.likelihood_ratio import CHANCE_MARGIN

# Most columns of a real table bear a little on its outcome, while most pairs of columns do not interact. So a rule's
# first term pays only part of its price. The part was chosen on the tuning tables of benchmarks/public_tables.py.
_DISCOUNT = 0.7
_DISCOUNTED_CHOICES = 20  # for each attribute; picking one of many more values is paid for in full
# The discount is for a rule that is uncertain but may matter. So a rule must either explain this share of the outcome's
# log-likelihood, or beat chance with half the usual margin. That keeps trifles on noise out of a large table's rules.
_LEAST_SHARE_EXPLAINED = 0.001

_ROUNDS = 12  # bounds the queries; a scorecard of 30 rules takes about eight
_ROUNDS_TO_PASS = 3  # by when rules of three terms have been tried
_IDLE_ROUNDS, _LEAST_PROGRESS = 2, 0.002  # it ends after so many rounds that each add less than this share of the gain
_PARENTS = 24  # in one round, which bounds its first query's work; others wait their turn
_RUNNERS_UP = 8  # among the parents, once the scorecard has rules of its own to refine
_CANDIDATES = 48  # in one round; NumPy's work grows with the square of the pool
# The most candidates from one parent, so that they are varied. The best new rule is most often a single term.
_FROM_NO_RULE, _FROM_A_RULE, _TO_REPLACE_A_RULE = 24, 3, 2
_TIE_BREAK = 0.01  # more than two sides' gains differ by when the base is not fitted exactly
_ATTRIBUTES = 60  # of a wider table, only those that did best alone are searched after the first round


class Limits(NamedTuple):
    rules: int
    length: int  # the most terms in a rule
    share: float  # the least of the rows that a rule must match


class Line(NamedTuple):
    """A rule, or a base if it has no term."""

    conjunction: Conjunction
    output: int

    @property
    def key(self) -> object:
        return identity(self.conjunction), self.output


class Found(NamedTuple):
    lines: list[Line]  # the bases first
    beta: Array
    prices: Array
    complete: bool


class _Origin(NamedTuple):
    """A parent, and the place of the chosen rule that its children would replace, if any."""

    line: Line
    replaces: int | None = None


class ScorecardSearch:
    def __init__(self, sample: SearchRows, likelihood: Likelihood, limits: Limits) -> None:
        self._encoding, self._table = sample
        self._likelihood, self._limits = likelihood, limits
        self._bases = [Line((), output) for output in range(likelihood.outputs)]
        with self._table.backend.overtime():
            self._totals = patterns(self._table, [], likelihood.sums).sums
        self._lines, self._beta = list(self._bases), likelihood.start(self._totals)
        ones, outputs = np.ones((likelihood.outputs, 1)), np.arange(likelihood.outputs)
        with_no_rule = likelihood.derivatives(ones, outputs, self._beta, self._totals).log_likelihood
        self._worthwhile = -_LEAST_SHARE_EXPLAINED * with_no_rule
        self._attributes = list(self._table.everything)
        self._discounted = math.log(_DISCOUNTED_CHOICES * max(len(self._attributes), 1))
        self._runners_up: list[Line] = []
        self._last_refined: dict[object, int] = {}  # the round, by the parent's key
        self.evidence = -math.inf  # the most by which any one rule has beaten Bonferroni's correction, in nats

    def run(self) -> Found:
        complete, total_gain, idle = False, 0.0, 0
        with suppress(TimeLimitError):
            for number in range(_ROUNDS if self._attributes and self._limits.length and self._limits.rules else 0):
                self._table.backend.progress(
                    f"growing the scorecard; rules so far: {len(self._lines) - len(self._bases)}"
                )
                gain = self._choose(self._candidates(self._origins(number)))
                total_gain += gain
                idle = idle + 1 if gain <= _LEAST_PROGRESS * total_gain else 0
                if number + 1 >= _ROUNDS_TO_PASS and (idle >= _IDLE_ROUNDS or self.evidence <= CHANCE_MARGIN):
                    break
            complete = True
        if self.evidence <= CHANCE_MARGIN:
            self._lines, self._beta = self._bases, self._likelihood.start(self._totals)
        return Found(self._lines, self._beta, self._prices(self._lines), complete)

    # Nominating candidates.

    def _origins(self, number: int) -> list[_Origin]:
        """This round's parents: the bases, and then those that have waited longest."""
        possible = []
        for place, line in list(enumerate(self._lines))[len(self._bases) :]:
            conjunction, output = line
            possible.append(_Origin(line))
            if len(conjunction) == 1:
                possible.append(_Origin(Line(opposite(conjunction), output)))
            possible += [_Origin(Line(without(conjunction, at), output), place) for at in range(len(conjunction))]
        possible += map(_Origin, self._runners_up[: _RUNNERS_UP if number > 1 else _PARENTS])
        by_key = {
            (line.key, None if replaces is None else self._lines[replaces].key): _Origin(line, replaces)
            for line, replaces in possible
            if len(line.conjunction) < self._limits.length
        }
        due = sorted(by_key, key=lambda key: self._last_refined.get(key, -1))[:_PARENTS]
        self._last_refined |= dict.fromkeys(due, number)
        return [*map(_Origin, self._bases), *(by_key[key] for key in due)]

    def _points_sql(self, place: int) -> str:
        """What a chosen line adds to a row's sum."""
        points = self._table.backend.dialect.literal(float(self._beta[place]))
        return f"CASE WHEN {test_sql(self._lines[place].conjunction, self._table.layout)} THEN {points} ELSE 0 END"

    def _rows_with_gradients(self) -> str:
        dialect, words = self._table.backend.dialect, ", ".join(self._table.layout.words)
        scores = [
            chained(
                "+", [self._points_sql(place) for place, line in enumerate(self._lines) if line.output == base.output]
            )
            for base in self._bases
        ]
        first, second = self._likelihood.gradients_sql(scores, dialect)
        return steps(
            summed=f"SELECT coded.*, {aliased(first)} FROM {self._table.relation} AS coded{dialect.evaluated_once}",
            result=f"SELECT {words}, {aliased(second)} FROM summed",
        )

    def _parent(self, origin: _Origin) -> Parent:
        (conjunction, output), replaces = origin
        # To first order, this is the gradient that there would be without the rule that is to be replaced.
        gradient = f"g{output}" if replaces is None else f"g{output} + {self._points_sql(replaces)} * h{output}"
        return Parent(conjunction, test_sql(conjunction, self._table.layout), gradient, f"h{output}")

    def _price(self, conjunction: Conjunction) -> float:
        choices = [term.log_choices for term in conjunction]
        return sum(choices) - _DISCOUNT * min(*choices, self._discounted) if choices else 0

    def _prices(self, lines: Sequence[Line]) -> Array:
        def price(conjunction: Conjunction) -> float:
            least = min(self._worthwhile, log_choices(conjunction) + CHANCE_MARGIN / 2)
            return max(self._likelihood.price_factor * self._price(conjunction), least) if conjunction else 0

        return np.array([price(line.conjunction) for line in lines], float)

    def _candidates(self, origins: Sequence[_Origin]) -> list[Line]:
        parents = list(map(self._parent, origins))
        sums = CodeSums(self._encoding, self._table, self._rows_with_gradients(), parents, self._attributes)
        chosen, ridge = {line.key for line in self._lines}, float(prior_precision(0.0))
        # A child is fitted against the rest of its parent if that is in the scorecard, and else against all rows.
        is_chosen = np.array([[origin.line.key in chosen] for origin in origins])
        context = np.where(is_chosen, sums.sizes, sums.sizes[[origin.line.output for origin in origins]])
        mean = np.divide(sums.amounts, context, out=np.zeros_like(context), where=is_chosen & (context > 0))
        inherited = np.array([[self._price(origin.line.conjunction)] for origin in origins])

        def net_gain(gradients: Array, curvatures: Array, choices: Array) -> Array:
            left = curvatures * np.maximum(1 - curvatures / context, 0)
            price = inherited + choices - (inherited == 0) * _DISCOUNT * np.minimum(choices, self._discounted)
            gain = (gradients - mean * curvatures) ** 2 / (2 * (left + ridge))
            # Of two sides that tell the same, the smaller makes the better rule: the base is then the usual case.
            return np.asarray(gain * (1 - _TIE_BREAK * curvatures / context) - price)

        refinements = sums.best(net_gain, len(self._attributes), ridge)
        if len(self._attributes) > _ATTRIBUTES and refinements:
            ranked = dict.fromkeys(refinement.conjunction[0].attribute for refinement in refinements)
            self._attributes = sorted(list(ranked)[:_ATTRIBUTES])

        quotas = [
            _TO_REPLACE_A_RULE if replaces is not None else _FROM_A_RULE if line.conjunction else _FROM_NO_RULE
            for line, replaces in origins
        ]
        picked: dict[object, Line] = {}
        for refinement in refinements:
            line = Line(refinement.conjunction, origins[refinement.parent].line.output)
            if quotas[refinement.parent] and len(picked) < _CANDIDATES and line.key not in chosen | picked.keys():
                quotas[refinement.parent] -= 1
                picked[line.key] = line
        # A rule may also do better with a term less.
        picked |= {line.key: line for line, replaces in origins if replaces is not None and line.key not in chosen}
        return list(picked.values())

    # Choosing among them.

    def _choose(self, candidates: Sequence[Line]) -> float:
        """Returns by how much the aim rose."""
        lines, likelihood, bases = [*self._lines, *candidates], self._likelihood, len(self._bases)
        grouped = patterns(self._table, [line.conjunction for line in lines], ["w", *likelihood.sums])
        design, sizes, sums = np.ascontiguousarray(grouped.matches.T, float), grouped.sums[:, 0], grouped.sums[:, 1:]
        outputs = np.array([line.output for line in lines])
        if self.evidence <= CHANCE_MARGIN and len(lines) > bases:
            correction = np.array([log_choices(line.conjunction) for line in lines[bases:]]) + math.log(bases)
            alone = likelihood.gains_alone(design[bases:], outputs[bases:], sums)
            self.evidence = max(self.evidence, float((alone - correction).max()))

        prices = self._prices(lines)
        prices[bases:][design[bases:] @ sizes < self._limits.share * sizes.sum()] = np.inf
        chosen = np.arange(len(self._lines))
        likelihood.rescale(design[chosen], self._beta, sums)
        pool = Pool(likelihood, design, outputs, prices, sums)
        before = pool.fit(chosen, self._beta)
        after = pool.improved(before, self._limits.rules)
        self._lines, self._beta = [lines[at] for at in after.chosen], after.beta
        self._runners_up = [line for at, line in enumerate(candidates, len(chosen)) if at not in after.chosen]
        return after.aim - before.aim
