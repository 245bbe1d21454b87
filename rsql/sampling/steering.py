"""Forward selection on a sample: adds attributes while they sort the decisions better than chance.

Each step scores the candidates (see chance.py) and takes the one that removes the most impurity, among those that pass
the test. Scoring every attribute at every step is the main cost. So a full scan leaves a shortlist of runners-up, and
the next steps score only those, for as long as the best of them still gains about as much as they did then.

Attributes that help only together, as in an exclusive or, show nothing alone. `best_pair` looks for two such.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.sampling.chance import Signal, critical_z, signals
from rsql.sampling.sampler import Sampler

_SHORTLIST = 10  # about as many attributes as a reduct of a large table has
_STALE_BELOW = 1 / 2  # of the runners-up's gain at the last full scan; below it, another attribute may be better
_RUNNER_UP_Z = 1 / 2  # of the critical z; an attribute's z often rises once others are chosen

_PAIR_ATTRIBUTES = 150  # which make about 11,000 pairs, as many as one query can score on the smallest sample
_PAIR_NEEDS = 1.5  # times the paired rows that one attribute needs, since a pair splits the blocks further
_NOMINEES = 8  # the pairs that go from the small sample to the larger, since noise may hide the best
# The chance of admitting an irrelevant pair. A pair brings in two attributes on thin evidence, so it is strict.
_PAIR_LEVEL = 0.0002


class _Scored(NamedTuple):
    attribute: int
    signal: Signal


def significant_attributes(
    sampler: Sampler, chosen: AttributeSet, level: float, least_gain: float = 0, accept_if_no_conflicts: bool = False
) -> Iterator[int]:
    """Yields the attributes to add to `chosen`, in order. `level` is the chance that a step admits an irrelevant one.

    With `accept_if_no_conflicts`, an attribute that leaves no conflict in the whole table is taken whatever its odds.
    """
    backend, everything = sampler.table.backend, sampler.table.everything
    critical = critical_z(level, len(everything))
    shortlist: list[int] = []
    shortlist_gain = 0.0
    has_retried = False
    while chosen != everything and sampler.rows.size:
        backend.progress(f"choosing column {len(chosen) + 1}")
        candidates = shortlist or list(everything - chosen)
        found = signals(sampler.rows, chosen, each_alone(candidates), sampler.weight)
        ranked = sorted(map(_Scored, candidates, found), key=lambda scored: -scored.signal.excess)
        if accept_if_no_conflicts and sampler.is_whole and not all(signal.conflicts for signal in found):
            passing = [scored for scored in ranked if not scored.signal.conflicts and scored.signal.expected]
        else:
            passing = [scored for scored in ranked if scored.signal.z > critical and scored.signal.gain >= least_gain]

        if shortlist and (not passing or passing[0].signal.gain < _STALE_BELOW * shortlist_gain):
            shortlist = []
            continue
        if not passing:
            # The sample may have grown too thin to show anything, so it gets one more chance. `paired_rows` is
            # counted after the split, which leaves about half of those that there are.
            if has_retried or not sampler.refresh(chosen, 2 * max(signal.paired_rows for signal in found)):
                return
            has_retried = True
            continue

        best, signal = passing[0]
        if not shortlist:
            shortlist_gain = min(scored.signal.gain for scored in passing[:_SHORTLIST])
        leaders = ranked[: _SHORTLIST + 1]
        shortlist = [each for each, own in leaders if each != best and own.z > _RUNNER_UP_Z * critical]
        chosen, has_retried = chosen.plus(best), False
        yield best
        if not signal.conflicts and sampler.is_whole:
            return
        sampler.refresh(chosen, min(signal.paired_rows, signal.conflicts))


def paired_rows(sampler: Sampler, attributes: AttributeSet) -> float:
    """How many of the sample's rows share a mixed block of these attributes with an earlier one."""
    return signals(sampler.rows, attributes, [EMPTY], sampler.weight)[0].paired_rows


def best_pair(sampler: Sampler, chosen: AttributeSet, among: AttributeSet, least_gain: float = 0) -> AttributeSet:
    """Two attributes that help beyond chance when added to `chosen` together, or none.

    There are many pairs, so a small sample nominates a few, and the sampler's own rows test those.
    """
    rows = sampler.rows
    pairs = list(map(AttributeSet.of, combinations(list(among - chosen)[:_PAIR_ATTRIBUTES], 2)))
    if not pairs or not rows.size:
        return EMPTY
    rows.backend.progress(f"trying pairs of columns: {len(pairs):,}")
    nominees, affordable = pairs, rows.backend.budget.sample_size(len(pairs), capped=False)
    if rows.size > affordable:
        # Half of what is affordable, since a pair has two keys to group by.
        small = Sampler(rows, affordable // 2, sampler.seed + 1)
        if chosen:
            small.refresh(chosen, paired_rows(small, chosen) / _PAIR_NEEDS)
        z = dict(zip(pairs, (signal.z for signal in signals(small.rows, chosen, pairs)), strict=True))
        nominees = sorted(pairs, key=lambda pair: -z[pair])[:_NOMINEES]
    signal, pair = max(zip(signals(rows, chosen, nominees), nominees, strict=True), key=lambda scored: scored[0].z)
    is_significant = signal.z > critical_z(_PAIR_LEVEL, len(pairs))
    return pair if is_significant and signal.excess >= least_gain * signal.paired_rows else EMPTY
