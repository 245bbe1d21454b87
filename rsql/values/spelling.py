"""Column values in their own types: read from text, written to JSON, shown to people."""

import math
from datetime import timedelta
from decimal import Decimal
from typing import Any

from rsql.errors import InputError
from rsql.values import times
from rsql.values.kinds import FLOATS, MOMENTS, NUMBERS, TIMES_OF_DAY, Kind
from rsql.values.times import OutOfRange

# PostgreSQL's numeric, the widest type of any engine, has this many digits before the point.
_MOST_DIGITS = 131_072
_INTEGER_DIGITS = 4000  # Python refuses to print an int of over 4,300


def parse(value: Any, kind: Kind, column: str) -> Any:
    """What a user typed, or JSON held, as a value that compares exactly with a column of this kind."""
    try:
        if kind in NUMBERS:
            return _number(value, kind)
        if kind in MOMENTS:
            return times.parse_moment(str(value).strip(), as_date=kind == "date")
        if kind in TIMES_OF_DAY:
            return times.parse_time(str(value).strip())
        if kind == "duration":
            if isinstance(value, timedelta):
                return value // times.MICROSECOND * times.MICROSECOND  # pandas has a finer subclass
            return times.parse_duration(str(value).strip())
        if kind == "boolean":
            return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]
    except (ValueError, ArithmeticError, KeyError, TypeError):
        hint = "; give a unit, as in 90s or 1h 30min" if kind == "duration" else ""
        raise InputError(f"{value!r} is not a value that the {kind} column {column!r} can hold{hint}") from None
    return str(value)


def is_finite(value: Any) -> bool:
    """Whether arithmetic works on a value of an ordered kind."""
    if isinstance(value, float | Decimal):
        return Decimal(value).is_finite()
    return not isinstance(value, OutOfRange)


def is_whole(number: float | Decimal) -> bool:
    return is_finite(number) and number == int(number)


def _number(value: Any, kind: Kind) -> int | float | Decimal:
    exact = Decimal(str(value).strip())
    if exact.is_nan() or abs(exact.adjusted()) > _MOST_DIGITS:
        raise ValueError(value)
    if kind in FLOATS:
        return float(exact)
    return int(exact) if is_whole(exact) and exact.adjusted() < _INTEGER_DIGITS else exact


def to_json(value: Any) -> Any:
    """A JSON scalar from which `parse` gets the same value back."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            return str(value)
        if value == value.to_integral_value() and value.adjusted() < _INTEGER_DIGITS:
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))
    if isinstance(value, timedelta):
        return times.show_duration(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def show(value: Any) -> str:
    """Different values never look alike."""
    if value is None:
        return "(missing)"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(show, value)) + ")"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return repr(value) if value != value.strip() or value in ("", "(missing)") else value
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(to_json(value))


def order(value: Any) -> tuple[bool, Any]:
    """A sort key that puts missing last."""
    return (value is None, tuple(map(order, value)) if isinstance(value, tuple) else value)
