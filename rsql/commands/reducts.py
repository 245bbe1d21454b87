"""core, reduct, reducts and check."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations
from operator import and_
from types import MappingProxyType
from typing import Any

from rsql.coded import scores
from rsql.coded.encoding import Encoding
from rsql.coded.layout import members, set_of
from rsql.commands import standalone
from rsql.commands.evidence import example_rows, quality_curve, witnesses
from rsql.commands.job import Job, exact, named
from rsql.errors import choose, require
from rsql.output.data import Names
from rsql.prepare.table import Prepared
from rsql.reducts import hitting
from rsql.reducts.auto import auto
from rsql.reducts.dynamic import stabilities
from rsql.reducts.exhaustive import all_reducts, cheapest
from rsql.reducts.genetic import genetic
from rsql.reducts.greedy import greedy, quickreduct
from rsql.reducts.robust import robust
from rsql.reducts.search import Search, Step, outcome
from rsql.results.reducts import (
    Check,
    Core,
    Counterexample,
    Reduct,
    Reducts,
    ReductStep,
)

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
    proofs = witnesses(encoding, {at: c for at in members(found) if (c := search.clauses[1 << at])}, found)
    return Core(
        measure=search.measure,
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
    return encoding, job.search(encoding, epsilon, set_of(prepared.positions(keep)))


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
        require(not job.prepared.tolerant, "--method robust has no definition under --missing any")
        require(not epsilon, "--method robust stops by itself, so it takes no --epsilon")
    encoding, search = _start(job, attributes, epsilon, keep)
    prepared, backend, seed = encoding.prepared, search.backend, job.options.seed
    extras: dict[str, Any] = {}
    notices = []
    if method in ("shortest", "genetic"):
        costs, unit = _whole_costs(prepared, cost)
        start = set_of(outcome(auto(search, seed)))
        with backend.time_limit(job.options.time_limit or SEARCH_SECONDS):
            if method == "genetic":
                bred, stopped_by = genetic(search, start, seed)
                best = bred.reducts[0]
                notices += ["time ran out: this is the best reduct found so far"] * bool(stopped_by)
            else:
                best, spent, floor = cheapest(search, start, costs)
                extras = {"optimal": spent == floor, "cost": spent * unit, "lower_bound": floor * unit}
        steps = [Step("keep" if search.keep >> at & 1 else "add", at) for at in members(best)]
    elif method == "robust":
        steps, curve = robust(search, seed)
        extras = quality_curve(prepared, curve)
    elif method == "auto":
        steps = auto(search, seed)
    else:
        steps = (greedy if method == "greedy" else quickreduct)(search)
    chosen = set_of(outcome(steps))
    with backend.overtime():
        proofs = witnesses(encoding, search.witnesses(chosen), chosen)

    def value(loss: int | None) -> Fraction | float | None:
        return None if loss is None else scores.value(search.measure, loss, prepared.rows.total)

    return Reduct(
        method=method,
        measure=search.measure,
        attributes=named(prepared, chosen),
        steps=tuple(ReductStep(step.action, prepared.names[step.attribute], value(step.loss)) for step in steps),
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
    start = set_of(outcome(auto(search, seed)))
    with backend.overtime():
        indispensable = search.core(start)
    with backend.time_limit(seconds):
        with backend.time_limit(seconds / 2 if method == "dynamic" else None):
            if method == "genetic":
                found, stopped_by = genetic(search, start, seed, max_size, limit)
            else:
                found, stopped_by = all_reducts(search, start, max_size, limit)
        listed = found.reducts
        if method == "dynamic":
            stability, used = stabilities(search, listed, subtables, share, seed)
            stable = sorted(
                (pair for pair in zip(listed, stability, strict=True) if pair[1] >= threshold),
                key=lambda p: (p[0].bit_count(), -p[1]),
            )
            listed, extras = (
                [r for r, _ in stable],
                {"stability": tuple(s for _, s in stable), "subtables": used},
            )
            if used < subtables:
                notices.append(f"time ran out after {used} of {subtables} subtables")
                stopped_by.append("time_limit")
    if clauses and (found.complete or search.complete):
        extras["clauses"] = tuple(named(prepared, clause) for clause in hitting.minimal(search.clauses))
    elif clauses:
        notices.append("the clauses are known only once the list of reducts is complete")
    names = tuple(named(prepared, attributes) for attributes in listed)
    return Reducts(
        method=method,
        measure=search.measure,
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


def _substitutes(listed: Sequence[int]) -> list[int]:
    """Pairs of attributes such that swapping them turns one reduct into another, the most often first."""
    completing = defaultdict(list)
    for attributes in listed:
        for attribute in members(attributes):
            completing[attributes & ~(1 << attribute)].append(attribute)
    swaps = Counter(1 << a | 1 << b for options in completing.values() for a, b in combinations(options[:50], 2))
    return [pair for pair, _ in swaps.most_common(500)]


def check(job: Job, attributes: Sequence[str]) -> Check:
    prepared = job.prepared.including(attributes)
    encoding = Encoding(prepared)
    search, chosen = job.search(encoding), set_of(prepared.positions(attributes))
    if not (search.tolerance or search.keys_only):
        search.unsettled(chosen)
    masks = encoding.layout.masks(chosen)
    by_block = {tuple(map(and_, c.keys[0], masks)): c for c in search.finder.find([chosen], 100)[0]}
    conflicts = list(by_block.values())[:_COUNTEREXAMPLES]
    spared = [] if conflicts else search.test([chosen & ~(1 << at) for at in members(chosen)])
    redundant = set_of(at for at, spare in zip(members(chosen), spared, strict=False) if spare)
    pairs, names = example_rows(encoding, conflicts, chosen), named(prepared, chosen)
    return Check(
        measure=search.measure,
        attributes=names,
        decision=Names(attribute.name for attribute in prepared.decisions),
        preserves=not conflicts,
        minimal=not conflicts and not redundant,
        redundant=named(prepared, redundant),
        ambiguous=search.ambiguous_rows(chosen),
        # With no decision, the coded table has each distinct row once.
        duplicates=prepared.rows.total - search.table.size if search.keys_only else None,
        binned=Names(attribute.name for attribute in (*prepared.conditions, *prepared.decisions) if attribute.bins),
        counterexamples=tuple(
            Counterexample(named(prepared, c.clause), rows) for c, rows in zip(conflicts, pairs, strict=True)
        ),
        context=job.context(prepared),
        printer=job.printer(lambda table: standalone.violations(table.including(attributes), names, search.measure)),
    )
