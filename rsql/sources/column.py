"""One column of a source."""

from typing import Any, NamedTuple

from rsql.values.kinds import Kind


class Column(NamedTuple):
    name: str  # exactly as the user spelled it
    sql: str  # its typed value, as an expression over the source's relation
    kind: Kind
    values: frozenset[Any] | None = None  # every distinct value, None for missing, if known and few
    # For a column read from text.
    marks: tuple[str, ...] = ()  # the cells that were read as missing, such as NA
    padded: bool = False  # some cells had space around them
    respelled: bool = False  # the value would print as something else than its cell: +49, 12E3, 1,200
    # Where the source holds something else than the value: a file's cell, or a duration as a count of `unit`.
    stored: str | None = None
    unit: str | None = None  # s, ms, us or ns
    standalone: str | None = None  # `sql` over the source's standalone relation, if more than the column's name
