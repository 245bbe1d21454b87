"""Results of core, reduct, reducts and check."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.output.document import Block, Figure, Grid, Text, count, number, percent, shortened
from rsql.output.result import Result
from rsql.values.names import Names
from rsql.values.spelling import show
from rsql.values.wording import agreeing, listing, plural

_LIMITS = {"limit": "--limit", "max_size": "--max-size", "time_limit": "the time limit (--time-limit)"}
_INTERVAL = r"\[.+, .+\)"
_IN_JSON = "the JSON form has"


def _stated(name: str, value: str) -> str:
    """That a column has a value, or lies in the bin that has this label."""
    if re.match("(<|>=|≥) ", value):
        return f"{name} {value}"
    return f"{name} {'in' if re.fullmatch(_INTERVAL, value) else '='} {value}"


class ExampleRow(NamedTuple):
    id: Any
    values: Mapping[str, Any]
    decision: Any
    decisions: tuple[Any, ...]  # of all the rows that equal this one on every condition

    def having(self, attributes: Iterable[str]) -> str:
        return listing((_stated(name, show(self.values[name])) for name in attributes if name in self.values), 8)

    def outcome(self, decision: Names) -> str:
        name = decision[0] if len(decision) == 1 else f"({', '.join(decision)})"
        return _stated(name, " or ".join(map(show, self.decisions)))

    @property
    def reference(self) -> str:
        return "" if self.id is None else f" (row {show(self.id)})"


class Witness(NamedTuple):
    """Two rows that must be told apart, and that no other attribute of the set tells apart."""

    attribute: str
    rows: tuple[ExampleRow, ExampleRow]
    decision: Names  # the decision columns

    def sentence(self, measure: str | None = None) -> str:
        first, second = self.rows
        one, other = (row.having([self.attribute]) for row in self.rows)
        if not self.decision:
            return f"{one}{first.reference or ' in one row'}, but {other}{second.reference or ' in another'}"
        link, ending = "but", ""
        if first.decisions == second.decisions:
            link, ending = "and", ", in other proportions" if measure == "entropy" else ", so some of them disagree"
        return (
            f"{one} gives {first.outcome(self.decision)}{first.reference}, "
            f"{link} {other} gives {second.outcome(self.decision)}{second.reference}{ending}"
        )

    def __str__(self) -> str:
        return self.sentence()


def witness_grid(witnesses: Sequence[Witness], measure: str) -> Grid:
    rows = [[witness.attribute, witness.sentence(measure)] for witness in witnesses]
    return Grid(["column", "needed because, in rows alike on the other columns,"], rows)


class Counterexample(NamedTuple):
    differ_on: Names
    rows: tuple[ExampleRow, ExampleRow]


class ReductStep(NamedTuple):
    action: str  # keep, core, add or drop
    attribute: str
    value: Fraction | float | None  # the measure after this step, where the method scores exactly


class CurvePoint(NamedTuple):
    attribute: str | None  # the one just added; None at the start
    dependency: Fraction
    in_sample: Fraction
    held_out: Fraction


def curve_grid(curve: Sequence[CurvePoint]) -> Grid:
    rows = [[f"+ {p.attribute}" if p.attribute else "no column", *map(percent, p[1:])] for p in curve]
    return Grid(["columns", "rows certain", "right, in sample", "right, held out"], rows)


@dataclass(frozen=True, kw_only=True, repr=False)
class _ColumnSet(Result):
    measure: str
    attributes: Names
    witnesses: tuple[Witness, ...]

    def __iter__(self) -> Iterator[str]:
        return iter(self.attributes)

    def __len__(self) -> int:
        return len(self.attributes)

    def grid(self) -> Grid:
        proofs = {witness.attribute: witness.sentence(self.measure) for witness in self.witnesses}
        return Grid(["attribute", "witness"], [[name, proofs.get(name)] for name in self.attributes])

    def _proof(self) -> list[Block]:
        return [witness_grid(self.witnesses, self.measure)] if self.witnesses else []


@dataclass(frozen=True, kw_only=True, repr=False)
class Core(_ColumnSet):
    title = "Core"

    @property
    def core(self) -> Names:
        return self.attributes

    def to_dict(self) -> dict[str, Any]:
        return {("core" if key == "attributes" else key): value for key, value in super().to_dict().items()}

    def summary(self) -> list[Block]:
        return [Text(core_sentence(self.attributes)), *self._proof()]


def core_sentence(core: Names) -> str:
    if not core:
        return "No single column is indispensable: the others can stand in for it (the core is empty)."
    return f"Indispensable (the core): {listing(core)}."


@dataclass(frozen=True, kw_only=True, repr=False)
class Reduct(_ColumnSet):
    title = "Reduct"
    method: str
    steps: tuple[ReductStep, ...]
    approximate: bool
    epsilon: Fraction
    optimal: bool | None = None  # these three for shortest
    cost: Fraction | None = None
    lower_bound: Fraction | None = None
    curve: tuple[CurvePoint, ...] | None = None  # these two for robust
    curve_rows: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if value is not None}

    def summary(self) -> list[Block]:
        columns, size = listing(self.attributes, 200), plural(len(self.attributes), "column")
        verb = "s" * (len(self.attributes) == 1)
        if self.curve is not None:
            found = (
                f"{size} predict{verb} the decision on rows not seen: {columns}."
                if columns
                else "No column helps beyond chance."
            )
            note = "This is an approximate reduct: it ignores noise, so it need not preserve the measure."
            return [Text(found), Text(note), curve_grid(self.curve)]
        if self.approximate:
            share = percent(1 - self.epsilon)
            claim = (
                f"achieve{verb} at least {share} of what all the columns do, by {self.measure} (an approximate reduct)"
            )
        else:
            claim = f"tell{verb} as much as all the columns do, by {self.measure} (a reduct)"
        blocks: list[Block] = [
            Text(f"{size} {claim}: {columns}." if columns else "No column is needed: the reduct is empty.")
        ]
        if self.cost is not None and self.lower_bound is not None:
            bound = (
                f"Time ran out: this costs {number(self.cost)}, and none costs less than {number(self.lower_bound)}."
            )
            blocks.append(
                Text(f"Proven optimal: no reduct costs less than {number(self.cost)}." if self.optimal else bound)
            )
        if any(step.value is not None for step in self.steps):
            rows = [[s.action, s.attribute, Figure() if s.value is None else number(s.value)] for s in self.steps]
            blocks.append(Grid(["step", "column", self.measure], rows))
        return blocks + self._proof()


@dataclass(frozen=True, kw_only=True, repr=False)
class Reducts(Result):
    title = "Reducts"
    method: str
    measure: str
    reducts: tuple[Names, ...]
    core: Names
    complete: bool
    complete_up_to: int | None  # no reduct of this size or less is missing
    stopped_by: tuple[str, ...]  # the limits that were reached: limit, max_size or time_limit
    frequency: Mapping[str, int]
    substitutes: tuple[Names, ...]  # pairs of columns that replace each other in some short reduct
    clauses: tuple[Names, ...] | None = None
    stability: tuple[Fraction, ...] | None = None
    subtables: int | None = None

    def __iter__(self) -> Iterator[Names]:
        return iter(self.reducts)

    def __len__(self) -> int:
        return len(self.reducts)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if value is not None}

    def grid(self) -> Grid:
        rows = [[len(reduct), ", ".join(reduct)] for reduct in self.reducts]
        if self.stability is None:
            return Grid(["size", "reduct"], rows)
        return Grid(["size", "reduct", "stability"], [[*r, s] for r, s in zip(rows, self.stability, strict=True)])

    def _extent(self) -> str:
        found = plural(len(self), "reduct")
        if self.subtables:
            found += f" that {agreeing('hold', len(self))} in enough of {plural(self.subtables, 'subtable')}"
        if self.complete:
            return f"{found}; the list is complete."
        cause = "a genetic search cannot show that it has found all"
        if self.stopped_by:
            cause = f"{' and '.join(_LIMITS[name] for name in self.stopped_by)} stopped the list"
        sure = f" No reduct of {plural(size, 'column')} or fewer was missed." if (size := self.complete_up_to) else ""
        return f"{found}; there may be more, since {cause}.{sure}"

    def summary(self) -> list[Block]:
        blocks: list[Block] = [Text(self._extent()), Text(core_sentence(self.core))]
        if self.reducts:
            grid = self.grid()
            rows = [[*row[:2], *map(percent, row[2:])] for row in grid.rows[:20]]
            blocks += shortened(Grid(grid.headers, rows), 20, len(self))
            uses = [[name, count(n), percent(Fraction(n, len(self)))] for name, n in self.frequency.items()]
            blocks += shortened(Grid(["column", "in reducts", "share"], uses), 40, complete_in=_IN_JSON)
        if self.substitutes:
            blocks.append(Text(f"Can stand in for each other: {listing(map(' ↔ '.join, self.substitutes), 10)}."))
        if self.clauses is not None:
            grid = Grid(["every reduct has one of (the clauses)"], [[listing(c)] for c in self.clauses[:100]])
            blocks += shortened(grid, 100, len(self.clauses), _IN_JSON)
        return blocks


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(Result):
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
