"""core, reduct, reducts and check."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations
from operator import and_
from types import MappingProxyType
from typing import Any

from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.encoding import Encoding
from rsql.commands.evidence import example_rows, quality_curve, witnesses
from rsql.errors import choose, require
from rsql.prepare.table import Prepared
from rsql.reducts.auto import auto
from rsql.reducts.dynamic import stabilities
from rsql.reducts.exhaustive import all_reducts
from rsql.reducts.genetic import genetic
from rsql.reducts.greedy import greedy, quickreduct
from rsql.reducts.robust import robust
from rsql.reducts.search import Search
from rsql.reducts.selection import Selection
from rsql.reducts.shortest import cheapest
from rsql.relations.registry import require_blocks
from rsql.results.reducts import (
    Check,
    Core,
    Counterexample,
    Reduct,
    Reducts,
    ReductStep,
)
from rsql.session import printable
from rsql.session.job import Job, exact, named
from rsql.values.names import Names

REDUCT_METHODS = ("auto", "greedy", "quickreduct", "shortest", "genetic", "robust")
REDUCTS_METHODS = ("all", "genetic", "dynamic")
SEARCH_SECONDS = 60  # for searches that could run for ever, unless a time limit is given
MAX_REDUCTS = 250_000
_SUBSTITUTES_AMONG = 2000
_COUNTEREXAMPLES = 5  # enough to show what goes wrong; the printed SQL gives every block


def core(job: Job, attributes: Sequence[str] | None) -> Core:
    encoding = Encoding(job.prepared.only(attributes))
    search = job.search(encoding)
    found = search.core()
    proofs = witnesses(encoding, {at: c for at in found if (c := search.clauses.conflict_for(EMPTY.plus(at)))}, found)
    return Core(
        measure=search.relation.measure.name,
        attributes=named(encoding.prepared, found),
        witnesses=proofs,
        context=job.context(encoding.prepared),
    )


def _start(
    job: Job, attributes: Sequence[str] | None, epsilon: Fraction, keep: Sequence[str]
) -> tuple[Encoding, Search]:
    require(0 <= epsilon < 1, "--epsilon must be at least 0 and below 1")
    prepared = job.prepared.including(keep).only(None if attributes is None else [*attributes, *keep])
    encoding = Encoding(prepared)
    return encoding, job.search(encoding, epsilon, AttributeSet.of(prepared.positions(keep)))


def reduct(
    job: Job,
    attributes: Sequence[str] | None,
    method: str,
    epsilon: Fraction,
    keep: Sequence[str],
    cost: Mapping[str, Any],
) -> Reduct:
    choose("method", method, REDUCT_METHODS)
    require(not cost or method == "shortest", "--cost needs --method shortest")
    if method == "robust":
        job.prepared.need_decision("--method robust")
        require_blocks(job.prepared, "--method robust has")
        require(not epsilon, "--method robust stops by itself, so it takes no --epsilon")
    encoding, search = _start(job, attributes, epsilon, keep)
    prepared, backend, seed = encoding.prepared, search.backend, job.options.seed
    extras: dict[str, Any] = {}
    notices = []
    if method in ("shortest", "genetic"):
        costs, unit = _whole_costs(prepared, cost)
        start = auto(search, seed).attributes
        with backend.time_limit(job.options.time_limit or SEARCH_SECONDS):
            if method == "genetic":
                bred = genetic(search, start, seed)
                best = bred.reducts[0]
                notices += ["time ran out: this is the best reduct found so far"] * bool(bred.stopped_by)
            else:
                best, spent, floor = cheapest(search, start, costs)
                extras = {"optimal": spent == floor, "cost": spent * unit, "lower_bound": floor * unit}
        found = Selection()
        for at in best:
            found.add([at], action="keep" if at in search.keep else "add")
    elif method == "robust":
        found, held_out = robust(search, seed)
        extras = quality_curve(prepared, held_out)
    elif method == "auto":
        found = auto(search, seed)
    else:
        found = (greedy if method == "greedy" else quickreduct)(search)
    chosen = found.attributes
    with backend.overtime():
        proofs = witnesses(encoding, search.witnesses(chosen), chosen)

    def value(loss: int | None) -> Fraction | float | None:
        return None if loss is None else search.relation.measure.value(loss, prepared.rows.total)

    return Reduct(
        method=method,
        measure=search.relation.measure.name,
        attributes=named(prepared, chosen),
        steps=tuple(ReductStep(step.action, prepared.names[step.attribute], value(step.loss)) for step in found.steps),
        witnesses=proofs,
        approximate=method == "robust" or epsilon > 0,
        epsilon=epsilon,
        **extras,
        context=job.context(prepared, notices),
    )


def _whole_costs(prepared: Prepared, given: Mapping[str, Any]) -> tuple[list[int], Fraction]:
    """Costs as whole multiples of a unit. A column with no stated cost costs 1."""
    costs = [Fraction(1)] * len(prepared.names)
    for name, cost in given.items():
        column = prepared.rows.source.column(name)
        require(column.name in prepared.names, f"--cost names {name!r}, which is not among the conditions")
        costs[prepared.names.index(column.name)] = exact(cost, "--cost")
    require(all(cost >= 0 for cost in costs), "--cost cannot be negative")
    scale = math.lcm(*(cost.denominator for cost in costs))
    return [int(cost * scale) for cost in costs], Fraction(1, scale)


def reducts(
    job: Job,
    attributes: Sequence[str] | None,
    method: str,
    epsilon: Fraction,
    keep: Sequence[str],
    max_size: int | None,
    limit: int,
    clauses: bool,
    subtables: int,
    share: float,
    threshold: Fraction,
) -> Reducts:
    choose("method", method, REDUCTS_METHODS)
    require(limit > 0 and (max_size or 0) >= 0, "--limit must be positive, and --max-size not negative")
    require(
        subtables > 0 and 0 < share <= 1 and 0 <= threshold <= 1,
        "--subtables must be positive; --share and --threshold, from 0 to 1",
    )
    encoding, search = _start(job, attributes, epsilon, keep)
    prepared, backend, seed = encoding.prepared, search.backend, job.options.seed
    seconds, notices = job.options.time_limit or SEARCH_SECONDS, []
    extras: dict[str, Any] = {}
    # One reduct first: from then on there is an answer, however soon time runs out.
    start = auto(search, seed).attributes
    with backend.overtime():
        indispensable = search.core(start)
    with backend.time_limit(seconds):
        with backend.time_limit(seconds / 2 if method == "dynamic" else None):
            if method == "genetic":
                found = genetic(search, start, seed, max_size, limit)
            else:
                found = all_reducts(search, start, max_size, limit)
        listed, stopped_by = found.reducts, list(found.stopped_by)
        if method == "dynamic":
            stability, used = stabilities(search, listed, subtables, share, seed)
            stable = sorted(
                (pair for pair in zip(listed, stability, strict=True) if pair[1] >= threshold),
                key=lambda p: (len(p[0]), -p[1]),
            )
            listed, extras = (
                [r for r, _ in stable],
                {"stability": tuple(s for _, s in stable), "subtables": used},
            )
            if used < subtables:
                notices.append(f"time ran out after {used} of {subtables} subtables")
                stopped_by.append("time_limit")
    if clauses and (found.complete or search.clauses.complete):
        extras["clauses"] = tuple(named(prepared, clause) for clause in search.clauses.minimal())
    elif clauses:
        notices.append("the clauses are known only once the list of reducts is complete")
    names = tuple(named(prepared, attributes) for attributes in listed)
    return Reducts(
        method=method,
        measure=search.relation.measure.name,
        reducts=names,
        core=named(prepared, indispensable),
        complete=found.complete and not stopped_by,
        complete_up_to=found.complete_up_to,
        stopped_by=tuple(dict.fromkeys(stopped_by)),
        frequency=MappingProxyType(dict(Counter(chain.from_iterable(names)).most_common())),
        substitutes=tuple(named(prepared, pair) for pair in _substitutes(listed[:_SUBSTITUTES_AMONG])),
        **extras,
        context=job.context(prepared, notices),
    )


def _substitutes(listed: Sequence[AttributeSet]) -> list[AttributeSet]:
    """Pairs of attributes such that swapping them turns one reduct into another, the most often first."""
    completing = defaultdict(list)
    for attributes in listed:
        for attribute in attributes:
            completing[attributes.minus(attribute)].append(attribute)
    swaps = Counter(AttributeSet.of(pair) for options in completing.values() for pair in combinations(options[:50], 2))
    return [pair for pair, _ in swaps.most_common(500)]


def check(job: Job, attributes: Sequence[str]) -> Check:
    prepared = job.prepared.including(attributes)
    encoding = Encoding(prepared)
    search, chosen = job.search(encoding), AttributeSet.of(prepared.positions(attributes))
    search.relation.expect(chosen)
    masks = encoding.layout.masks(chosen)
    by_block = {tuple(map(and_, c.keys[0], masks)): c for c in search.relation.conflicts([chosen], 100)[0]}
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
        printer=job.printer(
            lambda table: printable.violations(table.including(attributes), names, search.relation.measure.name)
        ),
    )
