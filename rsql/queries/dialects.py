"""The few places where engines spell the same thing differently."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from rsql.errors import InputError, choose
from rsql.queries.text import chained
from rsql.values import floats, times
from rsql.values.kinds import DECIMAL_DIGITS, DECIMALS, FLOATS, MOMENTS, TIMES_OF_DAY
from rsql.values.kinds import NUMBERS as NUMBERS
from rsql.values.kinds import ORDERED as ORDERED
from rsql.values.kinds import TIMES as TIMES
from rsql.values.kinds import Kind as Kind
from rsql.values.times import OutOfRange

# DuckDB compares a long decimal as a whole number of units of this many decimal places, the most that Arrow has.
_LONG_SCALE = 76
# PostgreSQL adds a join's keys to its rows, which hold 1,664 columns; a table may have 1,600. More keys go as one.
_MOST_JOIN_KEYS = 50


class Dialect:
    """Standard SQL. Each engine overrides what it spells differently."""

    name = ""
    text_type = "VARCHAR"
    double_type = "DOUBLE PRECISION"
    timestamp_type = "TIMESTAMP"
    wide_type = "DECIMAL(38, 0)"
    fraction_type = "DECIMAL(38, 10)"  # for exact numbers that may have a fraction
    longest_statement = math.inf  # in characters
    evaluated_once = ""  # ends a subquery whose expressions must not be copied into every place that uses them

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
        origin = f"\nFROM (SELECT{_listed(inputs)}{self.evaluated_once}) AS rsql_inputs" if inputs else ""
        return f"CROSS JOIN LATERAL (SELECT{_listed(outputs)}{origin}{self.evaluated_once}) AS rsql_outputs"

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

    def xor(self, left: str, right: str) -> str:
        return f"({left} ^ {right})"

    def bit_count(self, word: str) -> str:
        return f"bit_count({word})"

    def seconds(self, moment: str) -> str:
        """A date or timestamp as a DOUBLE that grows with it."""
        return f"CAST(EXTRACT(EPOCH FROM CAST({moment} AS TIMESTAMP)) AS {self.double_type})"

    def digest(self, values: Sequence[str]) -> str:
        """A well-mixed sort key of some values. It may order rows; it never decides equality.

        MD5, since an engine's own hash may change between its versions.
        """
        parts = ", ".join(f"COALESCE(CAST({value} AS {self.text_type}), '')" for value in values)
        return f"md5(concat_ws('|', {parts}))"


def _listed(columns: Mapping[str, str]) -> str:
    return ",".join(f"\n  {sql} AS {name}" for name, sql in columns.items())


class _ExcludingDialect(Dialect):
    """Engines with SELECT * EXCLUDE, which spares a lateral join."""

    def with_columns(
        self, relation: str, where: str, inputs: Mapping[str, str], outputs: Mapping[str, str]
    ) -> tuple[str, str]:
        origin = f"FROM {relation} AS t{where}"
        for columns in filter(None, (inputs, outputs)):
            origin = f"FROM (SELECT *,{_listed(columns)}\n{origin}) AS t"
        return f"* EXCLUDE ({', '.join([*inputs, *outputs])})", origin


class DuckDB(_ExcludingDialect):
    name = "duckdb"
    double_type = "DOUBLE"

    def string(self, text: str) -> str:
        if "\0" in text:
            return "(" + " || chr(0) || ".join(map(super().string, text.split("\0"))) + ")"
        return super().string(text)

    def comparable(self, column: str, kind: Kind) -> str:
        if kind == "long decimal":
            whole, fraction = (f"split_part({column}, '.', {part})" for part in (1, 2))
            return f"CAST({whole} || rpad({fraction}, {_LONG_SCALE}, '0') AS BIGNUM)"
        return f"CAST({column} AS TIME)" if kind == "time" else super().comparable(column, kind)

    def _is_not_nan(self, number: str) -> str:
        # Not isnan or a comparison: DuckDB answers those from a Parquet file's statistics, which leave NaN out.
        return f"isfinite({number}) OR isinf({number})"

    def constant(self, value: Any, kind: Kind) -> str:
        if kind != "long decimal" or value is None:
            return super().constant(value, kind)
        exact = Decimal(str(value))
        units = math.ceil(Fraction(exact) * 10**_LONG_SCALE) if exact.is_finite() else None
        # Infinity lies beyond the 76 digits that a value may have before the point.
        return f"CAST('{int(math.copysign(1, exact)) * 1000**_LONG_SCALE if units is None else units}' AS BIGNUM)"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        if kind == "duration":
            return super()._out_of_range(value, kind)
        return self._time_constant(value.text.removeprefix("+"), kind)

    def exported(self, value: str, kind: Kind) -> str:
        return f"CAST({value} AS VARCHAR)" if kind == "long decimal" else super().exported(value, kind)

    def imported(self, fetched: Any, kind: Kind) -> Any:
        if kind == "long decimal" and fetched is not None:
            return Decimal(f"{fetched}e-{_LONG_SCALE}").normalize(Context(prec=2 * _LONG_SCALE))
        return super().imported(fetched, kind)

    def _interval(self, seconds: Decimal) -> str:
        return f"INTERVAL '{seconds:f} seconds'"  # with the unit outside the quotes, it drops the fraction

    def _microseconds(self, duration: str) -> str:
        return f"epoch_us({duration})"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS VARCHAR) COLLATE "binary")'

    def position(self, value: str, options: Sequence[Any], kind: Kind = "other") -> str:
        if len(options) < 3:
            return super().position(value, options, kind)
        return f"COALESCE(list_position([{', '.join(self.constant(o, kind) for o in options)}], {value}), 0)"

    def constants(self, alias: str, columns: Mapping[str, Sequence[int]]) -> str:
        # A list cast from text is parsed twenty times faster than VALUES.
        lists = ", ".join(f"unnest('{list(values)}'::BIGINT[]) AS {name}" for name, values in columns.items())
        return f"(SELECT {lists}) AS {alias}"

    def xor(self, left: str, right: str) -> str:
        return f"xor({left}, {right})"


class Postgres(Dialect):
    name = "postgres"
    text_type = "TEXT"
    fraction_type = "NUMERIC"
    evaluated_once = " OFFSET 0"

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def comparable(self, column: str, kind: Kind) -> str:
        return self.any_number(column) if kind in DECIMALS else super().comparable(column, kind)

    def without_nan(self, number: str, then: str | None = None) -> str:
        return f"NULLIF({then or number}, 'NaN')"

    def any_number(self, number: str) -> str:
        # The cast also turns money into a number.
        return self.without_nan(f"CAST({number} AS NUMERIC)")

    def _decimal_type(self, whole: int, scale: int) -> str | None:
        return super()._decimal_type(whole, scale) or "NUMERIC"

    def _exact_number(self, number: Decimal) -> str:
        return format(number, "f") if number.is_finite() else f"CAST('{number}' AS NUMERIC)"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        is_bc = value.year < 1 and not value.is_infinite
        text = f"{1 - value.year:04}{value.after_year} BC" if is_bc else value.text.removeprefix("+")
        return self._time_constant(text, kind)

    def _microseconds(self, duration: str) -> str:
        # PostgreSQL compares intervals with years of 360 days, but its EPOCH counts 365.25: 453,600 seconds more.
        surplus = f"CASE WHEN isfinite({duration}) THEN EXTRACT(YEAR FROM {duration}) * 453600 ELSE 0 END"
        return f"((EXTRACT(EPOCH FROM {duration}) - {surplus}) * 1000000)"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS TEXT) COLLATE "C")'

    def same(self, left: Sequence[str], right: Sequence[str]) -> str:
        # IS NOT DISTINCT FROM forces a nested loop; arrays compare NULLs as equal and can be hashed.
        if len(left) > _MOST_JOIN_KEYS:
            left, right = ([f"ROW({', '.join(side)})"] for side in (left, right))
        return chained("AND", [f"ARRAY[{a}] = ARRAY[{b}]" for a, b in zip(left, right, strict=True)])

    def xor(self, left: str, right: str) -> str:
        return f"({left} # {right})"

    def bit_count(self, word: str) -> str:
        return f"bit_count(CAST({word} AS BIT(64)))"

    def digest(self, values: Sequence[str]) -> str:
        return f"md5(CAST(ROW({', '.join(values)}) AS TEXT))"


class _BackslashDialect(Dialect):
    """Engines in whose strings a backslash starts an escape."""

    text_type = "STRING"

    def string(self, text: str) -> str:
        escapes = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "$": "\\u0024", "\0": "\\u0000"}
        return "'" + text.translate(str.maketrans(escapes)) + "'"


class Spark(_BackslashDialect):
    name = "spark"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP_NTZ"

    def identifier(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def first_of(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        case = super().first_of(branches, otherwise)
        # Spark compiles a CASE into one Java method, and a long one exhausts the driver's memory.
        # Inside zip_with it is interpreted instead.
        return f"zip_with(array(0), array(0), (rsql_x, rsql_y) -> {case})[0]" if len(branches) > 100 else case

    def comparable(self, column: str, kind: Kind) -> str:
        if kind == "duration":  # an interval may count in days alone, or hours alone
            return f"CAST({column} AS INTERVAL DAY TO SECOND)"
        return super().comparable(column, kind)

    def _is_not_nan(self, number: str) -> str:
        return f"NOT isnan({number})"

    def shortest_decimal(self, number: str) -> str:
        # Before Java 19 a float can print with a digit too many, so this tries 6 to 9 digits itself.
        spelled = f"format_string(concat('%.', rsql_digits, 'e'), CAST({number} AS DOUBLE))"
        spellings = f"transform(sequence(5, 8), rsql_digits -> {spelled})"
        shortest = f"filter({spellings}, rsql_text -> CAST(rsql_text AS FLOAT) = {number})[0]"
        return f"IF(typeof({number}) = 'float' AND {number} IS NOT NULL, CAST({shortest} AS DOUBLE), {number})"

    def _out_of_range(self, value: OutOfRange, kind: Kind) -> str:
        if kind not in MOMENTS:
            return super()._out_of_range(value, kind)
        # Spark has no infinity. These years lie at the ends of what its timestamps hold.
        return self._time_constant(
            f"{290_000 if value.year > 0 else -290_000}-01-01" if value.is_infinite else value.text, kind
        )

    def _microseconds(self, duration: str) -> str:
        return f"(CAST({duration} AS DECIMAL(20, 6)) * 1000000)"

    def has_months(self, duration: str) -> str:
        return "FALSE"  # those are another type

    def _seconds_of_day(self, value: str) -> str:
        return f"CAST({value} AS DECIMAL(20, 6))"

    def _lateral(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> str:
        named = (("rsql_inputs", inputs), ("rsql_outputs", outputs))
        return "\n".join(f"LATERAL VIEW inline(array(struct({_listed(c)}))) {alias}" for alias, c in named if c)

    def _in_utc(self, column: str) -> str:
        # Not timestampadd, whose count wraps at 32 bits in Spark 3.5.
        return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + unix_micros({column}) * INTERVAL '0.000001' SECOND)"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        # A cast to STRING drops any collation. to_json keeps ["a, b"] apart from ["a", "b"], which a cast does not.
        if kind == "nested":
            return f"CASE WHEN {column} IS NOT NULL THEN to_json(array({column})) END"
        return f"CAST({column} AS STRING)"

    def seconds(self, moment: str) -> str:
        # Not timestampdiff, which passes through the session's time zone and shifts in a daylight-saving gap.
        since = f"CAST({moment} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return f"CAST(CAST({since} AS DECIMAL(20, 6)) AS DOUBLE)"

    def digest(self, values: Sequence[str]) -> str:
        return f"md5(to_json(struct({', '.join(values)})))"


class Snowflake(_BackslashDialect, _ExcludingDialect):
    name = "snowflake"
    timestamp_type = "TIMESTAMP_NTZ"

    def identifier(self, name: str) -> str:
        # A name that needs no quotes is stored in upper case. It is still quoted, in case it is a keyword.
        return super().identifier(name.upper() if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name) else name)

    def shortest_decimal(self, number: str) -> str:
        return number  # it has doubles alone, and rounds them when it prints

    def _in_utc(self, column: str) -> str:
        return f"CAST(CONVERT_TIMEZONE('UTC', {column}) AS TIMESTAMP_NTZ)"


class BigQuery(_BackslashDialect):
    name = "bigquery"
    double_type = "FLOAT64"
    timestamp_type = "DATETIME"
    wide_type = fraction_type = "BIGNUMERIC"
    longest_statement = 1_024_000

    def identifier(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def _decimal_type(self, whole: int, scale: int) -> str | None:
        return self.wide_type if max(whole, scale) <= DECIMAL_DIGITS else None

    def _exact_number(self, number: Decimal) -> str:
        spelled = super()._exact_number(number)
        is_int64 = number == number.to_integral_value() and abs(number) < 2**63 and "." not in spelled
        return spelled if is_int64 or spelled.startswith("CAST") else f"BIGNUMERIC '{spelled}'"

    def _is_not_nan(self, number: str) -> str:
        return f"NOT IS_NAN({number})"

    def shortest_decimal(self, number: str) -> str:
        return number  # it has doubles alone

    def window_key(self, value: str, kind: Kind) -> str:
        # It cannot partition by a float. 17 digits keep all doubles apart, and adding zero turns -0.0 into 0.0.
        return f"FORMAT('%.17g', {value} + 0.0)" if kind in FLOATS else value

    def _lateral(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> str:
        named = (("rsql_inputs", inputs), ("rsql_outputs", outputs))
        return "\n".join(f"CROSS JOIN UNNEST([STRUCT({_listed(c)})]) AS {alias}" for alias, c in named if c)

    def _in_utc(self, column: str) -> str:
        return f"DATETIME({column}, 'UTC')"


class Trino(Dialect):
    name = "trino"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP(6)"

    def _is_not_nan(self, number: str) -> str:
        return f"NOT is_nan({number})"

    def _in_utc(self, column: str) -> str:
        return f"CAST({column} AT TIME ZONE 'UTC' AS TIMESTAMP(6))"


DIALECTS = {dialect.name: dialect for dialect in (DuckDB(), Postgres(), Spark(), Snowflake(), BigQuery(), Trino())}


def dialect_named(name: str) -> Dialect:
    return DIALECTS[choose("dialect", "postgres" if name == "postgresql" else name, DIALECTS)]
