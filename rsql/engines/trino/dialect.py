"""What Trino spells differently from standard SQL."""

from rsql.queries.dialect import Dialect


class Trino(Dialect):
    name = "trino"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP(6)"

    def _is_not_nan(self, number: str) -> str:
        return f"NOT is_nan({number})"

    def _in_utc(self, column: str) -> str:
        return f"CAST({column} AT TIME ZONE 'UTC' AS TIMESTAMP(6))"
