"""Sets of attributes. One attribute is an `int`: its position among the conditions, from 0."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


def set_bits(bits: int) -> Iterator[int]:
    """The positions of the ones in a number, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


@dataclass(frozen=True, slots=True)
class AttributeSet:
    """Like a frozenset of positions, which it gives in table order. Bit i says whether attribute i is in it."""

    bits: int = 0

    @classmethod
    def of(cls, attributes: Iterable[int]) -> AttributeSet:
        return cls(sum(1 << attribute for attribute in set(attributes)))

    @classmethod
    def first(cls, count: int) -> AttributeSet:
        return cls((1 << count) - 1)

    def plus(self, attribute: int) -> AttributeSet:
        return AttributeSet(self.bits | 1 << attribute)

    def minus(self, attribute: int) -> AttributeSet:
        return AttributeSet(self.bits & ~(1 << attribute))

    def __or__(self, other: AttributeSet) -> AttributeSet:
        return AttributeSet(self.bits | other.bits)

    def __and__(self, other: AttributeSet) -> AttributeSet:
        return AttributeSet(self.bits & other.bits)

    def __sub__(self, other: AttributeSet) -> AttributeSet:
        return AttributeSet(self.bits & ~other.bits)

    def __contains__(self, attribute: int) -> bool:
        return bool(self.bits >> attribute & 1)

    def __iter__(self) -> Iterator[int]:
        return set_bits(self.bits)

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __repr__(self) -> str:
        return f"AttributeSet.of({list(self)})"


EMPTY = AttributeSet()


def each_alone(attributes: Iterable[int]) -> list[AttributeSet]:
    """A set of one for each attribute."""
    return [EMPTY.plus(attribute) for attribute in attributes]
