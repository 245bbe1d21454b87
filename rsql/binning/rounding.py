"""The roundest value in a gap, which is where a person would have put the threshold."""

import math
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import count
from typing import Any

from rsql.prepare.bins import between
from rsql.values import times
from rsql.values.kinds import DECIMAL_DIGITS, FLOATS, MOMENTS, NUMBERS, Kind
from rsql.values.spelling import is_finite, parse

_SECOND = 10**6
# In microseconds, roundest first.
_CLOCK_STEPS = (
    *(hours * 3600 * _SECOND for hours in (24, 12, 6, 1)),
    *(minutes * 60 * _SECOND for minutes in (30, 15, 5, 1)),
    *(seconds * _SECOND for seconds in (30, 15, 5, 1)),
    *(10**power for power in range(5, -1, -1)),
)
_MONTH_STEPS = (120, 12, 3, 1)  # decades, years, quarters and months


def roundest(low: Any, high: Any, kind: Kind, preferred: Any = None) -> Any:
    """The roundest value above `low` and at most `high`.

    Of equally round ones it is the `preferred`, or else the nearest to the middle.
    """
    if not (is_finite(low) and is_finite(high)):
        return between(low, high, kind) if preferred is None else preferred
    preferred = preferred if is_finite(preferred) else None
    if kind in NUMBERS:
        return _roundest_number(low, high, kind, preferred)
    if kind in MOMENTS and (first := _first_of_a_month(low, high, preferred)):
        return first if kind == "date" else datetime.combine(first, time())
    start, end = Fraction(times.microseconds_of(low)), Fraction(times.microseconds_of(high))
    found = int(
        _roundest_multiple(start, end, _CLOCK_STEPS, None if preferred is None else times.microseconds_of(preferred))
    )
    if kind in MOMENTS:
        return times.moment_at(found, as_date=kind == "date")
    return found * times.MICROSECOND if isinstance(high, timedelta) else times.time_at(found)


def _as_printed(number: Any) -> Fraction:
    return Fraction(Decimal(str(number)))


def _roundest_number(low: Any, high: Any, kind: Kind, preferred: Any) -> Any:
    start, end = _as_printed(low), _as_printed(high)
    steps = _decimal_steps(max(abs(start), abs(end)))
    found = _roundest_multiple(start, end, steps, None if preferred is None else _as_printed(preferred))
    places = next(places for places in count() if 10**places % found.denominator == 0)
    digits = str(found.numerator * 10**places // found.denominator)
    if kind not in FLOATS and len(digits.lstrip("-")) > DECIMAL_DIGITS:
        return high
    cut = parse(f"{digits}e-{places}", kind, "")
    return cut if low < cut <= high else high


def _decimal_steps(largest: Fraction) -> Iterator[Fraction]:
    """… 100, 50, 10, 5, 1, 0.5 …, from the first power of ten above `largest`."""
    step = Fraction(10) ** (len(str(math.ceil(largest))))
    while True:
        yield step
        yield step / 2
        step /= 10


def _roundest_multiple(
    start: Fraction, end: Fraction, steps: Iterable[Fraction | int], preferred: Fraction | int | None
) -> Fraction:
    for step in steps:
        if preferred is not None and preferred % step == 0:
            return Fraction(preferred)
        first, last = start // step + 1, end // step
        if first <= last:
            return Fraction((first + last + 1) // 2 * step)
    return end


def _first_of_a_month(low: date, high: date, preferred: date | None) -> date | None:
    def months(moment: date) -> int:
        return 12 * moment.year + moment.month - 1

    if months(low) == months(high):
        return None
    is_first = preferred and times.microseconds_of(preferred) == times.microseconds_of(
        date(preferred.year, preferred.month, 1)
    )
    found = _roundest_multiple(
        Fraction(months(low)),
        Fraction(months(high)),
        _MONTH_STEPS,
        months(preferred) if preferred and is_first else None,
    )
    return date(int(found) // 12, int(found) % 12 + 1, 1)
