"""Asks one question about many sets of attributes, the candidates, in one query.

The caller writes its query once, over `CandidateRows`: coded rows that each carry a candidate's number and the keys of
their block under that candidate. There are two ways to supply them. A UNION ALL repeats the query for each candidate,
which keeps each hash table small enough for the processor's cache. A CROSS JOIN with a table of masks needs the query
only once, which is far quicker to plan. Large tables with few candidates get the first, and all others the second.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_

from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable
from rsql.engines.base import Row
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, numbered, union

_MOST_CANDIDATES = 20_000  # in one query; it bounds the length of the table of masks
_MOST_BRANCHES = 128  # planning a UNION ALL of more takes longer than it saves
_BRANCH_COST = 1 / 3  # of a query's overhead; a branch pays once its rows cost more than that
# Up to this many attributes beyond the shared ones, naming each is shorter than a mask for every word of a wide row.
_MOST_NAMED_ATTRIBUTES = 2

_Numbered = Sequence[tuple[int, AttributeSet]]


@dataclass(frozen=True)
class CandidateRows:
    origin: str  # goes after FROM
    candidate: str  # an expression for the candidate's number
    keys: list[str]  # expressions that are equal in rows that agree on the candidate's attributes

    def select(self, prefix: str, others: Mapping[str, str]) -> tuple[str, list[str]]:
        """A SELECT of `candidate`, the keys and `others`; and the keys' names, which start with `prefix`."""
        keys = numbered(prefix, self.keys)
        return f"SELECT {aliased({'candidate': self.candidate, **keys, **others})} FROM {self.origin}", list(keys)


def query_each(
    table: CodedTable,
    candidates: Sequence[AttributeSet],
    build: Callable[[CandidateRows], str],
    purpose: str,
    prepare: Callable[[str], str] | None = None,
) -> list[Row]:
    """The rows of the query that `build` writes, for every candidate. Its number is its place in `candidates`.

    `prepare` selects, from the name of the table's rows, other rows with the same words to use in their place.
    """
    budget = table.backend.budget
    per_query = min(budget.sets_per_query(table.size), _MOST_CANDIDATES)
    branching = budget.queries_worth(table.size) > _BRANCH_COST and min(len(candidates), per_query) <= _MOST_BRANCHES

    def query(batch: _Numbered, coded: str) -> str:
        rows = "prepared_rows" if prepare else coded
        if branching or len(batch) == 1:
            keys = table.layout.keys
            body = union([build(CandidateRows(f"{rows} AS coded", str(number), keys(each))) for number, each in batch])
        else:
            body = build(_cross_joined(table.layout, rows, batch))
        return steps(prepared_rows=prepare(coded), result=body) if prepare else body

    found: list[Row] = []
    for batch in batches(list(enumerate(candidates)), per_query):
        found += table.backend.query(table.read_once(partial(query, batch)), purpose)
    return found


def _cross_joined(layout: Layout, rows: str, batch: _Numbered) -> CandidateRows:
    sets = [attributes for _, attributes in batch]
    shared = reduce(and_, sets)
    extras = [attributes - shared for attributes in sets]
    if max(map(len, extras)) <= _MOST_NAMED_ATTRIBUTES < len(layout.words):
        keys, columns = _named_attributes(layout, extras)
        keys = [*(layout.keys(shared) if shared else []), *keys]
    else:
        keys, columns = _masks_of_words(layout, sets)
    masks = layout.dialect.constants("candidates", {"number": [number for number, _ in batch], **columns})
    return CandidateRows(f"{rows} AS coded CROSS JOIN {masks}", "number", keys or layout.keys(EMPTY))


def _masks_of_words(layout: Layout, sets: Sequence[AttributeSet]) -> tuple[list[str], dict[str, list[int]]]:
    """The keys, and the columns that they need: each set's mask for every word that some set uses."""
    by_word = enumerate(zip(*map(layout.masks, sets), strict=True))
    used = {at: list(masks) for at, masks in by_word if any(masks)}
    keys = [layout.dialect.bit_and(layout.words[at], f"mask{at}") for at in used]
    return keys, {f"mask{at}": masks for at, masks in used.items()}


def _named_attributes(layout: Layout, sets: Sequence[AttributeSet]) -> tuple[list[str], dict[str, list[int]]]:
    """The keys, and the columns that they need: the word and mask of each set's last attribute, its last but one…"""
    keys, columns = [], {}
    remaining = [list(attributes) for attributes in sets]
    for nth in range(max(map(len, remaining))):
        fields = [layout.fields[attributes.pop()] if attributes else None for attributes in remaining]
        words = columns[f"word{nth}"] = [field.word if field else 0 for field in fields]
        columns[f"mask{nth}"] = [field.mask if field else 0 for field in fields]
        keys.append(layout.field_bits(f"word{nth}", f"mask{nth}", among=sorted(set(words))))
    return keys, columns
