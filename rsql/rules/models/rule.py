"""Rules in the user's own column names and values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.prepare.bins import Bins, threshold
from rsql.queries.dialect import Dialect
from rsql.values import spelling
from rsql.values.kinds import Kind

MAX_RULES = 100_000  # their SQL is then over 10 MB, which engines barely parse
OPERATORS = ("=", "!=", "in", "not in", "<", "<=", ">=")


class Condition(NamedTuple):
    """None is missing, a value like any other for =, !=, in and not in. It fails <, <= and >=."""

    attribute: str
    operator: str
    value: Any

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.attribute} is {'missing' if self.operator == '=' else 'present'}"
        return f"{self.attribute} {self.operator} {spelling.show(self.value)}"

    def sql(self, value: str, kind: Kind, dialect: Dialect) -> str:
        """Over a comparable `value`. It may be NULL where the condition fails, as in a WHERE clause."""
        if self.operator == "<=":
            return f"{value} <= {dialect.constant(self.value, kind)}"
        if self.operator in ("<", ">="):
            return f"{value} {self.operator} {threshold(self.value, kind, dialect)}"
        listed = self.value if isinstance(self.value, tuple) else (self.value,)
        present = [dialect.constant(item, kind) for item in listed if item is not None]
        wanted = self.operator in ("=", "in")
        if not present:
            return f"{value} IS {'' if wanted else 'NOT '}NULL"
        if len(present) == 1:
            test = f"{value} {'=' if wanted else '<>'} {present[0]}"
        else:
            test = f"{value} {'' if wanted else 'NOT '}IN ({', '.join(present)})"
        return f"({test} OR {value} IS NULL)" if (None in listed) == wanted else test


def among(attribute: str, listed: Collection[Any], wanted: bool = True) -> Condition:
    if len(listed) == 1:
        return Condition(attribute, "=" if wanted else "!=", next(iter(listed)))
    return Condition(attribute, "in" if wanted else "not in", tuple(sorted(listed, key=spelling.order)))


def in_bins(attribute: str, bins: Bins, first: int, last: int) -> list[Condition]:
    """That a value lies in the bins numbered first to last; 0 is the missing bin."""
    if not last:
        return [among(attribute, [None])]
    low = [Condition(attribute, ">=", bins.cuts[first - 2])] if first > 1 else []
    high = [Condition(attribute, "<", bins.cuts[last - 1])] if last <= len(bins.cuts) else []
    return low + high or [among(attribute, [None], wanted=False)]


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    decision: Any
    support: int
    matches: int
    confidence: Fraction
    coverage: Fraction
    strength: Fraction
    lift: Fraction
    # In a list: the rows that match it and no earlier rule, and how many of those have its decision.
    decides: int = 0
    right: int = 0

    @classmethod
    def counted(
        cls, conditions: Iterable[Condition], decision: Any, support: int, matches: int, size: int, total: int
    ) -> "Rule":
        """`size` is the decision's number of rows, and `total` the table's."""
        confidence, coverage = Fraction(support, matches), Fraction(support, size)
        strength, lift = Fraction(support, total), Fraction(support * total, matches * size)
        return cls(tuple(conditions), decision, support, matches, confidence, coverage, strength, lift)

    @property
    def length(self) -> int:
        return len({condition.attribute for condition in self.conditions})

    @property
    def premise(self) -> str:
        return premise_text(self.conditions)

    def __str__(self) -> str:
        return f"{self.premise} → {spelling.show(self.decision)}"


class SegmentRule(Rule):
    """A rule for a class that is commoner than usual in its rows, with its figures under a segment's names too."""

    FIGURES = ("rows", "rate", "overall_rate", "excess", "held_out_rate")
    held_out_rate: float | None = None  # None if no held-out row matches

    @classmethod
    def of(cls, rule: Rule, held_out_rate: float | None) -> "SegmentRule":
        segment = cls(*rule)
        segment.held_out_rate = held_out_rate
        return segment

    @property
    def rows(self) -> int:
        return self.matches

    @property
    def rate(self) -> Fraction:
        return self.confidence

    @property
    def overall_rate(self) -> Fraction:
        return self.confidence / self.lift

    @property
    def excess(self) -> float:
        return float(self.support - self.matches * self.overall_rate)

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {name: getattr(self, name) for name in self.FIGURES}


def premise_text(conditions: Sequence[Condition]) -> str:
    return " and ".join(map(str, conditions)) or "always"


def premise_sql(conditions: Sequence[Condition], columns: Mapping[str, tuple[str, Kind]], dialect: Dialect) -> str:
    """`columns` gives each attribute's comparable value and its kind."""
    return " AND ".join(c.sql(*columns[c.attribute], dialect) for c in conditions) or "TRUE"
