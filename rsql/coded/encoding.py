"""From a prepared table to a coded one, and from codes back to the user's values.

One pass over the source gives each value its code and packs each row into words. NULL, NaN, collations and types are
dealt with here, once; every later query sees only integers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from rsql.coded.codebooks import codebooks, layout_of, packed
from rsql.coded.hashing import in_slice
from rsql.coded.layout import Key
from rsql.coded.table import CodedTable, coded_row, merged
from rsql.coded.targets import Classes, NoTarget, Target
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, equal, prefixed

# Merging equal rows is a GROUP BY of the whole table. Up to this time it is always done, and else only if it pays.
_ALWAYS_MERGE_SECONDS = 0.0125
_MERGE_BELOW_SHARE = 0.95  # merge only if fewer rows are distinct; a smaller saving may be sampling error
_CELL_BY_CELL_ABOVE = 300  # conditions; from about here, planning an expression for each takes longer than the scan
_KEYS_PER_QUERY = 5000  # bounds the length of the statement


class Encoding:
    def __init__(self, prepared: Prepared, target: Target | None = None) -> None:
        """The target is the table's decision, unless another is given."""
        self.prepared, self.rows, self.backend = prepared, prepared.rows, prepared.backend
        width = len(prepared.conditions)
        books = codebooks(prepared.facts, [*prepared.conditions, *(() if target else prepared.decisions)])
        self.books = books[:width]
        self.layout = layout_of(self.books, self.rows)
        self.target = target or (Classes(self.rows, books[width:]) if prepared.decisions else NoTarget())

    @property
    def keys_only(self) -> bool:
        return isinstance(self.target, NoTarget)

    def words(self) -> tuple[dict[str, str], list[str]]:
        """The words of a row as expressions over the source, and the joins that they need."""
        return packed(self.layout, self.books, self.rows, "a")

    def select(self, extra: Mapping[str, str] | None = None) -> str:
        """The coded rows, straight from the source, with any extra expressions."""
        target = self.target.code()
        others = {"d": target.sql, "w": self.rows.weight_sql, **(extra or {})}
        if len(self.books) > _CELL_BY_CELL_ABOVE and (select := self._cell_by_cell(others, target.joins)):
            return select
        words, joins = self.words()
        return self.rows.select({**words, **others}, [*joins, *target.joins])

    def _cell_by_cell(self, others: Mapping[str, str], joins: Sequence[str]) -> str | None:
        """The same rows by SQL whose length hardly grows with the columns, where the source's reader allows it."""
        cells = self.rows.source.cells
        if cells is None:
            return None
        places = {column.name: at for at, column in enumerate(self.rows.source.columns)}
        # Each spelling in each column adds its code, shifted into place, to one word. A row's words are those sums.
        lookup = []
        for book, field in zip(self.books, self.layout.fields, strict=True):
            place = places[book.attribute.name]
            spellings = cells.spellings[place]
            if spellings is None:
                return None
            lookup += [(place, text, field.word, book.code_of(v) << field.shift) for text, v in spellings.items()]
        return cells.summed(lookup, self.layout.words, lambda own: self.rows.select({**own, **others}, joins), others)

    @cached_property
    def table(self) -> CodedTable:
        self.backend.progress("reading the table")
        select, total, purpose = self.select(), self.rows.total, "pack each row's values into integer codes"
        if self.keys_only:
            numbered = coded_row(self.layout, d=f"ROW_NUMBER() OVER (ORDER BY {', '.join(self.layout.words)})")
            select = steps(
                distinct_rows=merged(self.layout, select), result=f"SELECT {aliased(numbered)} FROM distinct_rows"
            )
            return CodedTable.stored(self.backend, self.layout, select, total, purpose)
        if self.backend.budget.fits(self.rows.count, _ALWAYS_MERGE_SECONDS):
            return CodedTable.stored(self.backend, self.layout, merged(self.layout, select), total, purpose)
        table = CodedTable(self.backend, self.layout, self.backend.materialize(select, purpose), self.rows.count, total)
        if not self._has_duplicates(table):
            return table
        compact = table.projected(table.everything)
        table.drop()
        return compact

    def _has_duplicates(self, table: CodedTable) -> bool:
        # Samples keep or lose equal rows together, which is fair only once they are one weighted row.
        share = min(1, self.backend.budget.sample_rows / table.size)
        sample = f"SELECT * FROM {table.relation} AS coded WHERE {in_slice(self.layout.words, 0, share)}"
        counting = steps(sampled=merged(self.layout, sample), result="SELECT COUNT(*) FROM sampled")
        [(distinct,)] = self.backend.query(counting, "estimate how many rows are distinct")
        return bool(distinct / share < _MERGE_BELOW_SHARE * table.size)

    def aimed_at(self, attribute: int) -> tuple[CodedTable, Classes]:
        """The coded table with one of its conditions as the target, and that target."""
        return self.table.aimed_at(attribute), Classes(self.rows, [self.books[attribute]])

    def values(self, keys: Collection[Key], attributes: Iterable[int]) -> dict[Key, dict[str, Any]]:
        """Each key's values of some attributes, by name, as the user sees them."""
        found: dict[Key, dict[str, Any]] = {key: {} for key in keys}
        for attribute in attributes:
            book, codes = self.books[attribute], [self.layout.unpack(key, attribute) for key in found]
            shown = book.shown(self.rows, set(codes))
            for values, code in zip(found.values(), codes, strict=True):
                values[book.attribute.name] = shown[code]
        return found

    def occurrences(self, keys: Collection[Key]) -> dict[Key, list[tuple[int, Any]]]:
        """The values of d that occur with each key, each with the id of one such row."""
        words, id_column = self.layout.words, self.prepared.id
        rows = f"({self.select({'row_id': self.rows.comparable(id_column)})})" if id_column else self.table.relation
        grouped = prefixed("coded", [*words, "d"])
        outputs = [
            *((name, None) for name in grouped),
            ("MIN(row_id)", id_column.kind) if id_column else ("NULL", None),
        ]
        found = defaultdict(list)
        for batch in batches(list(keys), _KEYS_PER_QUERY):
            wanted = self.rows.dialect.constants("wanted", dict(zip(words, zip(*batch, strict=True), strict=True)))
            origin = (
                f"FROM {rows} AS coded JOIN {wanted} ON {equal(prefixed('coded', words), prefixed('wanted', words))} "
                f"GROUP BY {', '.join(grouped)} ORDER BY coded.d"
            )
            for *key, decision, row_id in self.rows.fetch(outputs, origin, "find the rows behind the examples"):
                found[tuple(key)].append((decision, row_id))
        return found
