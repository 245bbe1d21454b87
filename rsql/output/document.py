"""The parts of a printed result. All text in them is plain: each renderer escapes it."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.values import spelling

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Text(NamedTuple):
    text: str
    style: str = "body"  # heading, body or note


class Grid(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]


class Figure(str):
    """A number already formatted, which still lines up on the right."""


Block = Text | Grid


def visible(text: str) -> str:
    """Control characters spelled out, so that a value cannot move the cursor or hide its neighbours."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def cell(value: Any) -> str:
    return visible(value if isinstance(value, str) else spelling.show(value))


def is_figure(value: Any) -> bool:
    return isinstance(value, Figure) or (isinstance(value, int | float) and not isinstance(value, bool))


def count(number: int) -> Figure:
    return Figure(f"{number:,}")


def percent(share: Fraction | float) -> Figure:
    """Never 0% or 100% unless exactly so."""
    if share in (0, 1):
        return Figure(f"{int(share) * 100}%")
    return Figure("<0.1%" if share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{float(share):.1%}")


def number(value: Fraction | float) -> Figure:
    if isinstance(value, Fraction) and 1 < value.denominator < 1000:
        return Figure(f"{float(value):.4g} ({value})")
    shown = f"{float(value):.4g}"
    return Figure(f"{float(value):.12g}" if shown == "1" else shown)


def shortened(
    grid: Grid, most: int, total: int | None = None, complete_in: str = "the CSV and JSON forms have"
) -> list[Block]:
    hidden = (len(grid.rows) if total is None else total) - min(most, len(grid.rows))
    more = [Text(f"… and {hidden:,} more; {complete_in} them all.", "note")] if hidden else []
    return [Grid(grid.headers, grid.rows[:most]), *more]
