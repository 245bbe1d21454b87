"""Intervals [low, high) on one column."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal, localcontext
from itertools import pairwise
from typing import Any

from rsql.errors import require
from rsql.queries.dialect import Dialect
from rsql.queries.text import pick
from rsql.values import spelling, times
from rsql.values.arrow import NANOSECONDS
from rsql.values.kinds import DECIMAL_DIGITS, FLOATS, ORDERED, TIMES, Kind

MAX_BINS = 2000  # each is a branch of a CASE in every query that reads the column


@dataclass(frozen=True)
class Bins:
    """Bins are numbered from 1; a value equal to a cut goes up."""

    cuts: tuple[Any, ...]
    kind: Kind
    method: str
    names: tuple[str, ...] | None = None
    gridded: bool = False  # the candidate cuts came from a grid, not from every distinct value

    @classmethod
    def given(cls, column: str, kind: Kind, cuts: Sequence[Any], names: Sequence[str] | None) -> "Bins":
        require(kind in ORDERED, f"cannot cut {column!r}: it holds {kind} values, not numbers, dates or times")
        require(len(cuts) < MAX_BINS, f"{column!r} has more than {MAX_BINS:,} bins")
        parsed = sorted({_cut(spelling.parse(cut, kind, column), column, kind) for cut in cuts})
        require(len(parsed) == len(cuts), f"the cuts of {column!r} repeat a value")
        require(not {math.inf, -math.inf} & set(parsed), f"the cuts of {column!r} must be finite")
        if names is not None:
            names, wanted = tuple(map(str, names)), len(parsed) + 1
            require(len(set(names)) == len(names) == wanted, f"{column!r} needs {wanted} different labels")
        return cls(tuple(parsed), kind, "given", names)

    @property
    def labels(self) -> tuple[str, ...]:
        shown = [spelling.show(cut) for cut in self.cuts]
        if self.names or not shown:
            return self.names or ("any",)
        return (f"< {shown[0]}", *(f"[{low}, {high})" for low, high in pairwise(shown)), f">= {shown[-1]}")

    def sql(self, value: str, kind: Kind, dialect: Dialect, labelled: bool = False) -> str:
        """The bin's number or label for a comparable value; NULL if that is missing."""
        bounds = [threshold(cut, kind, dialect) for cut in self.cuts]
        if not labelled:
            found = pick(value, bounds, [str(number) for number in range(1, len(bounds) + 2)])
            return f"CASE WHEN {value} IS NOT NULL THEN {found} END"
        *inner, last = map(dialect.string, self.labels)
        cases = [f"WHEN {value} < {bound} THEN {label} " for bound, label in zip(bounds, inner, strict=True)]
        return f"CASE {''.join(cases)}WHEN {value} IS NOT NULL THEN {last} END"


def _cut(value: Any, column: str, kind: Kind) -> Any:
    """A date column is cut at whole days."""
    if kind != "date" or not isinstance(value, datetime):
        return value
    require(value.date() < date.max, f"{value} is not a value that the date column {column!r} can hold")
    return value.date() + timedelta(1)


def threshold(cut: Any, kind: Kind, dialect: Dialect) -> str:
    """A cut as a constant in the column's own type, so that no cast moves a value across it."""
    return dialect.constant(math.ceil(cut) if kind == "integer" and spelling.is_finite(cut) else cut, kind)


def in_units(cuts: Sequence[Any], unit: str | None) -> list[Any]:
    """Cuts on durations that are stored as counts of a `unit`, where a bare number is such a count."""

    def duration(cut: Any) -> Any:
        if unit is None or not re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d{1,2})?", str(cut).strip()):
            return cut
        return f"{Decimal(str(cut)) * NANOSECONDS[unit] / 1000:f}us"

    return list(map(duration, cuts))


def between(low: Any, high: Any, kind: Kind, step: int = 1, steps: int = 2) -> Any:
    """The cut step/steps of the way from low to high, in their type: above low and at most high."""
    if not spelling.is_finite(high):
        return _beside_infinity(low, high, kind)
    if not spelling.is_finite(low):
        return high
    if kind == "date":
        return low + timedelta(-(-(high - low).days * step // steps))
    if kind in TIMES:
        back = (times.microseconds_of(high) - times.microseconds_of(low)) * (steps - step) // steps
        if isinstance(high, time):
            return times.time_at(times.microseconds_of(high) - back)
        return high - back * times.MICROSECOND
    # Decimal arithmetic, so that midway between 5.5 and 5.6 is 5.55 and not 5.549999999999999.
    start, end = Decimal(str(low)), Decimal(str(high))
    with localcontext(prec=80 + sum(len(number.as_tuple().digits) for number in (start, end))):
        exact = start + (end - start) * step / steps
        if steps > 2:
            exact = round(exact, 6 - (end - start).adjusted())
    if kind not in FLOATS and len(exact.as_tuple().digits) > DECIMAL_DIGITS:
        return high
    cut = spelling.parse(exact, kind, "")
    return cut if low < cut <= high else high


def _beside_infinity(low: Any, high: Any, kind: Kind) -> Any:
    """A cut below a `high` that has no midpoint. Among numbers it must be finite."""
    if kind in TIMES:
        return high
    if not spelling.is_finite(low):
        return spelling.parse(0, kind, "")
    return math.nextafter(low, high) if kind in FLOATS else math.floor(low) + 1
