"""Rewrites the overlapping rules on one ordered column as bands, of which a row is in at most one.

The search adds steps: x >= 10 gives -7, and x >= 20 gives +9 on top. Read alone, each misleads. The bands say the same:
-7 from 10 up to 20, and +2 from there on.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rsql.coded.table import CodedTable
from rsql.rules.scorecards.search import Found, Limits, Line
from rsql.rules.search.conjunctions import Conjunction, Term
from rsql.rules.search.patterns import patterns


def banded_attribute(conjunction: Conjunction) -> int | None:
    """The attribute, if the conjunction has only thresholds on that one."""
    attributes = {term.attribute if term.is_threshold else None for term in conjunction}
    return attributes.pop() if len(attributes) == 1 else None


def lowest_code(conjunction: Conjunction) -> int:
    return max((term.codes[0] for term in conjunction if term.operator == ">="), default=1)


def in_bands(found: Found, table: CodedTable, limits: Limits) -> Found:
    """With the same sums for every row of the table. A column's rules stay as they are if its bands break a limit."""
    by_column: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for place, (conjunction, output) in enumerate(found.lines):
        if (attribute := banded_attribute(conjunction)) is not None:
            by_column[attribute, output].append(place)
    kept = dict(enumerate(zip(found.lines, found.beta.tolist(), found.prices.tolist(), strict=True)))
    bases = sum(not line.conjunction for line in found.lines)
    bands = {key: _bands([found.lines[at] for at in places]) for key, places in by_column.items() if len(places) > 1}
    if not bands or limits.length < 2:
        return found

    every_band = [band for own in bands.values() for band in own]
    matches, weights = patterns(table, every_band, ["w"])
    sizes = dict(zip(every_band, (weights[:, 0] @ matches).tolist(), strict=True))
    added: list[tuple[Line, float, float]] = []
    for (attribute, output), own in bands.items():
        places = by_column[attribute, output]
        points = {
            band: sum(found.beta[at] for at in places if _holds(found.lines[at].conjunction, lowest_code(band)))
            for band in own
        }
        # If every row has some points, the commonest band's go into the base.
        has_every_row = all(points.values()) and sum(map(sizes.__getitem__, own)) == table.total
        usual = points[max(own, key=sizes.__getitem__)] if has_every_row else 0
        price = found.prices[places].min()
        lines = [(Line(band, output), points[band] - usual, price) for band in own if points[band] != usual]
        rules = len(kept) - bases - len(places) + len(added) + len(lines)
        if rules <= limits.rules and all(sizes[line.conjunction] >= limits.share * table.total for line, *_ in lines):
            base, beta, _ = kept[output]
            kept = {at: line for at, line in kept.items() if at not in places} | {output: (base, beta + usual, 0)}
            added += lines
    all_lines, all_beta, prices = zip(*kept.values(), *added, strict=True)
    return Found(list(all_lines), np.array(all_beta), np.array(prices), found.complete)


def _bands(lines: Sequence[Line]) -> list[Conjunction]:
    cuts = {term.codes: term for line in lines for term in line.conjunction}
    ends: list[Term | None] = [None, *(cuts[codes] for codes in sorted(cuts)), None]
    return [
        (*([end._replace(operator="<")] if end else []), *([start._replace(operator=">=")] if start else []))
        for start, end in pairwise(ends)
    ]


def _holds(conjunction: Conjunction, code: int) -> bool:
    return all((code >= term.codes[0]) == (term.operator == ">=") for term in conjunction)
