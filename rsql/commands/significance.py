"""significance: what each column is worth to a set that has it (inner), or would add to one that lacks it (outer)."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.output.document import Block, Figure, Grid, Text, number, shortened
from rsql.output.result import Result
from rsql.output.visuals import Bar, HtmlTable, Part, omitted
from rsql.reducts.search import Search
from rsql.relations.base import Relation
from rsql.session.job import Job

_SHOWN_COLUMNS = 60  # about a printed page
# Picking out each set's mixed rows first takes a few more queries, so the table must cost more than they do.
_NARROWING_QUERIES = 5


class AttributeSignificance(NamedTuple):
    name: str
    inner: Fraction | float | None
    outer: Fraction | float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Significance(Result):
    title = "Significance"
    measure: str
    attributes: tuple[AttributeSignificance, ...]

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        document["attributes"] = [{k: v for k, v in a.items() if v is not None} for a in document["attributes"]]
        return document

    def summary(self) -> list[Block]:
        ranked = sorted(self.attributes, key=lambda a: (a.inner is None, -(a.inner or a.outer or 0)))
        rows = [[a.name, *(Figure() if v is None else number(v) for v in a[1:])] for a in ranked]
        grid = Grid(["column", "lost without it (inner)", "gained with it (outer)"], rows)
        return [Text(f"What each column is worth, by {self.measure}:"), *shortened(grid, _SHOWN_COLUMNS)]

    def grid(self) -> Grid:
        return Grid(AttributeSignificance._fields, self.attributes)

    def parts(self) -> Sequence[Part]:
        return self.illustrated(significance_picture(self.attributes))


def significance(job: Job, attributes: Sequence[str] | None) -> Significance:
    prepared = job.prepared.including(attributes or ())
    search, names = Search(job.relation(Encoding(prepared))), prepared.names
    chosen = search.everything if attributes is None else AttributeSet.of(prepared.positions(attributes))
    # Only the core has inner significance in C, and finding it is cheaper than scoring every column.
    scored = list(search.core() if chosen == search.everything else search.everything)
    found = {a.name: a for a in significances(search.relation, names, chosen, scored)}
    measure = search.relation.measure
    listed = tuple(found.get(name, AttributeSignificance(name, measure.change(0, 1), None)) for name in names)
    return Significance(measure=measure.name, attributes=listed, context=job.context(prepared))


def significances(
    relation: Relation, names: Sequence[str], chosen: AttributeSet, of: Sequence[int]
) -> tuple[AttributeSignificance, ...]:
    table, backend = relation.table, relation.table.backend

    def loss_of_mixed_rows(attributes: AttributeSet) -> int:
        with backend.scope():
            return relation.narrowed(attributes).losses([attributes])[0]

    sets = [chosen, *(chosen.minus(at) if at in chosen else chosen.plus(at) for at in of)]
    # Nearly all of C leaves few rows mixed, and finding them is cheaper than scoring every block.
    sparse = chosen == table.everything and backend.budget.queries_worth(table.size) > _NARROWING_QUERIES
    base, *changed = map(loss_of_mixed_rows, sets) if sparse else relation.losses(sets)
    amounts = (relation.measure.change(abs(loss - base), table.total) for loss in changed)
    return tuple(
        AttributeSignificance(names[at], *((amount, None) if at in chosen else (None, amount)))
        for at, amount in zip(of, amounts, strict=True)
    )


def significance_picture(attributes: Sequence[AttributeSignificance]) -> list[Part]:
    parts: list[Part] = []
    for header, tone, amounts in (
        ("lost without it (inner)", "main", {a.name: a.inner for a in attributes if a.inner is not None}),
        ("gained with it (outer)", "doubt", {a.name: a.outer for a in attributes if a.outer is not None}),
    ):
        if ranked := sorted(amounts.items(), key=lambda item: -item[1])[:_SHOWN_COLUMNS]:
            largest = ranked[0][1] or 1
            rows = [[name, Bar({tone: amount / largest}), number(float(amount))] for name, amount in ranked]
            parts += [HtmlTable(Grid(["column", "", header], rows)), *omitted(len(rows), len(amounts), "column")]
    return parts
