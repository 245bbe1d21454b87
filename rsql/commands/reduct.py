"""reduct: one set of columns that is enough, with the proof that none can be spared."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.commands.curves import CurvePoint, curve_grid, curve_picture, curve_points
from rsql.commands.searches import named, search_seconds, start_search
from rsql.commands.witnesses import WitnessedColumns, described_witnesses
from rsql.errors import choose, require
from rsql.output.document import Block, Figure, Grid, Text, number, percent
from rsql.output.visuals import Part
from rsql.prepare.table import Prepared
from rsql.reducts.auto import auto
from rsql.reducts.curve import Curve
from rsql.reducts.genetic import genetic
from rsql.reducts.greedy import greedy, quickreduct
from rsql.reducts.robust import robust
from rsql.reducts.search import Search
from rsql.reducts.selection import Selection, Step
from rsql.reducts.shortest import cheapest
from rsql.relations.registry import require_blocks
from rsql.session.job import Job
from rsql.session.options import Number, exact
from rsql.values.wording import listing, plural

REDUCT_METHODS = ("auto", "greedy", "quickreduct", "shortest", "genetic", "robust")


class ReductStep(NamedTuple):
    action: str  # keep, core, add or drop
    attribute: str
    value: Fraction | float | None  # the measure after this step, where the method scores exactly


@dataclass(frozen=True, kw_only=True, repr=False)
class Reduct(WitnessedColumns):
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

    def parts(self) -> Sequence[Part]:
        return self.illustrated(curve_picture(self.curve, len(self))) if self.curve else self.shown()


class _Chosen(NamedTuple):
    """What a method found. Each fills in only what it knows."""

    selection: Selection
    cost: Fraction | None = None
    lower_bound: Fraction | None = None
    curve: Curve | None = None
    notices: Sequence[str] = ()


def reduct(
    job: Job,
    attributes: Sequence[str] | None,
    *,
    method: str,
    epsilon: Fraction,
    keep: Sequence[str],
    cost: Mapping[str, Number],
) -> Reduct:
    choose("method", method, REDUCT_METHODS)
    require(not cost or method == "shortest", "--cost needs --method shortest")
    if method == "robust":
        job.prepared.need_decision("--method robust")
        require_blocks(job.prepared, "--method robust has")
        require(not epsilon, "--method robust stops by itself, so it takes no --epsilon")
    encoding, search = start_search(job, attributes, epsilon, keep)
    prepared, measure = encoding.prepared, search.relation.measure
    chosen = _run(job, search, method, _costs(prepared, cost))
    found = chosen.selection.attributes
    with search.backend.overtime():
        proofs = described_witnesses(encoding, search.witnesses(found), found)

    def described(step: Step) -> ReductStep:
        value = None if step.loss is None else measure.value(step.loss, prepared.rows.total)
        return ReductStep(step.action, prepared.names[step.attribute], value)

    return Reduct(
        method=method,
        measure=measure.name,
        attributes=named(prepared, found),
        steps=tuple(map(described, chosen.selection.steps)),
        witnesses=proofs,
        approximate=method == "robust" or epsilon > 0,
        epsilon=epsilon,
        optimal=None if chosen.cost is None else chosen.cost == chosen.lower_bound,
        cost=chosen.cost,
        lower_bound=chosen.lower_bound,
        curve=curve_points(prepared, chosen.curve) if chosen.curve else None,
        curve_rows=chosen.curve.rows if chosen.curve else None,
        context=job.context(prepared, chosen.notices),
    )


def _run(job: Job, search: Search, method: str, costs: Sequence[Fraction]) -> _Chosen:
    seed = job.options.seed
    if method == "greedy":
        return _Chosen(greedy(search))
    if method == "quickreduct":
        return _Chosen(quickreduct(search))
    if method == "robust":
        selection, held_out = robust(search, seed)
        return _Chosen(selection, curve=held_out)
    first = auto(search, seed)
    if method == "auto":
        return _Chosen(first)
    # The other two improve on that reduct, so they have an answer however soon time runs out.
    with search.backend.time_limit(search_seconds(job)):
        if method == "genetic":
            bred = genetic(search, first.attributes, seed)
            notices = ["time ran out: this is the best reduct found so far"] if bred.stopped_by else []
            return _Chosen(_in_table_order(search, bred.reducts[0]), notices=notices)
        scale = math.lcm(*(cost.denominator for cost in costs))  # the solver takes whole numbers
        best, spent, floor = cheapest(search, first.attributes, [int(cost * scale) for cost in costs])
        return _Chosen(_in_table_order(search, best), cost=Fraction(spent, scale), lower_bound=Fraction(floor, scale))


def _in_table_order(search: Search, attributes: AttributeSet) -> Selection:
    """The steps of a set that was found whole."""
    selection = Selection()
    for attribute in attributes:
        selection.add([attribute], action="keep" if attribute in search.keep else "add")
    return selection


def _costs(prepared: Prepared, given: Mapping[str, Number]) -> list[Fraction]:
    """A column with no stated cost costs 1."""
    costs = [Fraction(1)] * len(prepared.names)
    for name, cost in given.items():
        column = prepared.rows.source.column(name)
        require(column.name in prepared.names, f"--cost names {name!r}, which is not among the conditions")
        costs[prepared.names.index(column.name)] = exact(cost, "--cost")
    require(all(cost >= 0 for cost in costs), "--cost cannot be negative")
    return costs
