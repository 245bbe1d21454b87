"""The part of a dialect that spells values.

What missing, equal and less mean is decided here, for the analysis, predict and printed SQL alike.
"""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from rsql.errors import InputError
from rsql.values import floats, times
from rsql.values.kinds import DECIMAL_DIGITS, DECIMALS, FLOATS, MOMENTS, NUMBERS, TIMES, TIMES_OF_DAY, Kind
from rsql.values.times import OutOfRange


class ValueDialect:
    """Names, types, constants and comparable values in standard SQL."""

    name = ""
    text_type = "VARCHAR"
    double_type = "DOUBLE PRECISION"
    timestamp_type = "TIMESTAMP"
    wide_type = "DECIMAL(38, 0)"
    fraction_type = "DECIMAL(38, 10)"  # for exact numbers that may have a fraction

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def comparable(self, column: str, kind: Kind) -> str:
        """`column` in a form that every engine groups and orders alike, with NaN as NULL."""
        if kind in FLOATS:
            return self.without_nan(column)
        if kind == "timestamp":
            return f"CAST({column} AS {self.timestamp_type})"
        if kind == "instant":
            return self._in_utc(column)
        if kind == "zoned time":
            return f"CAST({column} AT TIME ZONE 'UTC' AS TIME)"
        if kind in ("text", "other", "nested"):
            return self._as_exact_text(column, kind)
        return column

    def portable(self, column: str, kind: Kind, marks: Sequence[str] = (), padded: bool = False) -> str:
        """Like `comparable`, in a table that rsql has not seen: a float may be of either width.

        The table may also hold a file's cells unread: `padded` with spaces, or with `marks` for missing.
        """
        types = {"integer": "BIGINT", "decimal": self.fraction_type, "float": self.double_type}
        types |= {"date": "DATE", "timestamp": self.timestamp_type}
        if (marks and kind in types) or ((marks or padded) and kind == "text"):
            text = self._as_exact_text(column, "text")
            text = f"TRIM({text})" if padded else text
            for mark in marks:
                text = f"NULLIF({text}, {self.string(mark)})"
            return text if kind == "text" else self.comparable(f"CAST({text} AS {types[kind]})", kind)
        if kind in FLOATS:
            return self.without_nan(column, self.shortest_decimal(column))
        return self.any_number(column) if kind in DECIMALS else self.comparable(column, kind)

    def without_nan(self, number: str, then: str | None = None) -> str:
        """NULL where a number is NaN; elsewhere `then`, or the number."""
        return f"CASE WHEN {self._is_not_nan(number)} THEN {then or number} END"

    def _is_not_nan(self, number: str) -> str:
        return f"CAST({number} AS {self.double_type}) <> {self.literal(math.nan)}"

    def any_number(self, number: str) -> str:
        """A number of any type, with NaN as NULL."""
        return self.without_nan(number)

    def shortest_decimal(self, number: str) -> str:
        """A float of either width as the DOUBLE that it prints as."""
        return f"CAST(CAST({number} AS {self.text_type}) AS {self.double_type})"

    def constant(self, value: Any, kind: Kind) -> str:
        """A value as SQL that compares exactly with a `comparable` column of this kind.

        A number need not be of that kind: a model learned on floats may meet integers.
        """
        if value is None:
            return "NULL"
        if isinstance(value, OutOfRange):
            return self._out_of_range(value, kind)
        if kind in FLOATS:
            number = float(Decimal(value))
            return self.literal(floats.float32_constant(number) if kind == "float32" else number)
        if kind in NUMBERS and isinstance(value, float) and 1e-38 < abs(value) < 1e38:
            return self.literal(Decimal(repr(value)))  # or the engine would round the column to doubles
        return self.literal(value)

    def alternatives(self, values: Sequence[Any], kind: Kind) -> list[str]:
        """Constants for the branches of one CASE, which an engine would otherwise round to a type of its choosing."""
        if kind not in DECIMALS:
            return [self.constant(value, kind) for value in values]
        texts = [format(Decimal(value), "f") for value in values]
        whole, scale = (max(len(text.lstrip("-0").partition(".")[part]) for text in texts) for part in (0, 2))
        common = self._decimal_type(whole, scale) if all(Decimal(text).is_finite() for text in texts) else None
        return [f"CAST('{text}' AS {common})" if common else self.string(text) for text in texts]

    def _decimal_type(self, whole: int, scale: int) -> str | None:
        """For numbers with so many digits before and after the point, if there is one."""
        return f"DECIMAL({DECIMAL_DIGITS}, {scale})" if whole + scale <= DECIMAL_DIGITS else None

    def literal(self, value: Any) -> str:
        """A value as a constant of its own type."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, float):
            spelled = repr(value) if math.isfinite(value) else str(Decimal(value))
            return f"CAST('{spelled}' AS {self.double_type})"
        if isinstance(value, int | Decimal):
            return self._exact_number(Decimal(value))
        if isinstance(value, datetime):
            return f"CAST('{value.isoformat(' ')}' AS {self.timestamp_type})"
        if isinstance(value, date):
            return f"DATE '{value.isoformat()}'"
        if isinstance(value, time):
            return f"TIME '{value.isoformat()}'"
        if isinstance(value, timedelta):
            return self._interval(Decimal(value // times.MICROSECOND).scaleb(-6).normalize())
        return self.string(value)

    def _exact_number(self, number: Decimal) -> str:
        spelled = format(number, "f")
        # No column here has over 38 digits, so a longer constant loses nothing that matters as a double.
        fits = number.is_finite() and sum(map(str.isdigit, spelled.lstrip("-0"))) <= DECIMAL_DIGITS
        return spelled if fits else self.literal(float(number))

    def _interval(self, seconds: Decimal) -> str:
        return f"INTERVAL '{seconds:f}' SECOND"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        raise InputError(f"{self.name} has no {kind} value {value}")

    def _time_constant(self, text: str, kind: Kind) -> str:
        types = {"date": "DATE", "duration": "INTERVAL", **dict.fromkeys(TIMES_OF_DAY, "TIME")}
        return f"CAST('{text}' AS {types.get(kind, self.timestamp_type)})"

    def exported(self, value: str, kind: Kind) -> str:
        """A comparable value in a form that the driver returns intact, for `imported` to read."""
        if kind == "duration":
            return self._microseconds(value)
        return f"CAST({value} AS {self.text_type})" if kind in TIMES else value

    def imported(self, fetched: Any, kind: Kind) -> Any:
        """The Python value of what `exported` selected."""
        if fetched is None:
            return None
        if kind in FLOATS:
            return (floats.shortest_decimal(fetched) if kind == "float32" else fetched) + 0.0  # -0.0 is 0.0
        if kind in MOMENTS:
            return times.parse_moment(fetched, as_date=kind == "date")
        if kind in TIMES_OF_DAY:
            return times.parse_time(fetched)
        if kind == "duration" and math.isinf(fetched):
            return times.INFINITY if fetched > 0 else times.MINUS_INFINITY
        return int(fetched) * times.MICROSECOND if kind == "duration" else fetched

    def _microseconds(self, duration: str) -> str:
        raise NotImplementedError  # only engines that rsql runs on return values

    def duration(self, microseconds: str) -> str:
        """The duration of a BIGINT count of microseconds."""
        return f"({microseconds} * {self.literal(times.MICROSECOND)})"

    def has_months(self, duration: str) -> str:
        return f"(EXTRACT(YEAR FROM {duration}) <> 0 OR EXTRACT(MONTH FROM {duration}) <> 0)"

    def as_double(self, value: str, kind: Kind) -> str:
        """A finite, comparable value of an ordered kind as a DOUBLE that grows with it."""
        if kind in MOMENTS:
            return self.seconds(value)
        if kind in TIMES_OF_DAY:
            return f"CAST({self._seconds_of_day(value)} AS {self.double_type})"
        return f"CAST({self._microseconds(value) if kind == 'duration' else value} AS {self.double_type})"

    def seconds(self, moment: str) -> str:
        """A date or timestamp as a DOUBLE that grows with it."""
        return f"CAST(EXTRACT(EPOCH FROM CAST({moment} AS TIMESTAMP)) AS {self.double_type})"

    def _seconds_of_day(self, value: str) -> str:
        return f"EXTRACT(EPOCH FROM {value})"

    def window_key(self, value: str, kind: Kind) -> str:
        """A comparable value in a form that PARTITION BY takes."""
        return value

    def _in_utc(self, column: str) -> str:
        return f"({column} AT TIME ZONE 'UTC')"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f"CAST({column} AS {self.text_type})"
