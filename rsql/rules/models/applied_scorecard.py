"""A scorecard as SQL: add up each score once, a line for each rule, then turn the scores into a prediction.

Points are decimal constants, which every engine adds exactly. So all agree on a score, and on a tie between two.
"""

from collections.abc import Sequence
from typing import Any

from rsql.prepare.rows import Rows
from rsql.queries.text import batches
from rsql.rules.models.applied import Applied
from rsql.rules.models.model import ScorecardModel
from rsql.rules.models.operands import Operands
from rsql.rules.models.scorecard import decimal_places, plain_decimal
from rsql.values.spelling import show

# Points beyond either limit are added as doubles.
_MOST_PLACES = 6  # Spark rounds a long sum of decimals to this many
_MOST_DIGITS = 18  # DuckDB does not widen a sum of short decimals beyond this many
_LINES_PER_BRACKET = 100  # a parser nests a sum one level for each term, and DuckDB stops at 1,000 levels


class AppliedScorecard(Applied):
    def __init__(
        self, model: ScorecardModel, rows: Rows, read: Operands, only: Sequence[str], names_rule: bool
    ) -> None:
        """Without `names_rule`, each rule is written once, and there is no `rule` or `is_covered`."""
        super().__init__(model, rows, read)
        self._model = model
        self._scores = self._names("score")
        columns = {name: self._score(decision) for decision, name in self._scores.items()}
        if names_rule:
            heaviest = self._names("rule")
            columns |= {name: self._heaviest_rule(decision) for decision, name in heaviest.items()}
            names = list(heaviest.values())
            self.rule = self._of_highest_score(names) if len(names) > 1 else names[0]
            self.is_covered = " OR ".join(f"{name} IS NOT NULL" for name in names)
        self._compute(columns, only)

    def predictions(self) -> dict[str, str]:
        return super().predictions() if self._classes else {"prediction": self._scores[None]}

    def confidence(self) -> str:
        scores = ", ".join(self._scores.values())
        return self._softmax(f"GREATEST({scores})") if len(self._scores) > 1 else f"1 / (1 + EXP(-ABS({scores})))"

    def probability(self, decision: Any) -> str:
        if len(self._scores) > 1:
            return self._softmax(self._scores[decision])
        [(scored, score)] = self._scores.items()
        return f"1 / (1 + EXP({'-' * (decision == scored)}{score}))"

    def _softmax(self, score: str) -> str:
        return f"EXP({score}) / ({' + '.join(f'EXP({each})' for each in self._scores.values())})"

    def _answers(self) -> Sequence[Any]:
        """Those with a score come first."""
        return [*self._scores, *(decision for decision in self._classes if decision not in self._scores)]

    def _pick(self, outcomes: Sequence[str]) -> str:
        if len(self._scores) > 1:
            return self._of_highest_score(outcomes)
        [score] = self._scores.values()
        return f"CASE WHEN {score} > 0 THEN {outcomes[0]} ELSE {outcomes[1]} END"

    def _of_highest_score(self, outcomes: Sequence[str]) -> str:
        pairs = zip(self._scores.values(), outcomes, strict=True)
        cases = "".join(f"\n    WHEN {score} THEN {outcome}" for score, outcome in pairs)
        return f"CASE GREATEST({', '.join(self._scores.values())}){cases} END"

    def _names(self, what: str) -> dict[Any, str]:
        """A column's name for each class that has a score."""
        base = self._model.base
        return {each: self._free_name(f"{what} {show(each)}" if len(base) > 1 else what) for each in base}

    def _score(self, decision: Any) -> str:
        rules = [rule for rule in self._model.rules if rule.decision == decision]
        base, *points = self._constants([self._model.base[decision], *(rule.points for rule in rules)])
        lines = [
            f"\n    + CASE WHEN {self._premise(rule.conditions)} THEN {constant} ELSE 0 END"
            for rule, constant in zip(rules, points, strict=True)
        ]
        if len(lines) > _LINES_PER_BRACKET:
            lines = [f"\n    + (0{''.join(batch)})" for batch in batches(lines, _LINES_PER_BRACKET)]
        return f"CAST({base}{''.join(lines)}\n  AS {self._dialect.double_type})"

    def _constants(self, points: Sequence[float]) -> list[str]:
        places = decimal_places(points)
        is_short = places <= _MOST_PLACES and sum(map(abs, points)) < 10 ** (_MOST_DIGITS - places)
        return [format(plain_decimal(value), "f") if is_short else self._dialect.literal(value) for value in points]

    def _heaviest_rule(self, decision: Any) -> str:
        own = [(number, rule) for number, rule in enumerate(self._model.rules, 1) if rule.decision == decision]
        own.sort(key=lambda numbered: -abs(numbered[1].points))
        return self._first_match({number: rule.conditions for number, rule in own})
