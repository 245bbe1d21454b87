"""Forward selection on a sample: adds attributes while they sort the decisions better than chance."""

from collections.abc import Iterator

from rsql.coded.layout import members
from rsql.coded.signal import Sampler, Signal, critical, signals

_SHORTLIST = 10


def significant_steps(
    sampler: Sampler, chosen: int, level: float, least: float = 0, finish_early: bool = False
) -> Iterator[int]:
    """Yields attributes that help with error probability `level`, by at least `least` impurity for each row.

    Scoring every column at every step is the main cost, so it rescans only the runners-up while one of
    them still helps about as much as was hoped. With `finish_early`, an attribute that leaves no conflict is taken
    whatever its odds.
    """
    backend, everything = sampler.table.backend, sampler.table.layout.everything
    bar = critical(level, everything.bit_count())
    shortlist: list[int] = []
    hoped, looked_again = 0.0, False
    while chosen != everything and sampler.rows.size:
        backend.progress(f"choosing column {chosen.bit_count() + 1}")
        candidates = shortlist or list(members(everything & ~chosen))
        found = signals(
            sampler.rows, chosen, [1 << attribute for attribute in candidates], "w" if sampler.weighted else "1"
        )
        ranked = sorted(zip(candidates, found, strict=True), key=lambda scored: -scored[1].excess)
        helping = [(a, signal) for a, signal in ranked if signal.z > bar and _gain(signal) >= least]
        if finish_early and sampler.whole and not min(signal.conflicts for signal in found):
            helping = [(a, signal) for a, signal in ranked if not signal.conflicts and signal.expected]
        if shortlist and (not helping or _gain(helping[0][1]) < hoped / 2):
            shortlist = []
        elif helping:
            best, signal = helping[0]
            if not shortlist:
                hoped = min(_gain(runner_up) for _, runner_up in helping[:_SHORTLIST])
            shortlist = [a for a, runner_up in ranked[: _SHORTLIST + 1] if a != best and runner_up.z > bar / 2]
            chosen, looked_again = chosen | 1 << best, False
            yield best
            if not signal.conflicts and sampler.whole:
                return
            sampler.follow(chosen, min(signal.paired_rows, signal.conflicts))
        elif looked_again or not sampler.follow(chosen, max(signal.paired_rows for signal in found) * 2):
            return
        else:
            looked_again = True


def _gain(signal: Signal) -> float:
    return signal.excess / max(signal.paired_rows, 1)
