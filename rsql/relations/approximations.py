"""Lower and upper approximations, with variable precision.

A row's membership in a class is c / n: of the n rows that look like it, c are in the class. It is in the lower
approximation if that is at least β, and in the upper if it is above 1 − β. The SQL multiplies the fractions out.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from rsql.queries import templates
from rsql.queries.dialect import Dialect


class ClassSizes(NamedTuple):
    decision: int  # its code
    size: int
    lower: int
    upper: int


def membership_tests(beta: Fraction) -> dict[str, str]:
    """The conditions for `lower` and `upper`, over columns c and n."""
    return {
        "lower": f"c * {beta.denominator} >= n * {beta.numerator}",
        "upper": f"(n - c) * {beta.denominator} < n * {beta.numerator}",
    }


def bind_with_precision(
    template: str,
    dialect: Dialect,
    decision_table: str,
    stand_ins: Mapping[str, Sequence[str]],
    total: int | None,
    beta: Fraction,
) -> str:
    """Like `templates.bind`, for a template that tests membership."""
    largest_factor = None if total is None else max(total, beta.denominator)
    return templates.bind(template, dialect, decision_table, stand_ins, largest_factor, membership_tests(beta))
