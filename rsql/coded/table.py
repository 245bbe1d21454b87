"""The coded table, and the smaller tables that searches derive from it.

Each row is (k0, k1…, d, w): the words that hold its conditions' codes (see layout.py), its target d, and its weight w,
the number of the user's rows that it stands for. A block is the rows that are equal on some attributes. It is mixed
if they do not all have the same d.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.hashing import in_slice
from rsql.coded.layout import Layout
from rsql.engines.base import Backend
from rsql.queries import templates
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, equal, numbered, prefixed

_COLUMNS_PER_QUERY = 1000  # PostgreSQL returns at most 1,664

# The columns d and w under the names that the templates in sql/ have for them.
TEMPLATE_NAMES = {"decision": "d", "weight": "w"}


def coded_row(layout: Layout, words: Mapping[str, str] | None = None, d: str = "d", w: str = "w") -> dict[str, str]:
    """The columns of a coded row, by name, with any of them replaced by an expression."""
    return {**(words or {word: word for word in layout.words}), "d": d, "w": w}


def merged(layout: Layout, select: str) -> str:
    """The coded rows of `select`, with equal ones merged into one that has their total weight."""
    outputs = aliased(coded_row(layout, w="CAST(SUM(w) AS BIGINT)"))
    return steps(unmerged=select, result=f"SELECT {outputs} FROM unmerged GROUP BY {', '.join(layout.words)}, d")


def mixed_blocks(rows: str, keys: Sequence[str], extra: Mapping[str, str] | None = None) -> str:
    """The `keys` of each mixed block of a relation that has a column d, with any `extra` aggregates."""
    listed = ", ".join(keys)
    outputs = f"{listed}, {aliased(extra)}" if extra else listed
    return f"SELECT {outputs} FROM {rows} GROUP BY {listed} HAVING MIN(d) <> MAX(d)"


@dataclass(frozen=True)
class CodedTable:
    backend: Backend
    layout: Layout
    relation: str  # a temporary table or, where those are forbidden, a subquery; it needs an alias
    size: int  # rows in the relation
    total: int  # N, the user's rows by weight. Derived tables keep it, so it is at least the sum of w

    @classmethod
    def stored(cls, backend: Backend, layout: Layout, select: str, total: int, purpose: str) -> CodedTable:
        relation = backend.materialize(select, purpose)
        [(size,)] = backend.query(f"SELECT COUNT(*) FROM {relation} AS stored", "count the rows just stored")
        return cls(backend, layout, relation, size, total)

    @property
    def everything(self) -> AttributeSet:
        return self.layout.everything

    @property
    def width(self) -> int:
        """The number of attributes."""
        return len(self.layout.fields)

    def read_once(self, build: Callable[[str], str]) -> str:
        """`build(name)`, where `name` gives the rows. A subquery is evaluated once, however often it is named."""
        if not self.relation.startswith("("):
            return build(self.relation)
        return steps(coded_rows=f"SELECT * FROM {self.relation} AS coded", result=build("coded_rows"))

    def derive(self, build: Callable[[str], str], purpose: str) -> CodedTable:
        """A table of the coded rows that `build` selects from these."""
        return CodedTable.stored(self.backend, self.layout, self.read_once(build), self.total, purpose)

    def drop(self) -> None:
        self.backend.drop(self.relation)

    def bind(self, template: str, select: str, **stand_ins: Sequence[str]) -> str:
        """A template from sql/ over a SELECT of these rows."""
        return templates.bind(template, self.backend.dialect, select, stand_ins, self.total)

    def as_decision_table(self) -> str:
        """A SELECT of the rows for a template, in which the words then stand for `attrs`."""
        words = {word: word for word in self.layout.words}
        return f"SELECT {aliased({'candidate': '0', **words, **TEMPLATE_NAMES})} FROM {self.relation} AS coded"

    def projection(self, attributes: AttributeSet, rows: str, d: str = "d") -> str:
        """A SELECT of `rows` with other attributes blanked, and rows that are then equal merged."""
        blanked = coded_row(self.layout, self.layout.masked(attributes), d)
        return merged(self.layout, f"SELECT {aliased(blanked)} FROM {rows} AS coded")

    def projected(self, attributes: AttributeSet) -> CodedTable:
        return self.derive(lambda rows: self.projection(attributes, rows), "merge the rows that are equal")

    def aimed_at(self, attribute: int) -> CodedTable:
        """With an attribute's code as the target, in place of its being a condition. The source is not read again."""
        others, code = self.everything.minus(attribute), self.layout.code(attribute)
        return self.derive(lambda rows: self.projection(others, rows, code), "make one column the target")

    def sample_of_blocks(self, attributes: AttributeSet, share: float, seed: int = 0) -> CodedTable:
        """About `share` of the blocks of `attributes`, whole."""
        kept = in_slice(self.layout.keys(attributes), 0, share, seed)
        return self.derive(
            lambda rows: merged(self.layout, f"SELECT * FROM {rows} AS coded WHERE {kept}"), "sample whole blocks"
        )

    def slice(self, attributes: AttributeSet, start: float, end: float) -> CodedTable:
        """Some whole blocks of `attributes`. Slices that cover 0 to 1 have every row once."""
        kept = in_slice(self.layout.keys(attributes), start, end)
        return self.derive(lambda rows: f"SELECT * FROM {rows} AS coded WHERE {kept}", "take a slice of whole blocks")

    def mixed(self, attributes: AttributeSet, share: float = 1, seed: int = 0) -> CodedTable:
        """The rows in mixed blocks of `attributes`, or in about `share` of those blocks.

        A block with one decision stays so however it is split. So no other row matters to a superset of `attributes`.
        """
        keys = numbered("b", self.layout.keys(attributes))
        kept, in_block = in_slice(list(keys.values()), 0, share, seed), equal(keys.values(), prefixed("mixed", keys))

        def select(rows: str) -> str:
            return steps(
                keyed=f"SELECT {aliased(keys)}, d FROM {rows} AS coded WHERE {kept}",
                mixed=mixed_blocks("keyed", list(keys)),
                result=f"SELECT coded.* FROM {rows} AS coded JOIN mixed ON {in_block}",
            )

        return self.derive(select, "keep the rows in blocks with more than one decision")

    def class_sizes(self) -> Counter[int]:
        """The weight of each d, in the order of d."""
        sizes = f"SELECT d, SUM(w) FROM {self.relation} AS coded GROUP BY d ORDER BY d"
        return Counter({decision: int(size) for decision, size in self.backend.query(sizes, "count each class")})

    def incomplete(self, attributes: AttributeSet) -> AttributeSet:
        """Those of `attributes` that are missing in some row."""
        found = []
        for batch in batches(list(attributes), _COLUMNS_PER_QUERY):
            least = ", ".join(f"MIN({self.layout.code(attribute)})" for attribute in batch)
            [codes] = self.backend.query(f"SELECT {least} FROM {self.relation} AS coded", "find the columns with gaps")
            found += [attribute for attribute, code in zip(batch, codes, strict=True) if code == 0]
        return AttributeSet.of(found)
