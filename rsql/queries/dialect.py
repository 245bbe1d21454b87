"""The few places where engines spell the same thing differently."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from rsql.errors import InputError
from rsql.queries.text import chained
from rsql.values import floats, times
from rsql.values.kinds import DECIMAL_DIGITS, DECIMALS, FLOATS, MOMENTS, NUMBERS, TIMES, TIMES_OF_DAY, Kind
from rsql.values.times import OutOfRange


class Dialect:
    """Standard SQL. Each engine overrides what it spells differently."""

    name = ""
    text_type = "VARCHAR"
    double_type = "DOUBLE PRECISION"
    timestamp_type = "TIMESTAMP"
    wide_type = "DECIMAL(38, 0)"
    fraction_type = "DECIMAL(38, 10)"  # for exact numbers that may have a fraction
    is_embedded = False
    longest_statement = math.inf  # in characters
    evaluated_once = ""  # ends a subquery whose expressions must not be copied into every place that uses them

    def __eq__(self, other: object) -> bool:
        """A dialect has no state, so any two of one class are the same."""
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    # Values. What missing, equal and less mean is decided here, for the analysis, predict and printed SQL alike.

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

    def has_months(self, duration: str) -> str:
        return f"(EXTRACT(YEAR FROM {duration}) <> 0 OR EXTRACT(MONTH FROM {duration}) <> 0)"

    def as_double(self, value: str, kind: Kind) -> str:
        """A finite, comparable value of an ordered kind as a DOUBLE that grows with it."""
        if kind in MOMENTS:
            return self.seconds(value)
        if kind in TIMES_OF_DAY:
            return f"CAST({self._seconds_of_day(value)} AS {self.double_type})"
        return f"CAST({self._microseconds(value) if kind == 'duration' else value} AS {self.double_type})"

    def _seconds_of_day(self, value: str) -> str:
        return f"EXTRACT(EPOCH FROM {value})"

    def window_key(self, value: str, kind: Kind) -> str:
        """A comparable value in a form that PARTITION BY takes."""
        return value

    def _in_utc(self, column: str) -> str:
        return f"({column} AT TIME ZONE 'UTC')"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f"CAST({column} AS {self.text_type})"

    # Statements.

    def with_columns(
        self, relation: str, where: str, inputs: Mapping[str, str], outputs: Mapping[str, str]
    ) -> tuple[str, str]:
        """Adds `outputs` to each row of a relation. They are computed from `inputs`, each of which is evaluated once.

        Returns what to select for the relation's own columns alone, and the FROM and WHERE clauses.
        """
        return "t.*", f"FROM {relation} AS t\n{self._lateral(inputs, outputs)}{where}"

    def _lateral(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> str:
        origin = f"\nFROM (SELECT{one_per_line(inputs)}{self.evaluated_once}) AS rsql_inputs" if inputs else ""
        return f"CROSS JOIN LATERAL (SELECT{one_per_line(outputs)}{origin}{self.evaluated_once}) AS rsql_outputs"

    def same(self, left: Sequence[str], right: Sequence[str]) -> str:
        """Equality of each pair, under which NULL matches NULL, in a form that the engine can join on quickly."""
        return chained("AND", [f"({a}) IS NOT DISTINCT FROM {b}" for a, b in zip(left, right, strict=True)])

    def position(self, value: str, options: Sequence[Any], kind: Kind = "other") -> str:
        """The 1-based place of a comparable `value` among `options`; 0 for NULL and anything else."""
        cases = " ".join(f"WHEN {self.constant(option, kind)} THEN {at}" for at, option in enumerate(options, 1))
        return f"CASE {value} {cases} ELSE 0 END" if options else "0"

    def first_of(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The outcome of the first (condition, outcome) that holds, however many there are."""
        cases = "".join(f"\n    WHEN {condition} THEN {outcome}" for condition, outcome in branches)
        return f"CASE{cases}\n    ELSE {otherwise} END" if branches else otherwise

    def constants(self, alias: str, columns: Mapping[str, Sequence[int]]) -> str:
        """A relation of BIGINT columns, for a FROM clause."""
        rows = ", ".join(f"({', '.join(map(str, row))})" for row in zip(*columns.values(), strict=True))
        typed = ", ".join(f"CAST({name} AS BIGINT) AS {name}" for name in columns)
        return f"(SELECT {typed} FROM (VALUES {rows}) AS v({', '.join(columns)})) AS {alias}"

    # Operators on the bits of a BIGINT. Each result is bracketed, so it can be used anywhere.

    def bit_and(self, *terms: str | int) -> str:
        return chained("&", list(map(str, terms)))

    def bit_or(self, *terms: str | int) -> str:
        return chained("|", list(map(str, terms)))

    def shift_left(self, word: str, places: str | int) -> str:
        return f"({word} << {places})"

    def shift_right(self, word: str, places: str | int) -> str:
        return f"({word} >> {places})"

    def xor(self, left: str, right: str) -> str:
        return f"({left} ^ {right})"

    def bit_count(self, word: str) -> str:
        return f"bit_count({word})"

    # Other functions.

    def seconds(self, moment: str) -> str:
        """A date or timestamp as a DOUBLE that grows with it."""
        return f"CAST(EXTRACT(EPOCH FROM CAST({moment} AS TIMESTAMP)) AS {self.double_type})"

    def digest(self, values: Sequence[str]) -> str:
        """A well-mixed sort key of some values. It may order rows; it never decides equality.

        MD5, since an engine's own hash may change between its versions.
        """
        parts = ", ".join(f"COALESCE(CAST({value} AS {self.text_type}), '')" for value in values)
        return f"md5(concat_ws('|', {parts}))"


def one_per_line(columns: Mapping[str, str]) -> str:
    return ",".join(f"\n  {sql} AS {name}" for name, sql in columns.items())


class ExcludingDialect(Dialect):
    """Engines with SELECT * EXCLUDE, which spares a lateral join."""

    def with_columns(
        self, relation: str, where: str, inputs: Mapping[str, str], outputs: Mapping[str, str]
    ) -> tuple[str, str]:
        origin = f"FROM {relation} AS t{where}"
        for columns in filter(None, (inputs, outputs)):
            origin = f"FROM (SELECT *,{one_per_line(columns)}\n{origin}) AS t"
        return f"* EXCLUDE ({', '.join([*inputs, *outputs])})", origin


class BackslashDialect(Dialect):
    """Engines in whose strings a backslash starts an escape."""

    text_type = "STRING"

    def string(self, text: str) -> str:
        escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "$": "\\u0024", "\0": "\\u0000"}
        return "'" + text.translate(str.maketrans(escapes)) + "'"
