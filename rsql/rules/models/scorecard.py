"""A scorecard: a base, and rules that each add their points to it when they match."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from rsql.rules.models.rule import Condition, premise_text


class ScoreRule(NamedTuple):
    conditions: tuple[Condition, ...]
    points: float
    matches: int
    decision: Any  # the class to whose sum the points go; None for a numeric outcome

    @property
    def premise(self) -> str:
        return premise_text(self.conditions)

    def __str__(self) -> str:
        return f"{self.premise} → {self.points:+}"


class Points(NamedTuple):
    """With no classes, the one sum is the outcome's value. With two, it is the log-odds of the second.

    With more, each class has a sum, and the probabilities are in proportion to their exponentials.
    """

    classes: tuple[Any, ...]
    base: tuple[float, ...]  # for each sum
    rules: tuple[ScoreRule, ...]


def plain_decimal(number: float) -> Decimal:
    """The number as it prints, with no zero at its end."""
    return Decimal(repr(number)).normalize()


def decimal_places(points: Iterable[float]) -> int:
    """The most that any of them needs."""
    return max(0, *(-int(plain_decimal(value).as_tuple().exponent) for value in points))
