"""The columns that predict the decision on rows not seen: an approximate reduct that ignores noise."""

import math
from collections.abc import Sequence
from copy import copy
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from rsql.coded.layout import members, set_of
from rsql.coded.scores import class_sizes
from rsql.coded.signal import Sampler, affordable, critical, signals
from rsql.coded.table import CHEAP_ROWS, Coded
from rsql.queries.text import aliased, equal, numbered, prefixed
from rsql.reducts.search import Search, Step, opening, outcome
from rsql.reducts.steering import significant_steps

_LEVEL = 0.002  # the chance that a step admits an irrelevant column
_LEAST_GAIN = 0.003  # of the decision's impurity: in a big table, even useless effects are beyond chance
_SLACK = 2  # standard errors by which held-out accuracy may fall below its peak
_IMBALANCE = 8
_PAIR_COLUMNS = 150
_CURVE_ROWS = 20_000


class Quality(NamedTuple):
    """Of the first few attributes in some order, as shares of the rows."""

    dependency: Fraction
    in_sample: Fraction  # rows that have their block's commonest decision
    held_out: Fraction  # the same when each row is left out; with no clear vote, fewer columns decide


class Curve(NamedTuple):
    order: Sequence[int]
    points: list[Quality]  # of no attribute, then of each prefix of the order
    rows: int  # how many they were measured on


def robust(search: Search, seed: int) -> tuple[list[Step], Curve]:
    steps = _significant(search, seed)
    order, points, rows = curve(search.table, outcome(steps), seed)
    # A real but slight effect can split the blocks so finely that it costs more than it gives.
    peak = max(range(search.keep.bit_count(), len(points)), key=lambda length: points[length].held_out)
    error = math.sqrt(points[peak].held_out * (1 - points[peak].held_out) / rows)
    length = max(n for n in range(peak, len(points)) if points[n].held_out >= points[peak].held_out - _SLACK * error)
    steps += [Step("drop", attribute) for attribute in order[length:]]
    return steps, Curve(order[:length], points[: length + 1], rows)


def _significant(search: Search, seed: int) -> list[Step]:
    table, steps = search.table, opening(search)
    if not search.width:
        return steps
    rows = _balanced(table, seed)
    sampler = Sampler(rows, affordable(search.width), seed)
    least, fresh = _LEAST_GAIN * impurity(sampler.rows), copy(sampler)
    while True:
        chosen = set_of(outcome(steps))
        steps += [Step("add", attribute) for attribute in significant_steps(sampler, chosen, _LEVEL, least)]
        if rows is not table and chosen != set_of(outcome(steps)):
            # Thinning took most of the common class's near misses; among the rows still in doubt, they fit.
            sampler = Sampler(_balanced(table.mixed(set_of(outcome(steps))), seed), sampler.target, seed)
        elif pair := best_pair(sampler, set_of(outcome(steps)), search.everything, least):
            steps += [Step("add", attribute) for attribute in members(pair)]
        else:
            break
    # A column chosen early may only have stood in for those that came later.
    for attribute in [step.attribute for step in steps[:-1] if step.action == "add"]:
        others, closer = set_of(outcome(steps)) & ~(1 << attribute), copy(fresh)
        if rows is not table:
            closer = Sampler(_balanced(table.mixed(others), seed), sampler.target, seed)
        signal = signals(closer.rows, others, [1 << attribute])[0]
        if signal.z < critical(_LEVEL, 1) and closer.follow(others, signal.paired_rows):
            signal = signals(closer.rows, others, [1 << attribute])[0]
        if signal.z < critical(0.05, 1):
            steps.append(Step("drop", attribute))
    return steps


def _balanced(table: Coded, seed: int) -> Coded:
    """A sample must hold enough of a rare class. Thinning by decision leaves irrelevant columns irrelevant."""
    sizes = class_sizes(table)
    for commonest, size in sizes.most_common(1):
        if 0 < (room := _IMBALANCE * (sizes.total() - size)) < size:
            return table.thinned(room / size, seed + 1, only=commonest)
    return table


