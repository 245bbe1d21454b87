"""The rows that a search for rules looks at: a sample, with each continuous column on a fine grid of round cuts.

A few tens of thousands of rows show which rules there are. Their figures are then counted on the whole table. Where
there are classes, the larger ones are cut down first, so that a rare class keeps all its rows.

Putting every row of a large table on the grid would take longer than the search. So if the table has columns of many
values, the sample is drawn from the raw rows, by a hash of those. Otherwise the table is coded, and sampled from there.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from rsql.binning.histograms import Histogram, histograms
from rsql.binning.rounding import roundest
from rsql.binning.unsupervised import equal_frequency
from rsql.coded.encoding import Encoding
from rsql.coded.hashing import HASH_RANGE, row_hash
from rsql.coded.table import CodedTable
from rsql.coded.targets import Target
from rsql.prepare.bins import Bins
from rsql.prepare.counting import complete_rows
from rsql.prepare.facts import MANY_VALUES, ColumnFacts
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.sampling.copies import as_observations
from rsql.sampling.samples import sample_of_size, sample_rows
from rsql.sources.column import Column
from rsql.values.spelling import is_finite

_GRID_CELLS = 63  # with missing, 6 bits. Boosted trees gain next to nothing from finer grids on noisy tables
_WHOLE_UP_TO = 1.5  # times the size; a sample of a table so small would save less than it costs to draw
_SHARE_STEP = 2**0.5  # so a class's part of the sample is off by a fifth at most
_HASHED_COLUMNS = 4  # enough that few rows agree on them all
_HASH_STEPS = 2**30  # a hashed column's range is cut into this many steps
_TOLERANCE = 4  # standard deviations by which a fair sample's size may be off


class SearchRows(NamedTuple):
    encoding: Encoding  # on the grid
    table: CodedTable


def search_rows(
    prepared: Prepared, continuous: Sequence[Column], target: Target, sizes: Mapping[int, int], size: int, seed: int
) -> SearchRows:
    """About `size` rows. `sizes` has the weight of each class, by its code; it is empty for a numeric target."""
    shares = _shares(sizes, size)
    if prepared.rows.count > _WHOLE_UP_TO * size:
        drawn = _raw_sample(prepared, continuous, target, shares, size, seed)
        if drawn:
            grid = _grid(ColumnFacts(drawn), continuous)
            encoding = Encoding(replace(prepared, rows=drawn).with_bins(grid), target)
            return SearchRows(encoding, as_observations(encoding.table))
    encoding = Encoding(prepared.with_bins(_grid(prepared.facts, continuous)), target)
    table = encoding.table
    if table.size > _WHOLE_UP_TO * size:
        # Each share takes a pass over the table, so they are rounded, and classes of about one size go together.
        rounded = {code: _SHARE_STEP ** round(math.log(share, _SHARE_STEP)) for code, share in shares.items()}
        for share in sorted(set(rounded.values())):
            table = sample_rows(table, share, seed, only=[code for code in rounded if rounded[code] == share])
    if table.size > _WHOLE_UP_TO * size:
        table = sample_of_size(table, size, seed)
    return SearchRows(encoding, as_observations(table))


def _shares(sizes: Mapping[int, int], size: int) -> dict[int, float]:
    """The share to take of each class. The larger ones all give as many rows, and the smaller give all of theirs."""
    shares, room = {}, float(size)
    for place, code in enumerate(sorted(sizes, key=sizes.__getitem__)):
        taken = min(sizes[code], room / (len(sizes) - place))
        shares[code], room = taken / sizes[code], room - taken
    return shares


def _raw_sample(
    prepared: Prepared, continuous: Sequence[Column], target: Target, shares: Mapping[int, float], size: int, seed: int
) -> Rows | None:
    """None unless a hash of a few columns gives a fair sample, which it does not if many rows agree on them."""
    rows, facts, dialect = prepared.rows, prepared.facts, prepared.rows.dialect
    keys: list[str] = []
    for column, distinct, (low, high) in zip(
        continuous, facts.distinct(continuous), facts.ranges(continuous), strict=True
    ):
        if distinct > MANY_VALUES and is_finite(low) and is_finite(high) and len(keys) < _HASHED_COLUMNS:
            ends = (rows.comparable(column), rows.constant(low, column), rows.constant(high, column))
            # Halved, so that the widest range of doubles cannot overflow.
            value, start, end = (f"{dialect.as_double(sql, column.kind)} / 2" for sql in ends)
            step = f"FLOOR(({value} - {start}) / NULLIF({end} - {start}, 0) * {_HASH_STEPS})"
            keys.append(f"COALESCE(CAST({step} AS BIGINT), 0)")
    code = target.code()
    if not keys or code.joins:
        return None
    by_class = " ".join(f"WHEN {own} THEN {round(share * HASH_RANGE)}" for own, share in shares.items())
    below = f"CASE {code.sql} {by_class} END" if shares else round(size / rows.total * HASH_RANGE)
    select = f"SELECT rsql_source.* {rows.origin(only=[f'{row_hash(keys, seed)} < {below}'])}"
    source = replace(rows.source, relation=rows.backend.materialize(select, "sample rows"), cells=None)
    drawn, _ = complete_rows(replace(rows, source=source), [])
    return drawn if abs(drawn.total - size) <= _TOLERANCE * math.sqrt(size) else None


def _grid(facts: ColumnFacts, columns: Sequence[Column]) -> dict[str, Bins]:
    found = histograms(facts, columns) if columns else []
    return {h.column.name: Bins(h.fitted(_round_cuts(h)), h.column.kind, "frequency") for h in found}


def _round_cuts(histogram: Histogram) -> Iterator[Any]:
    """The roundest value in each of some bins of equal frequency, so that no rounder value is passed over."""
    lows, highs, sizes = histogram.lows, histogram.highs, histogram.counts.sum(axis=1)
    kind, bins = histogram.column.kind, _GRID_CELLS - 1
    if len(sizes) <= _GRID_CELLS:
        yield from (roundest(high, low, kind) for high, low in zip(highs, lows[1:], strict=False))
        return
    is_common = (sizes >= sizes.sum() / bins) & [low == high for low, high in zip(lows, highs, strict=True)]
    for start, end in pairwise([0, *equal_frequency(histogram.counts, bins), len(sizes)]):
        # A common value, such as 0 among amounts, is set apart exactly.
        if start and is_common[start - 1 : start + 1].any():
            yield roundest(highs[start - 1], lows[start], kind)
        elif (low := highs[start - 1] if start else lows[0]) < highs[end - 1]:
            yield roundest(low, highs[end - 1], kind)
