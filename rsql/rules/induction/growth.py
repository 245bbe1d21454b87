"""Grows many rules at once by hill climbing. One query counts every move of every rule."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.table import CodedTable
from rsql.queries.text import aliased, chained, numbered, pick
from rsql.rules.induction.features import Features, Mask

Array = NDArray[np.float64]

_MOVES = 10
_LEAST_CAUTION = 1
_FEW_VALUES = 7
_FULL = 100  # the worth of a row, in the whole numbers that SQL adds up


class Aim(NamedTuple):
    """What a row is worth to a climber, by what the chosen rules do with it now.

    A row of the climber's class that they get wrong is worth _FULL; one of another class that they get right
    costs _FULL.
    """

    by_default: int  # its own class, right only thanks to the default
    by_rule: int  # its own class, already right by a rule
    lost_anyway: int  # another class, already wrong
    covered: int  # 0 hides the rows that any rule covers, as they are from a rule that is tried last


BROAD, MEND, LAST = Aim(_FULL, 5, _FULL, 1), Aim(1, 1, _FULL // 2, 1), Aim(0, 0, _FULL // 2, 0)


@dataclass
class Climber:
    """A rule on the move. Its score is good / (good + bad + caution).

    High caution favours general rules. It falls whenever no move helps, so the rule gets purer by steps.
    """

    decision: int
    mask: Mask
    aim: Aim
    caution: float = 0
    replaces: int = -2  # a chosen rule whose rows count as wanted
    pinned: int = -1  # a feature that the first moves leave alone


class Grower:
    def __init__(self, features: Features, rows: CodedTable, max_length: int) -> None:
        self.features, self.rows, self.max_length = features, rows, max_length
        widths = np.array([feature.width for feature in features.features])
        self.slots = np.arange(widths.max())
        self.real = self.slots < widths[:, None]
        self.ordered = np.array([feature.ordered for feature in features.features])
        self.many_valued = ~self.ordered & (widths > _FEW_VALUES)

    def counts(self, state: str, climbers: Sequence[Climber]) -> tuple[Array, Array]:
        """Good and bad rows (climber x feature x slot) among those that meet all the rule's other conditions.

        `state` has the rows, with `decider`, the number of the rule that decides each or -1, and `is_right`.
        """
        features, dialect = self.features, self.rows.backend.dialect
        fields, words = features.layout.fields, features.layout.words
        rules = features.constants(
            [c.mask for c in climbers],
            climber=range(len(climbers)),
            claim=[c.decision for c in climbers],
            replaces=[c.replaces for c in climbers],
            **{name: [getattr(c.aim, name) for c in climbers] for name in Aim._fields},
        )
        broken = numbered("x", (f"({word} & f{at})" for at, word in enumerate(words)))
        misses = chained("+", [f"CAST({dialect.bit_count(bits)} AS INTEGER)" for bits in broken.values()])
        near = (
            f"SELECT climber, {', '.join(words)}, {misses} AS misses, {aliased(broken)}, "
            f"w * CASE WHEN d <> claim THEN 0 WHEN NOT is_right OR decider = replaces THEN {_FULL} "
            "WHEN decider < 0 THEN by_default ELSE by_rule END AS good, "
            f"w * CASE WHEN d = claim THEN 0 WHEN is_right OR decider = replaces THEN {_FULL} "
            f"ELSE lost_anyway END AS bad FROM {state} AS t CROSS JOIN {rules} "
            f"WHERE {misses} <= 1 AND (covered = 1 OR decider < 0)"
        )
        # A row that meets every condition counts for each feature; one that misses one, only for that one.
        places = dialect.constants("places", {"word": [f.word for f in fields], "mask": [f.mask for f in fields]})
        own_word = pick("word", [str(at) for at in range(1, len(words))], words)
        missed_word = " ".join(f"WHEN {bits} <> 0 THEN {at}" for at, bits in enumerate(broken))
        span = len(words) * 64 + len(self.slots)
        found = self.rows.backend.query(
            f"WITH rsql_near AS ({near}) "
            f"SELECT climber * {span} + word * 64 + {dialect.bit_count('(slot - 1)')}, "
            "CAST(SUM(good) AS BIGINT), CAST(SUM(bad) AS BIGINT) FROM ("
            f"SELECT climber, word, {own_word} & mask AS slot, good, bad "
            f"FROM rsql_near CROSS JOIN {places} WHERE misses = 0 UNION ALL "
            f"SELECT climber, CASE {missed_word} END, {chained('|', list(broken))}, good, bad "
            "FROM rsql_near WHERE misses = 1) AS t GROUP BY climber, word, slot"
        )
        table = np.fromiter(chain.from_iterable(found), np.int64, 3 * len(found)).reshape(-1, 3)
        by_bit = np.zeros((2, len(climbers), span))
        by_bit.reshape(2, -1)[:, table[:, 0]] = table[:, 1:].T
        starts = np.array([field.word * 64 + field.shift for field in fields])
        good, bad = by_bit[:, :, starts[:, None] + self.slots] * self.real
        return good / _FULL, bad / _FULL

    def starts(
        self, state: str, teams: dict[tuple[int, Aim], int], seeds: Sequence[tuple[int, int]], rng: random.Random
    ) -> list[Climber]:
        """For each class and aim, one climber from nothing and the rest from a promising condition each."""
        blank = (0,) * len(self.features.features)
        climbers = [Climber(decision, blank, aim) for decision, aim in teams]
        for first, size, good, bad in zip(list(climbers), teams.values(), *self.counts(state, climbers), strict=True):
            first.caution = max(good[0].sum(), _LEAST_CAUTION)
            rows = good + bad
            promise = good**2 / np.maximum(rows, 1) * (rows < rows[0].sum()) + 1e-9 * self.real
            picks = rng.choices(range(promise.size), np.ravel(promise).tolist(), k=size - 1)
            openings = [self._around(*divmod(pick, len(self.slots))) for pick in dict.fromkeys(picks)]
            for feature, forbidden in [*openings, *rng.sample(seeds, min(len(seeds), 3))]:
                mask = (*blank[:feature], forbidden, *blank[feature + 1 :])
                caution = first.caution * rng.choice((3, 1, 0.3))
                climbers.append(Climber(first.decision, mask, first.aim, caution, pinned=feature))
        return climbers

    def _around(self, feature: int, slot: int) -> tuple[int, int]:
        """The condition that allows one slot or, on a fine scale, its neighbourhood."""
        width = self.features.features[feature].width
        reach = width // 8 if self.ordered[feature] and slot else 0
        allowed = range(max(slot - reach, min(slot, 1)), slot + reach + 1)
        return feature, sum(1 << other for other in range(width) if other not in allowed)

    def climb(self, state: str, climbers: list[Climber], per_error: float) -> list[tuple[int, Mask]]:
        """Every rule that the climbers pass through, as (decision, mask). An error saved is worth `per_error` bits."""
        visited = {(c.decision, c.mask): None for c in climbers if any(c.mask)}
        for move in range(_MOVES):
            if not climbers:
                break
            good, bad = self.counts(state, climbers)
            moved = []
            for climber, own_good, own_bad in zip(climbers, good, bad, strict=True):
                climber.pinned = climber.pinned if move < 2 else -1
                kept = self._move(climber, own_good, own_bad)
                if kept and (climber.decision, climber.mask) not in visited:
                    visited[climber.decision, climber.mask] = None
                    # A rule too narrow to pay for itself would only get narrower.
                    if kept * per_error > self.features.bits(climber.mask) / 2:
                        moved.append(climber)
            climbers = moved
        return list(visited)

    def _move(self, climber: Climber, good: Array, bad: Array) -> float:
        """Gives one feature its best condition, given the others. Returns the good rows left; 0 if no move helps."""
        current = (np.array(climber.mask)[:, None] >> self.slots & 1 == 0) & self.real
        unused = np.array(climber.mask) == 0
        rows = good + bad
        kept, matched = (good * current)[0].sum(), (rows * current)[0].sum()
        if not kept:
            return 0
        while True:
            score = kept / (matched + climber.caution)
            allowed = self._best_slots(good - score * rows, rows)
            scores = (good * allowed).sum(axis=1) / ((rows * allowed).sum(axis=1) + climber.caution)
            scores[self.many_valued & ~_beyond_chance(good, rows, allowed)] = 0
            # At an equal score, a condition is better gone.
            free = good.sum(axis=1) / (rows.sum(axis=1) + climber.caution) * (1 + 1e-6)
            dropping = ~unused & (free >= scores)
            scores = np.where(dropping, free, scores)
            if (~unused).sum() >= self.max_length:
                scores[unused] = 0
            if climber.pinned >= 0:
                scores[climber.pinned] = 0
            best = int(scores.argmax())
            if scores[best] > score * (1 + 1e-9):
                forbidden = 0 if dropping[best] else int(((self.real & ~allowed)[best] << self.slots).sum())
                climber.mask = (*climber.mask[:best], forbidden, *climber.mask[best + 1 :])
                return float((good * (self.real if dropping[best] else allowed))[best].sum())
            if climber.caution <= _LEAST_CAUTION:
                return 0
            climber.caution = max(climber.caution / 3, _LEAST_CAUTION)

    def _best_slots(self, gains: Array, rows: Array) -> NDArray[np.bool_]:
        """For each feature, the slots with the highest total gain: any set, or for an ordered one a range."""
        chosen = gains > 0
        seen = rows > 0
        # Values that no row has here go with the majority, which keeps the condition short.
        chosen |= ~seen & self.real & (2 * chosen.sum(axis=1) > seen.sum(axis=1))[:, None]
        if self.ordered.any():
            scale = gains[self.ordered]
            totals = np.cumsum(scale, axis=1)
            rises = totals - np.minimum.accumulate(totals, axis=1)
            end = rises.argmax(axis=1)[:, None]
            start = np.where(self.slots <= end, totals, np.inf).argmin(axis=1)[:, None]
            inside = (self.slots > start) & (self.slots <= end)
            # Open an end beyond which there are no rows.
            occupied = seen[self.ordered] & (self.slots > 0)
            inside |= (
                (self.slots > 0) & (self.slots <= start) & ~(occupied & (self.slots <= start)).any(axis=1)[:, None]
            )
            inside |= (self.slots > end) & ~(occupied & (self.slots > end)).any(axis=1)[:, None]
            only_missing = (scale[:, 0] > rises.max(axis=1))[:, None]
            chosen[self.ordered] = np.where(only_missing, self.slots == 0, inside) & self.real[self.ordered]
        return chosen


def _information(part: Array, whole: Array) -> Array:
    """The bits that tell which `part` of the `whole`."""

    def spread(count: Array) -> Array:
        return count * np.log2(np.maximum(count, 1e-9))

    return spread(whole) - spread(part) - spread(whole - part)


def _beyond_chance(good: Array, rows: Array, allowed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each set of values tells more about the rows than it takes to name. Some set always seems to help."""
    inside, matched = (good * allowed).sum(axis=1), (rows * allowed).sum(axis=1)
    wanted, total, seen = good.sum(axis=1), rows.sum(axis=1), rows > 0
    left = _information(inside, matched) + _information(wanted - inside, total - matched)
    return _information(wanted, total) - left > _information(1.0 * (seen & allowed).sum(axis=1), 1.0 * seen.sum(axis=1))
