"""What BigQuery spells differently from standard SQL."""

from collections.abc import Mapping
from decimal import Decimal

from rsql.queries.dialect import BackslashDialect, one_per_line
from rsql.queries.semantics import Semantics
from rsql.values.kinds import DECIMAL_DIGITS, FLOATS, Kind


class BigQuery(BackslashDialect):
    name = "bigquery"
    double_type = "FLOAT64"
    timestamp_type = "DATETIME"
    wide_type = fraction_type = "BIGNUMERIC"
    longest_statement = 1_024_000
    semantics = Semantics(
        orders_nan=False,
        has_float32=False,
        ieee_division="IEEE_DIVIDE({0}, {1})",
        has_escape_clause=False,
        interval="{count} {unit}",
    )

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
        return "\n".join(f"CROSS JOIN UNNEST([STRUCT({one_per_line(c)})]) AS {alias}" for alias, c in named if c)

    def _in_utc(self, column: str) -> str:
        return f"DATETIME({column}, 'UTC')"
