"""What searches and commands may ask about a coded table, whatever makes two rows look alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import ClassVar, Self

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.table import CodedTable
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.relations.approximations import ClassSizes
from rsql.relations.conflicts import Conflict
from rsql.relations.measures import DEPENDENCY, GRANULARITY, Counts, Measure


class Relation(ABC):
    """One way for rows to look alike, on one table, under the measure that a reduct is to preserve."""

    option: ClassVar[str]  # how a user asks for it, for messages
    measures: ClassVar[Sequence[Measure]]  # those that have a definition under it
    # Whether the rows fall into disjoint blocks, as in GROUP BY. Rules, partitions and printed SQL need that.
    has_blocks: ClassVar[bool] = False

    def __init__(self, table: CodedTable, measure: Measure = DEPENDENCY, keys_only: bool = False) -> None:
        """`keys_only`: there is no decision, so any two rows that all the attributes tell apart must stay apart."""
        require(measure in self.measures, f"{measure.name} has no definition under {self.option}, where blocks overlap")
        self.table, self.keys_only = table, keys_only
        self.measure = GRANULARITY if keys_only else measure

    @classmethod
    @abstractmethod
    def is_asked_for(cls, prepared: Prepared) -> bool: ...

    def on(self, table: CodedTable) -> Self:
        """The same relation on other rows."""
        return type(self)(table, self.measure, self.keys_only)

    # Losses.

    @abstractmethod
    def losses(self, sets: Sequence[AttributeSet], measure: Measure | None = None) -> list[int]:
        """Each set's loss, by `measure` or else the relation's own."""

    @abstractmethod
    def counts(self) -> Counts:
        """For all the attributes."""

    def entropy_loss(self) -> int | None:
        """For all the attributes; None where entropy has no definition."""
        return None

    @abstractmethod
    def repeated_rows(self, attributes: AttributeSet) -> int:
        """With no decision, how many rows look like another."""

    def ambiguous_rows(self, attributes: AttributeSet) -> int:
        """How many rows look like one with another decision or, with no decision, like any other row."""
        return self.repeated_rows(attributes) if self.keys_only else self.losses([attributes], DEPENDENCY)[0]

    def narrowed(self, attributes: AttributeSet) -> Self:
        """On as few rows as give every superset of `attributes` the same loss."""
        return self

    # Conflicts.

    @abstractmethod
    def conflicts(self, sets: Sequence[AttributeSet], most: int) -> list[list[Conflict]]:
        """Up to `most` conflicts for each set. An empty list proves that the set preserves the measure."""

    @abstractmethod
    def all_clauses(self) -> str:
        """A SELECT of the distinct clauses of all pairs that must be told apart, as `Layout.nonzero_flags`."""

    def expect(self, attributes: AttributeSet) -> None:
        """A hint that this set is about to be tested, which may save work. It changes no answer."""
        return

    # Approximations.

    @abstractmethod
    def approximations(self, beta: Fraction) -> list[ClassSizes]:
        """For all the attributes, and each class in the order of its code."""

    @abstractmethod
    def neighbours(self) -> str:
        """A SELECT of (k…, d, c): for each distinct row, the weight c of the rows like it that have the decision d."""
