"""Results of core, reduct, reducts and check."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.output.data import Names
from rsql.output.document import Block, Figure, Grid, Text, count, listing, number, percent, plural, shortened
from rsql.prepare.values import show
from rsql.results.base import Result


class ExampleRow(NamedTuple):
    id: Any
    values: Mapping[str, Any]
    decision: Any
    decisions: tuple[Any, ...]  # of all the rows that equal this one on every condition

    def __str__(self) -> str:
        outcome = " or ".join(map(show, self.decisions))
        return ("" if self.id is None else f"row {show(self.id)}: ") + (outcome or "another row")


class Witness(NamedTuple):
    """Two rows that must be told apart, and that no other attribute of the set tells apart."""

    attribute: str
    rows: tuple[ExampleRow, ExampleRow]

    def __str__(self) -> str:
        def side(row: ExampleRow) -> str:
            return show(row.values[self.attribute]) + (f" → {row}" if row.decisions or row.id is not None else "")

        return ", but ".join(map(side, self.rows))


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
        proofs = {witness.attribute: str(witness) for witness in self.witnesses}
        return Grid(["attribute", "witness"], [[name, proofs.get(name)] for name in self.attributes])

    def _proof(self) -> list[Block]:
        rows = [[witness.attribute, str(witness)] for witness in self.witnesses]
        return [Grid(["column", "needed because two rows, alike on the others, have"], rows)] if rows else []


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

    def summary(self) -> list[Block]:
        extent = "; there may be more"
        if self.complete:
            extent = "; the list is complete"
        elif self.complete_up_to:
            extent += f", but none of up to {plural(self.complete_up_to, 'column')}"
        stable = f" that stay reducts in enough of {plural(self.subtables, 'subtable')}" if self.subtables else ""
        blocks: list[Block] = [
            Text(f"{plural(len(self), 'reduct')}{stable}{extent}."),
            Text(core_sentence(self.core)),
        ]
        if self.reducts:
            grid = self.grid()
            rows = [[*row[:2], *map(percent, row[2:])] for row in grid.rows[:20]]
            blocks += shortened(Grid(grid.headers, rows), 20, len(self))
            uses = [[name, count(n), percent(Fraction(n, len(self)))] for name, n in list(self.frequency.items())[:40]]
            blocks.append(Grid(["column", "in reducts", "share"], uses))
        if self.substitutes:
            blocks.append(Text(f"Can stand in for each other: {listing(map(' ↔ '.join, self.substitutes), 10)}."))
        if self.clauses is not None:
            blocks.append(Grid(["every reduct has one of (the clauses)"], [[listing(c)] for c in self.clauses[:100]]))
        return blocks


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(Result):
    title = "Check"
    measure: str
    attributes: Names
    preserves: bool
    minimal: bool
    redundant: Names
    counterexamples: tuple[Counterexample, ...]

    def __bool__(self) -> bool:
        return self.preserves

    def grid(self) -> Grid:
        return Grid(["preserves", "minimal", "redundant"], [[self.preserves, self.minimal, ", ".join(self.redundant)]])

    def summary(self) -> list[Block]:
        columns = "{" + listing(self.attributes) + "}"
        if self.minimal:
            return [Text(f"{columns} preserves {self.measure}, and needs every column: it is a reduct.")]
        if self.preserves:
            return [
                Text(f"{columns} preserves {self.measure}, but could do without any one of: {listing(self.redundant)}.")
            ]
        rows = [
            [
                listing((f"{n} = {show(c.rows[0].values[n])}" for n in self.attributes), 8),
                *map(str, c.rows),
                listing(c.differ_on, 8),
            ]
            for c in self.counterexamples
        ]
        grid = Grid(["rows with", "one has", "another has", "they differ on"], rows)
        return [
            Text(f"{columns} does not preserve {self.measure}: it confuses rows that other columns tell apart."),
            grid,
        ]
