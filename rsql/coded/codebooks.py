"""Exact, reversible integer codes for an attribute's values. Code 0 is missing; order follows the values."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from rsql.prepare.profile import Profile
from rsql.prepare.rows import Attribute, Rows
from rsql.sources.source import FEW_VALUES

_WIDEST_RANGE = 2**40


@dataclass(frozen=True)
class Codebook:
    attribute: Attribute
    size: int  # the highest code
    values: Sequence[Any] | None = None  # values[code - 1], when Python knows them all
    dictionary: str | None = None  # else a relation (v, code) in the engine

    def sql(self, rows: Rows, alias: str) -> tuple[str, list[str]]:
        """The code as an expression over the source, and the joins that it needs."""
        value = rows.value(self.attribute)
        if isinstance(self.values, range):
            offset = self.values.start - 1
            return f"COALESCE({f'CAST({value} AS BIGINT) - ({offset})' if offset else value}, 0)", []
        if self.values is not None:
            return rows.dialect.position(value, self.values, self.attribute.kind), []
        renamed = f"SELECT v AS {alias}_value, code AS {alias}_code FROM {self.dictionary} AS t"
        return f"COALESCE({alias}_code, 0)", [f"LEFT JOIN ({renamed}) AS {alias} ON {alias}_value = {value}"]

    def code_of(self, value: Any) -> int:
        """The code of a raw value that occurs in the rows, for a codebook whose values Python knows."""
        assert self.values is not None
        if value is None:
            return 0
        if self.attribute.bins:
            return bisect_right(self.attribute.bins.cuts, value) + 1
        return bisect_left(self.values, value) + 1

    def decode(self, rows: Rows, codes: Collection[int]) -> dict[int, Any]:
        """Values as `Rows.value` gives them: a binned attribute's are bin numbers."""
        if self.values is not None:
            return {code: self.values[code - 1] if code else None for code in codes}
        wanted = rows.dialect.constants("wanted", {"code": sorted({0, *codes})})
        origin = f"FROM {self.dictionary} AS t JOIN {wanted} ON t.code = wanted.code"
        found = rows.fetch([("t.code", None), ("t.v", self.attribute.kind)], origin)
        return dict(found) | ({0: None} if 0 in codes else {})


def codebooks(profile: Profile, attributes: Sequence[Attribute]) -> list[Codebook]:
    values: dict[str, Sequence[Any] | None] = {}
    integers = [a.column for a in attributes if a.column.kind == "integer" and not a.bins]
    for column, (low, high) in zip(integers, profile.ranges(integers), strict=True):
        if low is not None and high - low < FEW_VALUES and abs(low) < 2**62:
            values[column.sql] = range(low, high + 1)
    others = [a.column for a in attributes if not a.bins and a.column.sql not in values]
    values.update(zip((column.sql for column in others), profile.values(others), strict=True))

    def codebook(attribute: Attribute) -> Codebook:
        column = attribute.column
        known = range(1, len(attribute.bins.cuts) + 2) if attribute.bins else values[column.sql]
        if known is None and column.kind == "integer":
            low, high = profile.ranges([column])[0]
            known = range(low, high + 1) if high - low < _WIDEST_RANGE and abs(low) < 2**62 else None
        if known is not None:
            return Codebook(attribute, len(known), known)
        rows = profile.rows
        present = rows.select({"v": rows.value(attribute)}, only=rows.present([column]))
        dictionary = rows.backend.materialize(
            f"SELECT v, ROW_NUMBER() OVER (ORDER BY v) AS code FROM (SELECT v FROM ({present}) AS t GROUP BY v) AS t"
        )
        size = rows.backend.query(f"SELECT COUNT(*) FROM {dictionary} AS t")[0][0]
        return Codebook(attribute, size, dictionary=dictionary)

    return [codebook(attribute) for attribute in attributes]
