"""What Spark spells differently from standard SQL."""

from collections.abc import Mapping, Sequence

from rsql.queries.dialect import BackslashDialect, one_per_line
from rsql.queries.semantics import Semantics
from rsql.values.kinds import MOMENTS, Kind
from rsql.values.times import OutOfRange


class Spark(BackslashDialect):
    name = "spark"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP_NTZ"
    semantics = Semantics(
        floors_to_bigint=True,
        expands_case=True,
        trim_function="BTRIM",
        trims_with_from=True,
        shifts_dates_as_dates=True,
        greatest_skips_null=True,
    )

    def shift_right(self, word: str, places: str | int) -> str:
        # After the word STRUCT or ARRAY, Spark's parser takes >> for the end of a nested type.
        return f"shiftright({word}, {places if isinstance(places, int) else f'CAST({places} AS INT)'})"

    def identifier(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def first_of(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        case = super().first_of(branches, otherwise)
        # Spark compiles a CASE into one Java method, and a long one exhausts the driver's memory.
        # Inside zip_with it is interpreted instead.
        return f"zip_with(array(0), array(0), (unused_a, unused_b) -> {case})[0]" if len(branches) > 100 else case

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
        return "\n".join(f"LATERAL VIEW inline(array(struct({one_per_line(c)}))) {alias}" for alias, c in named if c)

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

    def quotient(self, left: str, right: str) -> str:
        return f"({left} DIV {right})"
