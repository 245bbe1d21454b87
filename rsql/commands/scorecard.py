"""rules --method scorecard: a base, and rules that add points to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rsql.commands.learned import Learned
from rsql.output.document import Block, Figure, Grid, Text, count, percent
from rsql.output.result import hidden
from rsql.rules.models.model import ScorecardModel
from rsql.rules.models.scorecard import ScoreRule, decimal_places, plain_decimal
from rsql.values.spelling import show
from rsql.values.wording import plural

_EXAMPLE_SCORES = (-4, -2, 0, 2)


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorecard(Learned[ScoreRule]):
    """Every rule that matches a row adds its points to the base."""

    title = "Scorecard"
    class_: Any  # of two classes, the one whose log-odds the sum is
    base: float | Mapping[str, float]  # by class, where there are more than two
    model: ScorecardModel = hidden()

    def _lines(self) -> list[tuple[int | None, ScoreRule]]:
        """Each sum's base, as a rule with no number and no condition, and then its rules."""
        lines: list[tuple[int | None, ScoreRule]] = []
        for decision, base in self.model.base.items():
            lines.append((None, ScoreRule((), base, self.model.rows, decision)))
            lines += [(number, rule) for number, rule in enumerate(self.rules, 1) if rule.decision == decision]
        return lines

    def grid(self) -> Grid:
        return Grid(["rule", *ScoreRule._fields], [[at, rule.premise, *rule[1:]] for at, rule in self._lines()])

    def summary(self) -> list[Block]:
        if not self.rules:
            cause = "No rule that qualifies beats chance" if self.complete else "Time ran out before a rule was found"
            return [Text(f"{cause}, so every row gets the same prediction: {self._prediction_with_no_rule()}.")]
        return [*map(Text, self._instructions()), *self._time_notice(), self._card()]

    def _prediction_with_no_rule(self) -> str:
        classes, outcome = self.model.classes, self._outcome()
        if not classes:
            return f"{outcome} is {plain_decimal(self.model.base[None]):,f}"
        decision = max(classes, key=classes.__getitem__) if self.class_ is None else self.class_
        return f"{outcome} is {show(decision)} with a probability of {percent(classes[decision] / self.model.rows)}"

    def _instructions(self) -> list[str]:
        rules, outcome = plural(len(self), "rule"), self._outcome()
        adding = "start from the base, and add the points of every rule that the row matches"
        if not self.model.classes:
            return [f"{rules}. To predict {outcome}, {adding}."]
        if self.class_ is None:
            return [
                f"{rules}. A row has a score for each value of {outcome}: {adding}.",
                "The highest score is the prediction. A value's probability is EXP(its score) / SUM(EXP(each score)).",
            ]
        examples = ", ".join(f"{percent(1 / (1 + math.exp(-score)))} at {score}" for score in _EXAMPLE_SCORES)
        return [
            f"{rules}. To score a row, {adding}.",
            f"The probability that {outcome} is {show(self.class_)} is 1 / (1 + EXP(-score)): {examples}.",
        ]

    def _card(self) -> Grid:
        lines, several = self._lines(), len(self.model.base) > 1
        places = decimal_places(rule.points for _, rule in lines)
        rows = [
            [
                number or Figure("base"),
                *[show(rule.decision)] * several,
                rule.premise,
                Figure(f"{plain_decimal(rule.points):{'+' if number else ''},.{places}f}"),
                count(rule.matches),
            ]
            for number, rule in lines
        ]
        return Grid(["rule", *["score of"] * several, "if", "points", "rows"], rows)
