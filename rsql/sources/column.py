"""One column of a source."""

from typing import Any, NamedTuple

from rsql.queries.dialects import Kind


class Column(NamedTuple):
    name: str  # exactly as the user spelled it
    sql: str  # its typed value, as an expression over the source's relation
    kind: Kind
    values: frozenset[Any] | None = None  # every distinct value, None for missing, if known and few
