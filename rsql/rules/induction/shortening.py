"""Looks for a shorter list that makes no more errors in any cell.

The later branches of a CASE expression are not true on their own. A list of rules that are needs more of them, and
longer ones. So here the order and the default are free, and the list is built anew from the front, by a beam search.

A rule is pure if its decision is at least as good as the present prediction in every cell that it would decide. A state
is the rules chosen so far, and a cover: pure rules that between them match all the remaining cells. Its length is that
of those rules and the cover together, less the cover's largest class, which would be the default. Choosing a rule of
the cover takes its cells away. Others may then lose conditions and still be pure, which makes some of them needless.

Sets of cells are the bits of Python integers, heaviest cell first.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from rsql.coded.attribute_sets import set_bits
from rsql.rules.induction.cells import Box, BoxList, BoxRule, Cells, Flags, with_mask

_BEAM = 3
_MOST_COVERING = 20  # rules for one class; a class that needs more can only be the default
# The search stops after it has read so many cells, as bits, which bounds its time on a table with no short list.
_MOST_WORK = 10**10
_OVERHEAD_CELLS = 10_000  # an operation on sets costs at least as much as reading about so many


class _PureRule(NamedTuple):
    rule: BoxRule  # with as few conditions as keep it pure
    widest: Box  # and with each of those as wide as it can be
    matched: int  # the cells of the widest


class _State(NamedTuple):
    chosen: tuple[BoxRule, ...]
    remaining: int
    covers: dict[int, list[_PureRule]]  # for each class that is predicted for some remaining cell


def shortest_list(cells: Cells, rules: BoxList, max_length: int) -> BoxList | None:
    """The shortest that the search finds, which may be no shorter than `rules`."""
    return _Shortener(cells, rules, max_length).search()


class _Shortener:
    def __init__(self, cells: Cells, rules: BoxList, max_length: int) -> None:
        self._cells, self._rules, self._max_length, self._work = cells, rules, max_length, 0
        numbers, weights, predicted = cells.cell_numbers, cells.weights, cells.predictions(rules)
        order = np.argsort(-np.bincount(numbers, weights), kind="stable")
        groups = np.unique(numbers, return_index=True)[1][order]  # one of each cell
        self._parts, self._cost = [parts[groups] for parts in cells.parts], len(order) + _OVERHEAD_CELLS

        def size(wanted: Flags) -> np.ndarray:
            return np.bincount(numbers, weights * wanted)[order]

        # The commonest first, which makes it the default where that costs nothing.
        classes = sorted(set(predicted.tolist()), key=lambda decision: -weights[predicted == decision].sum())
        right = size(cells.decisions == predicted)
        self._predicted = {decision: _bits(predicted[groups] == decision) for decision in classes}
        self._barred = {decision: _bits(size(cells.decisions == decision) < right) for decision in classes}
        self._all = (1 << len(order)) - 1
        self._in_part = [
            [_bits(parts == part) for part in range(partition.size)]
            for parts, partition in zip(self._parts, cells.partitions, strict=True)
        ]
        self._in_mask: dict[tuple[int, int], int] = {}
        self._conditions = [(at, mask) for at in range(len(cells.partitions)) for mask in self._masks(at)]

    def _masks(self, at: int) -> list[int]:
        """The conditions that a rule is grown from, each with its opposite."""
        partition = self._cells.partitions[at]
        masks = [1]
        if partition.column.takes_sets:
            masks += [*(1 << part for part in range(partition.size)), *(rule.box[at] for rule in self._rules.rules)]
        masks += [partition.everything & ~mask for mask in masks]
        if partition.column.is_ordered:
            below = [partition.span(1, last) for last in range(1, partition.size - 1)]
            masks = [*below, *(partition.present - mask for mask in below), *masks]
        return [mask for mask in dict.fromkeys(masks) if mask & partition.everything and mask != partition.everything]

    def search(self) -> BoxList | None:
        beam, best = [_State((), self._all, {})], None
        while beam and self._work < _MOST_WORK:
            beam = list(map(self._with_new_covers, beam))
            children = {child.remaining: child for state in beam for child in self._children(state)}
            ranked = sorted(children.values(), key=self._length)
            best = min([*([best] if best else []), *beam, *ranked[:1]], key=lambda state: self._length(state)[:2])
            beam = [child for child in ranked if len(child.chosen) < self._length(best)[0]][:_BEAM]
        if best is None or not best.covers or math.isinf(self._length(best)[0]):
            return None
        default = self._default(best)
        others = (pure for decision, cover in best.covers.items() if decision != default for pure in cover)
        return BoxList((*best.chosen, *(pure.rule._replace(box=pure.widest) for pure in others)), default)

    def _cover_size(self, state: _State, decision: int) -> float:
        cover = state.covers[decision]
        missed = state.remaining & self._predicted[decision] & ~reduce(or_, (pure.matched for pure in cover), 0)
        return math.inf if missed else len(cover)

    def _default(self, state: _State) -> int:
        return max(state.covers, key=lambda decision: self._cover_size(state, decision))

    def _length(self, state: _State) -> tuple[float, int, int]:
        """The rules of the list that a state stands for; and to break ties, its conditions and all the covers."""
        default = self._default(state)
        others = [decision for decision in state.covers if decision != default]
        boxes = [rule.box for rule in state.chosen] + [pure.widest for each in others for pure in state.covers[each]]
        rules = len(state.chosen) + sum(self._cover_size(state, decision) for decision in others)
        return rules, sum(len(self._cells.tested(box)) for box in boxes), sum(map(len, state.covers.values()))

    def _children(self, state: _State) -> Iterator[_State]:
        for chosen in (pure for cover in state.covers.values() for pure in cover):
            remaining = state.remaining & ~chosen.matched
            if not remaining or self._work > _MOST_WORK:
                continue
            covers = {}
            for decision, cover in state.covers.items():
                if wanted := remaining & self._predicted[decision]:
                    is_freer = chosen.matched & state.remaining & self._barred[decision]
                    pool = self._loosened((pure.rule for pure in cover), remaining) if is_freer else cover
                    covers[decision] = self._fewest(pool, wanted)
            yield _State((*state.chosen, chosen.rule._replace(box=chosen.widest)), remaining, covers)

    def _with_new_covers(self, state: _State) -> _State:
        """Each class's cover is chosen from its old one, from the list's own rules, and from rules grown anew."""
        covers = {}
        for decision, predicted in self._predicted.items():
            if wanted := predicted & state.remaining:
                barred = self._barred[decision] & state.remaining
                own = (r for r in self._rules.rules if r.decision == decision and not self._matched(r.box, barred))
                pool = [*state.covers.get(decision, ()), *self._loosened(own, state.remaining)]
                covers[decision] = self._fewest([*self._grown_cover(decision, wanted, state.remaining), *pool], wanted)
        return state._replace(covers=covers)

    def _fewest(self, pool: Sequence[_PureRule], wanted: int) -> list[_PureRule]:
        """Drops each rule whose wanted cells the others match, narrowest first."""
        self._work += 4 * len(pool) * self._cost
        pool = sorted(
            pool, key=lambda pure: ((pure.matched & wanted).bit_count(), -len(self._cells.tested(pure.widest)))
        )
        later = [0]
        for pure in reversed(pool[1:]):
            later.append(later[-1] | pure.matched)
        kept = []
        for pure in pool:
            if pure.matched & wanted & ~later.pop():
                kept.append(pure)
                wanted &= ~pure.matched
        return kept[::-1]

    def _grown_cover(self, decision: int, wanted: int, remaining: int) -> Iterator[_PureRule]:
        for _ in range(_MOST_COVERING):
            grown = wanted and self._loosened([BoxRule(self._grown(decision, wanted, remaining), decision)], remaining)
            if not grown:
                return
            yield grown[0]
            wanted &= ~grown[0].matched

    def _grown(self, decision: int, wanted: int, remaining: int) -> Box:
        """A pure box around the heaviest wanted cell. Each step adds the condition with the most gain, as in FOIL."""
        cell, box, barred = next(iter(set_bits(wanted & -wanted))), self._cells.everything, self._barred[decision]
        barred &= remaining
        conditions = [(at, mask) for at, mask in self._conditions if mask >> int(self._parts[at][cell]) & 1]
        while barred:
            self._work += 4 * len(conditions) * self._cost
            good, bad, gains = wanted.bit_count(), barred.bit_count(), {}
            for condition in conditions:
                inside = self._in(*condition)
                if (bad_inside := (barred & inside).bit_count()) < bad:
                    good_inside = (wanted & inside).bit_count()
                    precision = good_inside / (good_inside + bad_inside)
                    gains[condition] = good_inside * math.log(precision * (good + bad) / good)
            conditions = list(gains)
            at, mask = max(conditions, key=gains.__getitem__)
            inside = self._in(at, mask)
            box, wanted, barred = with_mask(box, at, box[at] & mask), wanted & inside, barred & inside
        return box

    def _loosened(self, rules: Iterable[BoxRule], remaining: int) -> list[_PureRule]:
        """Those that are then short enough."""
        loosened = []
        for box, decision in rules:
            barred = self._barred[decision] & remaining
            for at in self._cells.tested(box):
                near = self._matched(with_mask(box, at, self._cells.everything[at]), barred)
                pure = (mask for mask in self._cells.partitions[at].looser(box[at]) if not near & self._in(at, mask))
                box = with_mask(box, at, next(pure, box[at]))
            widest = box
            for at in self._cells.tested(box):
                near = self._matched(with_mask(widest, at, self._cells.everything[at]), barred)
                widest = with_mask(widest, at, self._widest(at, box[at], near))
            if len(self._cells.tested(box)) <= self._max_length:
                loosened.append(_PureRule(BoxRule(box, decision), widest, self._matched(widest, self._all)))
        return loosened

    def _widest(self, at: int, mask: int, barred: int) -> int:
        partition = self._cells.partitions[at]
        self._work += partition.size * self._cost
        free = sum(1 << part for part, inside in enumerate(self._in_part[at]) if not inside & barred)
        if partition.column.takes_sets:
            return free & partition.everything
        while partition.ends(mask) and (wider := (mask << 1 | mask >> 1) & free & partition.present | mask) != mask:
            mask = wider
        return mask

    def _in(self, at: int, mask: int) -> int:
        if (at, mask) not in self._in_mask:
            self._in_mask[at, mask] = reduce(or_, (self._in_part[at][part] for part in set_bits(mask)), 0)
        return self._in_mask[at, mask]

    def _matched(self, box: Box, among: int) -> int:
        tested = self._cells.tested(box)
        self._work += len(tested) * self._cost
        return reduce(and_, (self._in(at, box[at]) for at in tested), among)


def _bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
