"""What Snowflake spells differently from standard SQL."""

import re

from rsql.queries.dialect import BackslashDialect, ExcludingDialect
from rsql.queries.semantics import Semantics


class Snowflake(BackslashDialect, ExcludingDialect):
    name = "snowflake"
    timestamp_type = "TIMESTAMP_NTZ"
    semantics = Semantics(has_float32=False, like_escape="", interval="'{count} {unit}'")

    def identifier(self, name: str) -> str:
        # A name that needs no quotes is stored in upper case. It is still quoted, in case it is a keyword.
        return super().identifier(name.upper() if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name) else name)

    def shortest_decimal(self, number: str) -> str:
        return number  # it has doubles alone, and rounds them when it prints

    def _in_utc(self, column: str) -> str:
        return f"CAST(CONVERT_TIMEZONE('UTC', {column}) AS TIMESTAMP_NTZ)"

    def quotient(self, left: str, right: str) -> str:
        return f"(({left} - MOD({left}, {right})) / {right})"
