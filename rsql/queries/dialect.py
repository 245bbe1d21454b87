"""The few clauses and operators that engines spell differently. Values are in value_dialect.py."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rsql.queries.semantics import Semantics
from rsql.queries.text import chained
from rsql.queries.value_dialect import ValueDialect
from rsql.values.kinds import Kind


class Dialect(ValueDialect):
    """Standard SQL. Each engine overrides what it spells differently."""

    is_embedded = False  # the engine is the DuckDB in this process, into which local files and frames are read
    longest_statement = math.inf  # in characters
    evaluated_once = ""  # ends a subquery whose expressions must not be copied into every place that uses them
    # Without them, a user's SQL is not translated from this dialect or into it.
    semantics: Semantics | None = None

    @property
    def sqlglot_name(self) -> str:
        """The dialect in which sqlglot parses users' SQL."""
        return self.name

    def __eq__(self, other: object) -> bool:
        """A dialect has no state, so any two of one class are the same."""
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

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

    def quotient(self, left: str, right: str) -> str:
        """Of two integers, rounded towards zero."""
        return f"DIV({left}, {right})"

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
