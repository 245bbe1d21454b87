"""A list of reducts, and what is known about those that it lacks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.reducts.hitting import Bits


class Listing(NamedTuple):
    reducts: list[AttributeSet]  # shortest first, then by earliest columns
    complete: bool = False
    complete_up_to: int | None = None  # no reduct of this size or less is missing
    stopped_by: Sequence[str] = ()  # the options whose limits were reached


def shortest_first(reducts: Iterable[Bits], width: int) -> list[AttributeSet]:
    """Sets of one size are in the order of their earliest columns."""

    def order(bits: Bits) -> tuple[int, int]:
        # With the bits reversed, the set with the earliest attribute is the greatest number.
        return bits.bit_count(), -int(format(bits, f"0{width}b")[::-1], 2)

    return list(map(AttributeSet, sorted(reducts, key=order)))
