"""check: whether a set of columns tells as much as all the columns do."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import and_
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.commands.searches import named
from rsql.commands.witnesses import ExampleRow, example_rows
from rsql.output.document import Block, Grid, Text
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.reducts.search import Search
from rsql.session import printable
from rsql.session.job import Job
from rsql.session.outline import Outline, PrintableResult
from rsql.values.names import Names
from rsql.values.wording import agreeing, listing, plural

_COUNTEREXAMPLES = 5  # enough to show what goes wrong; the printed SQL gives every block
_CONFLICTS_FETCHED = 100  # many may lie in one block, and only one is shown for each


class Counterexample(NamedTuple):
    differ_on: Names
    rows: tuple[ExampleRow, ExampleRow]


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(PrintableResult):
    title = "Check"
    measure: str
    attributes: Names
    decision: Names
    preserves: bool
    minimal: bool
    redundant: Names
    ambiguous: int  # rows that look like one with another decision or, with no decision, like any other
    duplicates: int | None  # with no decision: the rows less the distinct rows
    binned: Names
    counterexamples: tuple[Counterexample, ...]

    def __bool__(self) -> bool:
        return self.preserves

    def grid(self) -> Grid:
        figures = {
            "preserves": self.preserves,
            "minimal": self.minimal,
            "redundant": ", ".join(self.redundant),
            "ambiguous": self.ambiguous,
            "duplicates": self.duplicates,
            "binned": ", ".join(self.binned),
        }
        return Grid(list(figures), [list(figures.values())])

    def _verdict(self) -> str:
        columns, binning = "{" + listing(self.attributes) + "}", " after binning" * bool(self.binned)
        if not self.preserves:
            failing = f"does not preserve {self.measure}" if self.decision else "is not a key"
            return f"{columns} {failing}{binning}: it confuses rows that other columns tell apart."
        claim = f"preserves {self.measure}"
        if not self.decision:
            claim = "tells apart all the rows that differ" if self.ambiguous else "is a key"
        if self.minimal:
            return f"{columns} {claim}{binning}, and needs every column: it is a reduct."
        spare = "any one of: " * (len(self.redundant) > 1) + listing(self.redundant)
        return f"{columns} {claim}{binning}, but could do without {spare}."

    def _ambiguity(self) -> str:
        binning = " after binning" * any(name in self.binned for name in (*self.attributes, *self.decision))
        if not self.ambiguous:
            return f"No row stays ambiguous{binning}."
        other = f"a row with another {listing(self.decision)}" if self.decision else "another row"
        return (
            f"{self.ambiguous:,} of {plural(self.rows, 'row')} stay ambiguous{binning}: "
            f"on these columns, each looks like {other}."
        )

    def summary(self) -> list[Block]:
        blocks: list[Block] = [Text(self._verdict()), Text(self._ambiguity())]
        if self.duplicates:
            repeat = f"{plural(self.duplicates, 'row')} {agreeing('duplicate', self.duplicates)}"
            blocks.append(
                Text(
                    f"{repeat} another{' after binning' * bool(self.binned)}, so no set of the columns in use is a key."
                )
            )
        rows = [
            [
                c.rows[0].having(self.attributes),
                *((r.outcome(self.decision) if self.decision else r.having(c.differ_on)) + r.reference for r in c.rows),
                listing(c.differ_on, 8),
            ]
            for c in self.counterexamples
        ]
        headers = ["for example, of the rows with", "one has", "another has", "they differ on"]
        return [*blocks, Grid(headers, rows)] if rows else blocks

    def select(self, table: Prepared) -> Select:
        return printable.violations(table, self.attributes, self.measure)


def check(job: Job, attributes: Sequence[str]) -> Check:
    prepared = job.prepared.including(attributes)
    encoding = Encoding(prepared)
    search, chosen = Search(job.relation(encoding)), AttributeSet.of(prepared.positions(attributes))
    search.relation.expect(chosen)
    masks = encoding.layout.masks(chosen)
    by_block = {
        tuple(map(and_, c.keys[0], masks)): c for c in search.relation.conflicts([chosen], _CONFLICTS_FETCHED)[0]
    }
    conflicts = list(by_block.values())[:_COUNTEREXAMPLES]
    spared = [] if conflicts else search.test([chosen.minus(at) for at in chosen])
    redundant = AttributeSet.of(at for at, spare in zip(chosen, spared, strict=False) if spare)
    pairs, names = example_rows(encoding, conflicts, chosen), named(prepared, chosen)
    return Check(
        measure=search.relation.measure.name,
        attributes=names,
        decision=Names(attribute.name for attribute in prepared.decisions),
        preserves=not conflicts,
        minimal=not conflicts and not redundant,
        redundant=named(prepared, redundant),
        ambiguous=search.relation.ambiguous_rows(chosen),
        # With no decision, the coded table has each distinct row once.
        duplicates=prepared.rows.total - search.table.size if search.relation.keys_only else None,
        binned=Names(attribute.name for attribute in (*prepared.conditions, *prepared.decisions) if attribute.bins),
        counterexamples=tuple(
            Counterexample(named(prepared, c.clause), rows) for c, rows in zip(conflicts, pairs, strict=True)
        ),
        context=job.context(prepared),
        outline=Outline.of(prepared),
    )
