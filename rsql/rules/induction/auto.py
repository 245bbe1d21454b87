"""The default rules: grown in rounds on a sample, kept only if they pay for themselves, counted on every row."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rsql.binning.histograms import histograms
from rsql.binning.local import equal_frequency
from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable, merged
from rsql.errors import TimeLimitError
from rsql.prepare.bins import Bins
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.queries.text import batches
from rsql.rules.induction.features import SLOTS, Features
from rsql.rules.induction.growth import BROAD, LAST, MEND, Aim, Climber, Grower
from rsql.rules.induction.selection import Candidate, Choice, Pool
from rsql.rules.models.rule import Rule
from rsql.sampling.chance import critical_z, signals
from rsql.sampling.sampler import Sampler
from rsql.sampling.samples import sample_rows
from rsql.sampling.steering import best_pair

_SAMPLE_ROWS = 25_000
_COLUMNS = 60
_FINE_BINS = 20
_CLIMBERS = 24
_ROUNDS = 40
_PATIENCE = 2
_NARROW_WORDS = 4
_LEAST_LIFT = 2
_WORK = 500_000_000  # rows x climbers x features, summed over the rounds


def auto_rules(
    prepared: Prepared,
    refine: Sequence[str],
    seed: int,
    max_length: int,
    min_support: int,
    min_confidence: float,
    wanted: Any,
) -> tuple[list[Rule], Any, bool, Prepared]:
    """The rules, the default decision, whether the search ended by itself, and the table with `refine` cut finer.

    With a `wanted` decision the rules are for it alone, and need only make it much likelier than usual.
    If time runs out before there is a first choice of rules, there are none, and the default is None.
    """
    try:
        encoding = Encoding(_finer(prepared, refine))
        return *_search(encoding, seed, max_length, min_support, min_confidence, wanted, prepared), encoding.prepared
    except TimeLimitError:
        return [], None, False, prepared


def _search(
    encoding: Encoding,
    seed: int,
    max_length: int,
    min_support: int,
    min_confidence: float,
    wanted: Any,
    coarse: Prepared,
) -> tuple[list[Rule], Any, bool]:
    table, backend = encoding.table, encoding.backend
    sizes, rules, finished = table.class_sizes(), [], True
    decisions, default = encoding.target.decode(sizes), sizes.most_common(1)[0][0]
    target = next((code for code, decision in decisions.items() if decision == wanted), None)
    training, size = table, table.total
    if target is not None:
        # After this thinning, a rule is right more often than wrong exactly if its confidence passes the bar.
        bar = min(0.5, max(min_confidence, _LEAST_LIFT * sizes[target] / table.total))
        training, size = sample_rows(table.against_the_rest(target), bar / (1 - bar), seed + 1, only=0), sizes[target]
    sampler = Sampler(training, _SAMPLE_ROWS, seed)
    attributes, pair = _screen(sampler)
    features = Features(encoding, sampler.rows, attributes)
    sampled = sampler.rows.class_sizes()
    if features.features and len(sampled) > 1 and max_length and (wanted is None or target is not None):
        rows = CodedTable.stored(
            backend, features.layout, merged(features.layout, features.select(sampler.rows)), table.total, ""
        )
        seeds = [s for attribute in pair for s in _seeds(features, attribute, coarse.conditions[attribute])]
        share = (sampled.total() if target is None else sampled[1]) / size
        learner = _Learner(features, rows, max_length, min_support * share, min_confidence, seed, target is not None)
        finished = learner.learn(seeds)
        rules, default = learner.choice.rules, learner.choice.default if target is None else default
        rules = rules if target is None else [(target, mask) for _, mask in rules]
    with backend.overtime():
        counted = zip(rules, _recount(features, table, rules), strict=True)
        spelled = [
            Rule.counted(features.conditions(mask), decisions[d], *counts, sizes[d], table.total)
            for (d, mask), counts in counted
        ]
    return spelled, decisions[default], finished


def _finer(prepared: Prepared, names: Sequence[str]) -> Prepared:
    """Bins chosen for a whole column are too coarse for a rule, which may want a cut that matters only locally."""
    attributes = [attribute for attribute in prepared.conditions if attribute.name in names]
    fine = min(_FINE_BINS, max(10, prepared.rows.total // 100))
    finer: dict[str, Bins] = {}
    for attribute, histogram in zip(
        attributes, histograms(prepared.facts, [a.column for a in attributes]), strict=True
    ):
        assert attribute.bins
        cuts = {*attribute.bins.cuts, *histogram.cuts(equal_frequency(histogram.counts, fine))}
        finer[attribute.name] = replace(attribute.bins, cuts=tuple(sorted(cuts)))
    # A range needs a slot for each bin, so of too many cuts only every few are offered.
    for name, bins in ((a.name, finer.get(a.name, a.bins)) for a in prepared.conditions):
        if bins and len(bins.cuts) > SLOTS - 2:
            finer[name] = replace(bins, cuts=bins.cuts[:: -(-len(bins.cuts) // (SLOTS - 2))], names=None)
    return prepared.with_bins(finer)


def _screen(sampler: Sampler) -> tuple[list[int], AttributeSet]:
    """The attributes worth growing rules on, and a pair among them that matters only together."""
    width = len(sampler.table.layout.fields)
    if not width:
        return [], EMPTY
    alone = signals(sampler.rows, EMPTY, each_alone(range(width)))
    quiet = AttributeSet.of(a for a, signal in enumerate(alone) if signal.z < critical_z(0.01, width))
    pair = best_pair(sampler, EMPTY, quiet)
    # A column of many values is slow to search and easy to overfit, so it must show promise alone.
    hopeful = [a for a, field in enumerate(sampler.table.layout.fields) if field.width <= 6 or a not in quiet]
    strongest = sorted(hopeful, key=lambda attribute: -alone[attribute].z)[:_COLUMNS]
    return sorted({*strongest, *pair}), pair


def _seeds(features: Features, attribute: int, coarse: Attribute) -> list[tuple[int, int]]:
    """Opening conditions on an attribute that shows no promise alone: one for each of its bins or values."""
    seeds = []
    fine = features.encoding.books[attribute].attribute.bins
    for at, feature in enumerate(features.features):
        if feature.attribute == attribute:
            edges: Sequence[int] = range(feature.width + 1)
            if fine and coarse.bins and feature.ordered:
                edges = [1, *(bisect_left(fine.cuts, cut) + 2 for cut in coarse.bins.cuts), feature.width]
            everything = (1 << feature.width) - 1
            seeds += [(at, everything & ~((1 << end) - (1 << start))) for start, end in pairwise(edges)]
    return seeds


class _Learner:
    def __init__(
        self,
        features: Features,
        rows: CodedTable,
        max_length: int,
        min_support: float,
        min_confidence: float,
        seed: int,
        one_sided: bool,
    ) -> None:
        """`one_sided`: rules only for decision 1, with 0 as the default."""
        self.features, self.rows, self.backend = features, rows, rows.backend
        self.limits, self.rng = (min_support, min_confidence), random.Random(seed)
        self.grower = Grower(features, rows, max_length)
        self.sizes = rows.class_sizes()
        self.one_sided, self.defaults = one_sided, [0] if one_sided else [d for d, _ in self.sizes.most_common(2)]
        self.choice = Choice([], self.defaults[0], self.sizes.total() - self.sizes[self.defaults[0]], math.inf)

    def learn(self, seeds: Sequence[tuple[int, int]]) -> bool:
        """Each round grows rules for the rows that the chosen ones leave, then chooses again."""
        features, idle, finished = self.features, 0, False
        pool: Pool | None = None
        spare: list[Candidate] = []
        # A rule that matches every row makes the pool count the rows that no other rule matches.
        anything: Candidate = (self.choice.default, (0,) * len(features.features))
        rounds = max(6, min(_ROUNDS, _WORK // (self.rows.size * _CLIMBERS * len(features.features) * 2)))
        baseline = self.choice.errors
        with suppress(TimeLimitError):
            for _ in range(rounds):
                self.backend.progress(f"growing rules: {len(self.choice.rules)} so far")
                with self.backend.scope():
                    grown = self._grow(seeds, pool.per_error(self.choice.errors) if pool else math.inf)
                candidates = list(dict.fromkeys([anything, *self.choice.rules, *spare, *grown]))
                pool = Pool(features, self.rows, candidates, *self.limits)
                before = self.choice
                self.choice, tried = pool.best(before, self.defaults)
                spare = list(dict.fromkeys([*tried, *pool.broadest(self.choice.default)]))
                idle = idle + 1 if self.choice.bits > before.bits * 0.998 - 2 else 0
                # Where rules explain nearly everything, the errors left are likelier exceptions than noise.
                # Looking longer for them is cheap while the rows are few words wide.
                thorough = 0 < 8 * self.choice.errors < baseline and len(features.layout.words) <= _NARROW_WORDS
                if idle >= _PATIENCE * (2 if thorough else 1):
                    break
            finished = True
        if pool is None:
            self.backend.check_time()
        else:
            self.choice = pool.illustrated(self.choice, 2)
        return finished

    def _state(self) -> str:
        """The rows, each with the rule that decides it and whether rightly."""
        rules, words = self.choice.rules, ", ".join(self.features.layout.words)
        tests = " ".join(f"WHEN {self.features.test(mask)} THEN {at}" for at, (_, mask) in enumerate(rules))
        decided = (
            f"SELECT t.*, {f'CASE {tests} ELSE -1 END' if rules else '-1'} AS decider FROM {self.rows.relation} AS t"
        )
        claims = {"number": range(-1, len(rules)), "claim": [self.choice.default, *(d for d, _ in rules)]}
        return self.backend.materialize(
            f"SELECT {words}, d, w, decider, d = claim AS is_right FROM ({decided}) AS t "
            f"JOIN {self.backend.dialect.constants('claims', claims)} ON number = decider"
        )

    def _grow(self, seeds: Sequence[tuple[int, int]], per_error: float) -> list[Candidate]:
        state, rng = self._state(), self.rng
        needs: Counter[tuple[int, Aim]] = Counter()
        for decision, uncovered, is_right, size in self.backend.query(
            f"SELECT d, decider < 0, is_right, SUM(w) FROM {state} AS t GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
        ):
            if self.one_sided and decision == 0:
                continue
            if not is_right:
                needs[decision, MEND if self.choice.rules else BROAD] += int(size)
            if uncovered and self.choice.rules and not is_right:
                needs[decision, LAST] += int(size)
            if uncovered and is_right:
                # Another default might need fewer rules, but only if this class has some to offer.
                needs[decision, BROAD] += min(int(size), int(self.choice.errors) + 10 * len(self.choice.rules))
        climbers = []
        if needs:
            teams = Counter(rng.choices(list(needs), [math.sqrt(size) for size in needs.values()], k=_CLIMBERS))
            teams.update([need for need, _ in needs.most_common(2 * _CLIMBERS) if need not in teams])
            climbers = self.grower.starts(state, teams, seeds, rng)
        chosen = list(enumerate(self.choice.rules))
        for at, (decision, mask) in rng.sample(chosen, min(len(chosen), _CLIMBERS // 2)):
            caution = self.sizes[decision] * rng.choice((0.3, 0.03, 0.003)) + 2
            climbers.append(Climber(decision, mask, MEND, caution, replaces=at))
        return self.grower.climb(state, climbers, per_error)


def _recount(features: Features, table: CodedTable, rules: Sequence[Candidate]) -> list[tuple[int, int]]:
    counts = []
    for batch in batches(rules, 1000):
        sums = ", ".join(f"SUM(CASE WHEN {features.test(mask)} THEN w ELSE 0 END)" for _, mask in batch)
        found = {
            d: sizes
            for d, *sizes in table.backend.query(f"SELECT d, {sums} FROM ({features.select(table)}) AS t GROUP BY d")
        }
        counts += [
            (int(found[d][at]), sum(int(sizes[at]) for sizes in found.values())) for at, (d, _) in enumerate(batch)
        ]
    return counts
