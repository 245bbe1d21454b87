"""What Trino spells differently from standard SQL."""

from rsql.queries.dialect import Dialect
from rsql.queries.semantics import Semantics


class Trino(Dialect):
    name = "trino"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP(6)"
    semantics = Semantics(
        orders_nan=False,
        truncates_division=True,
        ieee_division="({0} / {1})",
        like_escape="",
        trims_with_from=True,
    )

    def _is_not_nan(self, number: str) -> str:
        return f"NOT is_nan({number})"

    def _in_utc(self, column: str) -> str:
        return f"CAST({column} AT TIME ZONE 'UTC' AS TIMESTAMP(6))"

    def quotient(self, left: str, right: str) -> str:
        return f"({left} / {right})"
