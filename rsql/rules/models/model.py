"""The two kinds of model, and what both record of the table that they were learned from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from rsql.prepare.bins import Bins
from rsql.rules.models.rule import Rule
from rsql.rules.models.scorecard import ScoreRule
from rsql.values.kinds import Kind

BOOLEAN_WORDS = {False: ("false", "f", "no", "n"), True: ("true", "t", "yes", "y")}

ClassCounts = Mapping[Any, int]  # rows by decision; a class with none is absent


@dataclass(frozen=True, kw_only=True)
class Model:
    columns: Mapping[str, Kind]  # those that the rules test
    decisions: Mapping[str, Kind]  # a binned decision is text: its labels
    bins: Mapping[str, Bins]
    rules: tuple[Rule, ...] | tuple[ScoreRule, ...]
    rows: int  # of the training table, by weight
    classes: ClassCounts  # of the same; empty for a numeric outcome
    class_: Any = None  # the class whose probability is given unless another is asked for
    # Text columns of yes and no, and their words. Most engines load such a column as BOOLEAN.
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # What the training file held that other loaders leave in the cells: marks for missing, and space around values.
    marks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    padded: tuple[str, ...] = ()

    @property
    def text_columns(self) -> list[str]:
        """A file's reader must not take these for numbers, even if its rows hold only digits."""
        return [name for name, kind in self.columns.items() if kind in ("text", "other")]

    def values_of(self, name: str) -> list[Any]:
        """The constants that the rules compare a column with."""
        found = (c.value for rule in self.rules for c in rule.conditions if c.attribute == name)
        listed = (item for value in found for item in (value if isinstance(value, tuple) else [value]))
        return [item for item in dict.fromkeys(listed) if item is not None]


@dataclass(frozen=True, kw_only=True)
class ListModel(Model):
    """The first rule that matches a row decides it; the default decides the rest."""

    rules: tuple[Rule, ...]
    default: Any
    # The training rows that each rule decides, and last the default. None in a file of version 1, which lacks them.
    decided: tuple[ClassCounts, ...] | None

    @property
    def default_decides(self) -> int:
        return sum(self.decided[-1].values()) if self.decided else 0

    @property
    def default_right(self) -> int:
        return self.decided[-1].get(self.default, 0) if self.decided else 0

    @property
    def beats_guessing(self) -> bool:
        """Whether it gets more training rows right than always answering the commonest class."""
        return sum(rule.right for rule in self.rules) + self.default_right > max(self.classes.values())

    def confidences(self) -> list[Fraction | None]:
        """For each rule, and last the default, the share of its decision among the rows that it decides."""
        own = [Fraction(rule.right, rule.decides) if rule.decides else rule.confidence for rule in self.rules]
        return [*own, self._default_share(self.default) if self.decided else None]

    def shares(self, decision: Any) -> list[Fraction]:
        """For each rule, and last the default, the share of a class among the rows that it decides."""
        decided: Sequence[ClassCounts] = self.decided or [{}] * len(self.rules)
        own = [
            Fraction(counts.get(decision, 0), rule.decides) if counts else self._share_of_matches(rule, decision)
            for rule, counts in zip(self.rules, decided, strict=False)
        ]
        return [*own, self._default_share(decision)]

    def _share_of_matches(self, rule: Rule, decision: Any) -> Fraction:
        """For a rule with no decided rows to go by. Its exceptions are shared among the other classes by their size."""
        if decision == rule.decision:
            return rule.confidence
        return (1 - rule.confidence) * self.classes[decision] / max(self.rows - self.classes[rule.decision], 1)

    def _default_share(self, decision: Any) -> Fraction:
        """If no training row is known to reach the default, the whole table stands for those that will."""
        counts = self.decided[-1] if self.decided else self._left_by_rules()
        if not counts:
            return Fraction(self.classes[decision], self.rows)
        return Fraction(counts.get(decision, 0)) / sum(counts.values())

    def _left_by_rules(self) -> Mapping[Any, Fraction]:
        """Each class's rows that no rule matches, if no two rules share a row. Empty if that is plainly untrue."""
        left = {
            decision: size - sum((r.matches * self._share_of_matches(r, decision) for r in self.rules), Fraction())
            for decision, size in self.classes.items()
        }
        is_plausible = min(left.values()) >= 0 and left[self.default] > 0 and sum(self.classes.values()) == self.rows
        return left if is_plausible else {}


@dataclass(frozen=True, kw_only=True)
class ScorecardModel(Model):
    """Every rule that matches a row adds its points to a base. See `Points` for what the sums mean."""

    rules: tuple[ScoreRule, ...]
    base: Mapping[Any, float]  # of each sum, by its class: one of two, each of several, or None for a number


def rarer_of_two(classes: ClassCounts) -> Any:
    """The later one if they are equal, as 1, true and yes are later than their opposites. None if there are more."""
    return min(reversed(list(classes)), key=classes.__getitem__) if 0 < len(classes) <= 2 else None


def flag_words(values: Collection[str]) -> tuple[str, ...]:
    """A column's values, those for false first, if each is a word for false or true."""
    found = tuple(value for words in BOOLEAN_WORDS.values() for value in values if value.lower() in words)
    return found if len(found) == len(values) else ()
