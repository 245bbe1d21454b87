"""From a prepared table to a coded one, and from codes back to the user's values."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from rsql.coded.codebooks import Codebook, codebooks
from rsql.coded.layout import Layout
from rsql.coded.table import Coded, in_slice, merged
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.queries.text import aliased, batches, equal, prefixed

Key = tuple[int, ...]

_ALWAYS_MERGE_BELOW = 500_000
_CELL_BY_CELL_ABOVE = 300  # conditions


class Encoding:
    def __init__(self, prepared: Prepared) -> None:
        self.prepared, self.rows, self.backend = prepared, prepared.rows, prepared.backend
        books = codebooks(prepared.profile, [*prepared.conditions, *prepared.decisions])
        self.books, self.decision_books = books[: len(prepared.conditions)], books[len(prepared.conditions) :]
        self.layout = Layout(max(book.size.bit_length(), 1) for book in self.books)
        self._decision_layout = Layout(max(book.size.bit_length(), 1) for book in self.decision_books)
        require(len(self._decision_layout.words) == 1, "the decision columns have too many combinations")

    def _pack(self, layout: Layout, books: Sequence[Codebook], alias: str) -> tuple[dict[str, str], list[str]]:
        coded = [book.sql(self.rows, f"rsql_{alias}{at}") for at, book in enumerate(books)]
        return layout.pack([code for code, _ in coded]), [join for _, joins in coded for join in joins]

    def key_sql(self) -> tuple[dict[str, str], list[str]]:
        """The words of a row's conditions as expressions over the source, and the joins that they need."""
        return self._pack(self.layout, self.books, "a")

    def decision_sql(self) -> tuple[str, list[str]]:
        words, joins = self._pack(self._decision_layout, self.decision_books, "d")
        narrow = sum(field.width for field in self._decision_layout.fields) < 31
        return f"CAST({words['k0']} AS INTEGER)" if narrow else words["k0"], joins

    def require_classes(self, most: int, purpose: str) -> None:
        if math.prod(book.size for book in self.decision_books) > most:
            decision, joins = self.decision_sql()
            count = self.backend.query(
                f"SELECT COUNT(DISTINCT d) FROM ({self.rows.select({'d': decision}, joins)}) AS t"
            )
            require(
                count[0][0] <= most, f"the decision has {count[0][0]:,} classes; {purpose} at most {most:,} classes"
            )

    def select(self, extra: Mapping[str, str] | None = None) -> str:
        """The coded rows, straight from the source, with any extra expressions."""
        decision, decision_joins = self.decision_sql()
        tail = {"d": decision, "w": self.rows.weight_sql, **(extra or {})}
        if len(self.books) > _CELL_BY_CELL_ABOVE and (select := self._cell_by_cell(tail, decision_joins)):
            return select
        words, joins = self.key_sql()
        return self.rows.select({**words, **tail}, [*joins, *decision_joins])

    def _cell_by_cell(self, tail: Mapping[str, str], joins: list[str]) -> str | None:
        """The same rows by SQL whose length hardly grows with the columns, where the reader allows it."""
        cells = self.rows.source.cells
        if cells is None:
            return None
        place = {column.name: at for at, column in enumerate(self.rows.source.columns)}
        texts: dict[str, int] = {}
        entries = []
        for book, field in zip(self.books, self.layout.fields, strict=True):
            at = place[book.attribute.name]
            spellings = cells.spellings[at]
            if spellings is None:
                return None
            for text, value in spellings.items():
                bits = book.code_of(value) << field.shift
                entries.append((at + 1, texts.setdefault(text, len(texts)), field.word, bits))
        dialect = self.rows.dialect
        lookup = dict(zip(("place", "spelling", "word", "bits"), zip(*entries, strict=True), strict=True))
        spelled = f"SELECT unnest([{', '.join(map(dialect.string, texts))}]) AS text, unnest(range({len(texts)})) AS n"
        long = "SELECT r, unnest(texts) AS text, generate_subscripts(texts, 1) AS place FROM rsql_wide"
        words = {word: f"words[{at}]" for at, word in enumerate(self.layout.words, 1)}
        return (
            f"WITH rsql_wide AS ({self.rows.select({'r': cells.row_id, 'texts': cells.texts, **tail}, joins)}) "
            f"SELECT {aliased(words)}, {', '.join(tail)} FROM rsql_wide JOIN ("
            "SELECT r, list(bits ORDER BY word) AS words FROM (SELECT r, word, SUM(bits)::BIGINT AS bits "
            f"FROM ({long}) JOIN ({spelled}) USING (text) JOIN {dialect.constants('lookup', lookup)} "
            "USING (place) WHERE n = spelling GROUP BY r, word) GROUP BY r) USING (r)"
        )

    @cached_property
    def table(self) -> Coded:
        """With no decision, each distinct row gets a decision of its own: reducts are then keys."""
        self.backend.progress("reading the table")
        words, select = ", ".join(self.layout.words), self.select()
        distinct = merged(self.layout, select)
        if not self.prepared.decisions:
            own = f"SELECT {words}, ROW_NUMBER() OVER (ORDER BY {words}) AS d, w FROM ({distinct}) AS t"
            return Coded.of(self.backend, self.layout, own, self.rows.total)
        if self.rows.count <= _ALWAYS_MERGE_BELOW:
            return Coded.of(self.backend, self.layout, distinct, self.rows.total)
        table = Coded(self.backend, self.layout, self.backend.materialize(select), self.rows.count, self.rows.total)
        if not self._has_duplicates(table):
            return table
        compact = table.projected(self.layout.everything)
        table.drop()
        return compact

    def _has_duplicates(self, table: Coded) -> bool:
        # Samples keep or lose equal rows together, which is fair only once they are one weighted row.
        share = min(1, 20_000 / table.size)
        sample = f"SELECT * FROM {table.relation} AS t WHERE {in_slice(self.layout.words, 0, share)}"
        distinct: int = self.backend.query(f"SELECT COUNT(*) FROM ({merged(self.layout, sample)}) AS t")[0][0]
        return distinct / share < 0.95 * table.size

    def values(self, keys: Collection[Key], attributes: Sequence[int]) -> dict[Key, dict[str, Any]]:
        """Each key's values of some attributes, as the user sees them."""
        shown: dict[Key, dict[str, Any]] = {key: {} for key in keys}
        for at in attributes:
            attribute, codes = self.books[at].attribute, [self.layout.unpack(key, at) for key in shown]
            decoded = {c: attribute.shown(v) for c, v in self.books[at].decode(self.rows, set(codes)).items()}
            for values, code in zip(shown.values(), codes, strict=True):
                values[attribute.name] = decoded[code]
        return shown

    def decisions(self, codes: Collection[int]) -> dict[int, Any]:
        parts = []
        for at, book in enumerate(self.decision_books):
            own = {code: self._decision_layout.unpack([code], at) for code in codes}
            decoded = book.decode(self.rows, set(own.values()))
            parts.append({code: decoded[part] for code, part in own.items()})
        return {code: self.prepared.decision_of([part[code] for part in parts]) for code in codes}

    def occurrences(self, keys: Collection[Key]) -> dict[Key, list[tuple[int, Any]]]:
        """The decision codes that occur with each key, each with the id of one such row."""
        words, id_column = self.layout.words, self.prepared.id
        rows = f"({self.select({'row_id': self.rows.comparable(id_column)})})" if id_column else self.table.relation
        found = defaultdict(list)
        for batch in batches(list(keys), 5000):
            wanted = self.rows.dialect.constants("wanted", dict(zip(words, zip(*batch, strict=True), strict=True)))
            grouped = prefixed("t", [*words, "d"])
            row_id = ("MIN(row_id)", id_column.kind) if id_column else ("NULL", None)
            for *key, decision, first_id in self.rows.fetch(
                [*((name, None) for name in grouped), row_id],
                f"FROM {rows} AS t JOIN {wanted} ON {equal(prefixed('t', words), prefixed('wanted', words))} "
                f"GROUP BY {', '.join(grouped)} ORDER BY t.d",
            ):
                found[tuple(key)].append((decision, first_id))
        return found
