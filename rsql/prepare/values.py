"""Column values in their own types: read from text, written to JSON, shown to people."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from rsql.errors import InputError
from rsql.queries.dialects import NUMBERS, TIMES, Kind


def parse(value: Any, kind: Kind, column: str) -> Any:
    """What a user typed, or JSON held, as a value that compares exactly with a column of this kind."""
    try:
        if kind in NUMBERS:
            return _number(value, kind)
        if kind in TIMES:
            return _moment(value, kind)
        if kind == "boolean":
            return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]
    except (ValueError, ArithmeticError, KeyError, TypeError):
        raise InputError(f"{value!r} is not a value that the {kind} column {column!r} can hold") from None
    return str(value)


def comparing(value: Any, kind: Kind) -> Any:
    """A number in the type of the column that it meets, which may not be the type that it was learned in."""
    beyond = isinstance(value, float) and not 1e-38 < abs(value) < 1e38
    return parse(value, kind, "") if kind in NUMBERS and not beyond else value


def is_whole(number: float | Decimal) -> bool:
    return math.isfinite(number) and number == int(number)


def _number(value: Any, kind: Kind) -> int | float | Decimal:
    exact = Decimal(str(value).strip())
    if exact.is_nan() or (kind != "float" and not -40 < exact.adjusted() < 40):
        raise ValueError(value)
    if kind == "float":
        return float(exact)
    return int(exact) if int(exact) == exact else exact


def _moment(value: Any, kind: Kind) -> date:
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.date() if kind == "date" and moment.time() == time() else moment


def to_json(value: Any) -> Any:
    """A JSON scalar from which `parse` gets the same value back."""
    if isinstance(value, Decimal):
        if value == value.to_integral_value():
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))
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
