"""Learns a decision list in rounds, starting from a default alone.

Each round grows candidate rules where the list so far is weak (growth.py), pools them with the best of the round
before (pool.py), and chooses a list from the pool anew (selection.py). So an early rule can be replaced by a better
one, which sequential covering never does. The rounds end when the list's description has stopped getting shorter,
or early if no rule beats chance.
"""

import math
from typing import NamedTuple

from rsql.coded.table import CodedTable, merged
from rsql.errors import TimeLimitError
from rsql.rules.induction.features import Features, MaskRule
from rsql.rules.induction.growth import STARTS, Grower
from rsql.rules.induction.pool import RulePool
from rsql.rules.induction.selection import RuleList, select_lists
from rsql.rules.induction.training import RuleLimits, TrainingSample

# Each default that is tried costs a selection in every round. A common class leaves the fewest rows to need rules.
_DEFAULTS_TRIED = 2
# Rows × starts × features, summed over the rounds. It limits the rounds on a large sample, within the bounds below.
# It is not asked of the engine's budget, since it changes the answer, which should be the same on every engine.
_MOST_WORK = 250_000_000
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 40

# A round makes progress if it cuts the description to this share of what it was, less these bits. Random starts nearly
# always find some smaller saving, which would keep the rounds going for nothing that a reader could notice.
_PROGRESS_SHARE, _PROGRESS_BITS = 0.998, 2
_PATIENCE = 2  # rounds in a row with no progress; one may be bad luck in the starts
# Where the rules leave under this share of the default's errors, those left are likelier exceptions than noise.
# Then the search has more patience, provided that the rows have so few words that a round is cheap.
_FEW_ERRORS_SHARE, _PATIENCE_FOR_EXCEPTIONS, _NARROW_WORDS = 1 / 8, 4, 4


class LearnedList(NamedTuple):
    features: Features
    rules: list[MaskRule]  # in the order in which they are tried
    beyond_chance: list[MaskRule]  # those that the sample alone bears out
    default: int
    error_share: float
    finished: bool  # whether the rounds ended before the time limit


def learn_list(sample: TrainingSample, limits: RuleLimits, seed: int) -> LearnedList:
    """Raises TimeLimitError only if no round has ended by then."""
    defaults = [decision for decision, _ in sample.sizes.most_common(_DEFAULTS_TRIED)]
    features, backend = sample.features, sample.rows.backend
    one_hot = merged(features.layout, features.one_hot(sample.rows))
    rows = CodedTable.stored(backend, features.layout, one_hot, sample.rows.total, "write the sample one-hot")
    grower = Grower(features, rows, pair_conditions=sample.pair_conditions, max_length=limits.max_length, seed=seed)
    default_errors = sample.sizes.total() - sample.sizes[defaults[0]]
    best = RuleList([], defaults[0], default_errors, bits=math.inf)
    matches_all = MaskRule(best.default, features.no_conditions)  # makes the pool count every row
    runners_up: list[MaskRule] = []
    has_beaten_chance = False
    pool: RulePool | None = None
    idle_rounds, finished = 0, True
    try:
        for _ in range(_affordable_rounds(rows)):
            backend.progress(f"growing rules: {len(best.rules)} so far")
            grown = grower.grow(best, pool.error_cost.per_error(best.errors) if pool else math.inf)
            candidates = list(dict.fromkeys([matches_all, *best.rules, *runners_up, *grown]))
            pool = RulePool(features, rows, candidates, limits)

            lists = select_lists(pool, best, defaults)
            last, best = best, min(lists, key=lambda each: each.bits)
            runners_up = [rule for each in lists for rule in each.rules]

            has_beaten_chance = has_beaten_chance or bool(pool.beyond_chance(best.rules, best.default))
            if not has_beaten_chance and not sample.has_signal:
                break
            has_progressed = has_beaten_chance and best.bits <= last.bits * _PROGRESS_SHARE - _PROGRESS_BITS
            idle_rounds = 0 if has_progressed else idle_rounds + 1
            if idle_rounds >= _patience(rows, best.errors, default_errors):
                break
    except TimeLimitError:
        if pool is None:
            raise
        finished = False
    assert pool is not None
    beyond_chance = pool.beyond_chance(best.rules, best.default)
    return LearnedList(features, best.rules, beyond_chance, best.default, best.errors / sample.sizes.total(), finished)


def _affordable_rounds(rows: CodedTable) -> int:
    return max(_FEWEST_ROUNDS, min(_MOST_ROUNDS, _MOST_WORK // (rows.size * STARTS * rows.width)))


def _patience(rows: CodedTable, errors: float, default_errors: float) -> int:
    are_exceptions = 0 < errors < _FEW_ERRORS_SHARE * default_errors
    return _PATIENCE_FOR_EXCEPTIONS if are_exceptions and len(rows.layout.words) <= _NARROW_WORDS else _PATIENCE