def impurity(rows: Coded) -> float:
    sizes = class_sizes(rows).values()
    return 1 - sum(size * size for size in sizes) / max(sum(sizes), 1) ** 2


def best_pair(sampler: Sampler, chosen: int, among: int, least: float = 0) -> int:
    """Two attributes that help only together, or 0. A small sample nominates; the larger one confirms."""
    rows = sampler.rows
    pairs = [1 << a | 1 << b for a, b in combinations(list(members(among & ~chosen))[:_PAIR_COLUMNS], 2)]
    if not pairs or not rows.size:
        return 0
    rows.backend.progress(f"trying pairs of columns: {len(pairs):,}")
    nominees, screened = pairs, affordable(len(pairs), CHEAP_ROWS) // 2
    if rows.size > 2 * screened:
        screen = Sampler(rows, screened, sampler.seed + 1)
        if chosen:
            screen.follow(chosen, signals(screen.rows, chosen, [0])[0].paired_rows / 1.5)
        ranked = sorted(zip(signals(screen.rows, chosen, pairs), pairs, strict=True), key=lambda s: -s[0].z)
        nominees = [pair for _, pair in ranked[:8]]
    signal, pair = max(zip(signals(rows, chosen, nominees), nominees, strict=True), key=lambda s: s[0].z)
    return pair if signal.z > critical(_LEVEL / 10, len(pairs)) and signal.excess >= least * signal.paired_rows else 0


def curve(table: Coded, order: Sequence[int], seed: int) -> Curve:
    layout = table.layout
    table = Sampler(table, _CURVE_ROWS, seed).rows.projected(set_of(order))

    def level(rows: str, length: int) -> str:
        """Each decision's count c in each block, its strongest rival's, and whether a row left out is guessed."""
        keys = numbered("b", layout.keys(set_of(order[:length])))
        parents = numbered("p", layout.keys(set_of(order[: max(length - 1, 0)])))
        block, cell = ", ".join(keys), ", ".join([*keys, *parents, "d"])
        cells = (
            f"SELECT {cell}, SUM(w) AS c FROM (SELECT {aliased(keys | parents)}, d, w FROM {rows} AS t) AS t "
            f"GROUP BY {cell}"
        )
        # With no column, leaving a row out would always tip an even balance against it.
        guessed = "CASE WHEN place = 1 THEN 1 ELSE 0 END"
        if length:
            guessed = "CASE WHEN c - 1 > rival THEN 1 WHEN c - 1 < rival THEN 0 ELSE guessed END"
            same = equal(prefixed("t", [*parents, "d"]), prefixed("up", [*numbered("b", parents), "d"]))
            cells = f"SELECT t.*, guessed FROM ({cells}) AS t LEFT JOIN rsql_level{length - 1} AS up ON {same}"
        return (
            f"rsql_level{length} AS (SELECT {block}, d, c, place, rival, {guessed} AS guessed FROM ("
            "SELECT t.*, ROW_NUMBER() OVER by_size AS place, CASE WHEN ROW_NUMBER() OVER by_size = 1 "
            "THEN COALESCE(LEAD(c) OVER by_size, 0) ELSE FIRST_VALUE(c) OVER by_size END AS rival "
            f"FROM ({cells}) AS t WINDOW by_size AS (PARTITION BY {block} ORDER BY c DESC, d)) AS t)"
        )

    lengths = range(len(order) + 1)
    sums = ", ".join(f"SUM(CASE WHEN {test} THEN c ELSE 0 END)" for test in ("rival = 0", "place = 1", "guessed = 1"))
    summary = " UNION ALL ".join(f"SELECT {length}, SUM(c), {sums} FROM rsql_level{length}" for length in lengths)
    query = table.shared(lambda rows: f"WITH {', '.join(level(rows, length) for length in lengths)} {summary}")
    found = sorted([int(figure) for figure in row] for row in table.backend.query(query))
    points = [Quality(*(Fraction(count, total) for count in counts)) for _, total, *counts in found]
    return Curve(order, points, found[0][1])
