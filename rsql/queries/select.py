"""A SELECT whose outputs carry users' column names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rsql.queries.dialect import Dialect


class Select(NamedTuple):
    """A query whose output names are still apart from its SQL, since engines mangle some names."""

    names: list[str]
    expressions: list[str]
    tail: str  # FROM and what follows

    @classmethod
    def of(cls, theirs: Mapping[str, str], ours: Mapping[str, str], tail: str) -> Select:
        """The user's columns, then rsql's. A user's column with one of rsql's names gets the suffix _source."""
        taken = {name.casefold() for name in (*theirs, *ours)}

        def free(name: str) -> str:
            while name.casefold() in taken:
                name += "_source"
            return name

        names = [free(name) if name.casefold() in ours else name for name in theirs]
        return cls([*names, *ours], [*theirs.values(), *ours.values()], tail)

    def named(self, dialect: Dialect) -> str:
        aliases = map(dialect.identifier, self.names)
        outputs = (
            sql if sql == alias else f"{sql} AS {alias}" for sql, alias in zip(self.expressions, aliases, strict=True)
        )
        return "SELECT\n  " + ",\n  ".join(outputs) + f"\n{self.tail}"

    def positional(self) -> str:
        return f"SELECT {', '.join(f'{sql} AS o{at}' for at, sql in enumerate(self.expressions))} {self.tail}"
