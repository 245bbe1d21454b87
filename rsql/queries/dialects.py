"""The few places where engines spell the same thing differently."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from rsql.errors import choose

# "instant" is a timestamp with a time zone. "other" (UUID, time, interval) is compared as text.
# "nested" covers lists, structs, maps and binary values.
Kind = Literal["integer", "float", "decimal", "date", "timestamp", "instant", "boolean", "text", "other", "nested"]
NUMBERS = ("integer", "float", "decimal")
TIMES = ("date", "timestamp", "instant")
ORDERED = NUMBERS + TIMES


class Dialect:
    """Standard SQL. Each engine overrides what it spells differently."""

    name = ""
    text_type = "VARCHAR"
    double_type = "DOUBLE PRECISION"
    timestamp_type = "TIMESTAMP"
    wide_type = "DECIMAL(38, 0)"
    once = ""  # ends a subquery whose expressions must not be copied into every place that uses them

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def literal(self, value: Any) -> str:
        """A constant that compares exactly with a `comparable` column."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            spelled = repr(value) if math.isfinite(value) else str(Decimal(value))
            return f"CAST('{spelled}' AS {self.double_type})"
        if isinstance(value, Decimal):
            return format(value, "f")
        if isinstance(value, datetime):
            return f"CAST('{value.isoformat(' ')}' AS {self.timestamp_type})"
        if isinstance(value, date):
            return f"DATE '{value.isoformat()}'"
        return self.string(value)

    def comparable(self, column: str, kind: Kind) -> str:
        """`column` in a form that every engine groups and orders alike, with NaN as NULL."""
        if kind == "float":
            return self._nan_as_null(f"CAST({column} AS {self.double_type})")
        if kind == "timestamp":
            return f"CAST({column} AS {self.timestamp_type})"
        if kind == "instant":
            return self._in_utc(column)
        if kind in ("text", "other", "nested"):
            return self._as_exact_text(column, kind)
        return column

    def _nan_as_null(self, double: str) -> str:
        return f"NULLIF({double}, CAST('NaN' AS {self.double_type}))"

    def _in_utc(self, column: str) -> str:
        return f"({column} AT TIME ZONE 'UTC')"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f"CAST({column} AS {self.text_type})"

    def same(self, left: str, right: str) -> str:
        """Equality under which NULL matches NULL, in a form that the engine can hash-join on."""
        return f"{left} IS NOT DISTINCT FROM {right}"

    def position(self, value: str, options: Sequence[Any]) -> str:
        """The 1-based place of `value` among `options`; 0 for NULL and anything else."""
        cases = " ".join(f"WHEN {self.literal(option)} THEN {at}" for at, option in enumerate(options, 1))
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
        """A well-mixed sort key of some values. It may order rows; it never decides equality."""
        parts = ", ".join(f"COALESCE(CAST({value} AS {self.text_type}), '')" for value in values)
        return f"md5(concat_ws('|', {parts}))"


class DuckDB(Dialect):
    name = "duckdb"
    double_type = "DOUBLE"

    def string(self, text: str) -> str:
        if "\0" in text:
            return "(" + " || chr(0) || ".join(map(super().string, text.split("\0"))) + ")"
        return super().string(text)

    def _nan_as_null(self, double: str) -> str:
        # isnan, because a Parquet file's statistics can make NaN pass an ordinary comparison.
        return f"CASE WHEN isnan({double}) THEN NULL ELSE {double} END"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS VARCHAR) COLLATE "binary")'

    def position(self, value: str, options: Sequence[Any]) -> str:
        if len(options) < 3:
            return super().position(value, options)
        return f"COALESCE(list_position([{', '.join(map(self.literal, options))}], {value}), 0)"

    def constants(self, alias: str, columns: Mapping[str, Sequence[int]]) -> str:
        # A list cast from text is parsed twenty times faster than VALUES.
        lists = ", ".join(f"unnest('{list(values)}'::BIGINT[]) AS {name}" for name, values in columns.items())
        return f"(SELECT {lists}) AS {alias}"

    def xor(self, left: str, right: str) -> str:
        return f"xor({left}, {right})"

    def digest(self, values: Sequence[str]) -> str:
        return f"hash(hash({', '.join(values)}))"


class Postgres(Dialect):
    name = "postgres"
    text_type = "TEXT"
    once = " OFFSET 0"

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def comparable(self, column: str, kind: Kind) -> str:
        if kind == "decimal":  # numeric has a NaN too
            return f"NULLIF({column}, CAST('NaN' AS NUMERIC))"
        return super().comparable(column, kind)

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        return f'(CAST({column} AS TEXT) COLLATE "C")'

    def same(self, left: str, right: str) -> str:
        # IS NOT DISTINCT FROM forces a nested loop; arrays compare NULLs as equal and can be hashed.
        return f"ARRAY[{left}] = ARRAY[{right}]"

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

    def _in_utc(self, column: str) -> str:
        return f"timestampadd(MICROSECOND, unix_micros({column}), TIMESTAMP_NTZ '1970-01-01 00:00:00')"

    def _as_exact_text(self, column: str, kind: Kind) -> str:
        # to_json keeps ["a, b"] apart from ["a", "b"], which a cast to STRING does not.
        text = f"to_json(array({column}))" if kind == "nested" else f"CAST({column} AS STRING)"
        exact = f"({text} COLLATE UTF8_BINARY)"
        return f"CASE WHEN {column} IS NOT NULL THEN {exact} END" if kind == "nested" else exact

    def seconds(self, moment: str) -> str:
        # Not timestampdiff, which passes through the session's time zone and shifts in a daylight-saving gap.
        since = f"CAST({moment} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return f"CAST(CAST({since} AS DECIMAL(20, 6)) AS DOUBLE)"

    def digest(self, values: Sequence[str]) -> str:
        return f"md5(to_json(struct({', '.join(values)})))"


class Snowflake(_BackslashDialect):
    name = "snowflake"
    timestamp_type = "TIMESTAMP_NTZ"

    def _in_utc(self, column: str) -> str:
        return f"CAST(CONVERT_TIMEZONE('UTC', {column}) AS TIMESTAMP_NTZ)"


class BigQuery(_BackslashDialect):
    name = "bigquery"
    double_type = "FLOAT64"
    timestamp_type = "DATETIME"
    wide_type = "BIGNUMERIC"

    def identifier(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def literal(self, value: Any) -> str:
        return f"BIGNUMERIC '{value:f}'" if isinstance(value, Decimal) else super().literal(value)

    def _nan_as_null(self, double: str) -> str:
        return f"IF(IS_NAN({double}), NULL, {double})"

    def _in_utc(self, column: str) -> str:
        return f"DATETIME({column}, 'UTC')"


class Trino(Dialect):
    name = "trino"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP(6)"

    def _nan_as_null(self, double: str) -> str:
        return f"IF(is_nan({double}), NULL, {double})"

    def _in_utc(self, column: str) -> str:
        return f"CAST({column} AT TIME ZONE 'UTC' AS TIMESTAMP(6))"


DIALECTS = {dialect.name: dialect for dialect in (DuckDB(), Postgres(), Spark(), Snowflake(), BigQuery(), Trino())}


def dialect_named(name: str) -> Dialect:
    return DIALECTS[choose("dialect", "postgres" if name == "postgresql" else name, DIALECTS)]
