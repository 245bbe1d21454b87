"""The order in which rules are tried."""

from collections.abc import Iterable
from fractions import Fraction

from rsql.rules.models.rule import Rule


def precedence(support: int, matches: int) -> tuple[Fraction, int]:
    """An exact sort key: higher confidence first, then higher support."""
    return -Fraction(support, max(matches, 1)), -support


def ranked(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: precedence(rule.support, rule.matches))
