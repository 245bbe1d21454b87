"""The columns that predict the decision on rows not seen: an approximate reduct that ignores noise."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from rsql.coded.conflicts import SAMPLE_ROWS
from rsql.coded.layout import members, set_of
from rsql.coded.scores import class_sizes
from rsql.coded.signal import Sampler, critical, signals
from rsql.coded.table import Coded
from rsql.queries.text import aliased, equal, numbered, prefixed
from rsql.reducts.search import CHEAP_ROWS, Search, Step, opening, outcome
from rsql.reducts.steering import significant_steps

_LEVEL = 0.002  # the chance that a step admits an irrelevant column
_LEAST_GAIN = 0.003  # of the decision's impurity: in a big table, even useless effects are beyond chance
_PAIR_COLUMNS = 150
_CURVE_ROWS = 100_000


def robust(search: Search, seed: int) -> list[Step]:
    table, steps = search.table, opening(search)
    if not search.width:
        return steps
    sampler = Sampler(table, max(2000, min(2 * SAMPLE_ROWS, CHEAP_ROWS // search.width)), seed)
    least = _LEAST_GAIN * impurity(sampler.rows)
    while True:
        steps += [
            Step("add", a) for a in significant_steps(sampler, set_of(outcome(steps)), _LEVEL, "w", least)
        ]
        pair = best_pair(sampler, set_of(outcome(steps)), search.everything, least)
        if not pair:
            break
        steps += [Step("add", attribute) for attribute in members(pair)]
    # A column chosen early may only have stood in for those that came later.
    for attribute in [step.attribute for step in steps[:-1] if step.action == "add"]:
        others = set_of(outcome(steps)) & ~(1 << attribute)
        rows = (
            table
            if sampler.whole and table.size <= 4 * SAMPLE_ROWS
            else sampler.blocks_of(others, sampler.share)
        )
        signal = signals(rows, others, [1 << attribute])[0]
        if signal.z < critical(0.05, 1):
            steps.append(Step("drop", attribute))
    return steps


def impurity(rows: Coded) -> float:
    sizes = class_sizes(rows).values()
    return 1 - sum(size * size for size in sizes) / max(sum(sizes), 1) ** 2


def best_pair(sampler: Sampler, chosen: int, among: int, least: float = 0) -> int:
    """Two attributes that help only together, or 0. A small sample nominates; the larger one confirms."""
    rows = sampler.rows
    pairs = [1 << a | 1 << b for a, b in combinations(list(members(among & ~chosen))[:_PAIR_COLUMNS], 2)]
    if not pairs or not rows.size:
        return 0
    rows.backend.progress(f"trying {len(pairs):,} pairs of columns")
    nominees, affordable = pairs, max(500, CHEAP_ROWS // 2 // len(pairs))
    if rows.size > 2 * affordable:
        screen = Sampler(rows, affordable, sampler.seed + 1)
        if chosen:
            screen.follow(chosen, signals(screen.rows, chosen, [0])[0].paired_rows / 1.5)
        ranked = sorted(zip(signals(screen.rows, chosen, pairs), pairs, strict=True), key=lambda s: -s[0].z)
        nominees = [pair for _, pair in ranked[:8]]
    signal, pair = max(zip(signals(rows, chosen, nominees), nominees, strict=True), key=lambda s: s[0].z)
    return (
        pair if signal.z > critical(_LEVEL, len(pairs)) and signal.excess >= least * signal.paired_rows else 0
    )


class Quality(NamedTuple):
    """Of the first few attributes in some order, as shares of the rows."""

    dependency: Fraction
    in_sample: Fraction  # rows that have their block's commonest decision
    held_out: Fraction  # the same when each row is left out; with no clear vote, fewer columns decide


def curve(table: Coded, order: Sequence[int], seed: int) -> tuple[list[Quality], int]:
    """The quality of no attribute, then of each prefix of `order`; and on how many rows it was measured."""
    layout = table.layout
    if table.size > 1.5 * _CURVE_ROWS:
        table = table.sample(layout.everything, _CURVE_ROWS / table.size, seed)
    table = table.projected(set_of(order))

    def query(rows: str) -> str:
        joins, sums, votes = [], [], ["0"]
        for length in range(len(order) + 1):
            keys, name = numbered("b", layout.keys(set_of(order[:length]))), f"l{length}"
            block = ", ".join(keys)
            cells = f"SELECT {block}, d, SUM(w) AS c FROM (SELECT {aliased(keys)}, d, w FROM {rows} AS t) AS t GROUP BY {block}, d"
            level = (
                f"SELECT {block}, d, c, ROW_NUMBER() OVER by_size AS place, CASE WHEN ROW_NUMBER() OVER by_size = 1 "
                "THEN COALESCE(LEAD(c) OVER by_size, 0) ELSE FIRST_VALUE(c) OVER by_size END AS rival "
                f"FROM ({cells}) AS t WINDOW by_size AS (PARTITION BY {block} ORDER BY c DESC, d)"
            )
            own = [*layout.keys(set_of(order[:length]), "t."), "t.d"]
            joins.append(f"JOIN ({level}) AS {name} ON {equal(own, prefixed(name, [*keys, 'd']))}")
            vote = f"WHEN {name}.c - 1 > {name}.rival THEN 1 WHEN {name}.c - 1 < {name}.rival THEN 0"
            # With no column, leaving a row out would always tip an even balance against it.
            votes.insert(0, f"CASE {vote if length else f'WHEN {name}.place = 1 THEN 1'} END")
            sums += [f"SUM(CASE WHEN {name}.{test} THEN w ELSE 0 END)" for test in ("rival = 0", "place = 1")]
            sums.append(f"SUM(w * COALESCE({', '.join(votes)}))")
        return f"SELECT SUM(w) AS total, {aliased(numbered('s', sums))} FROM {rows} AS t {' '.join(joins)}"

    total, *counts = map(int, table.backend.query(table.shared(query))[0])
    shares = [Fraction(count, total) for count in counts]
    return [Quality(*shares[at : at + 3]) for at in range(0, len(shares), 3)], total
