"""The default rules: a decision list that is learned on a sample, and then refined on every row.

1. Offer each binned column more cuts, as the thresholds that a rule may start from (thresholds.py).
2. Draw a sample, choose the columns worth trying, and write its rows one-hot (training.py, features.py).
3. In rounds (rounds.py), grow candidate rules by hill climbing (growth.py), and choose a list of them (selection.py).
4. On the whole table, settle the thresholds, drop what does not beat chance (chance.py), shorten the list, and add
   rules that the sample missed (whole_table.py).
5. Put the rules in the user's names and values (conditions.py), with the roundest thresholds that keep their rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rsql.coded.encoding import Encoding
from rsql.errors import TimeLimitError
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import batches
from rsql.rules.induction.conditions import conditions_of, in_user_values
from rsql.rules.induction.drafts import Branch, Draft, ListColumn, ListTable
from rsql.rules.induction.features import MaskRule
from rsql.rules.induction.inclusive_bounds import with_inclusive_bounds
from rsql.rules.induction.rounds import LearnedList, learn_list
from rsql.rules.induction.thresholds import with_candidate_thresholds
from rsql.rules.induction.training import MOST_ATTRIBUTES, RuleLimits, TrainingSample
from rsql.rules.induction.whole_table import ListRefiner
from rsql.rules.models.rule import Rule
from rsql.rules.search.thresholds import with_round_thresholds

_RULES_PER_QUERY = 1000  # each is a column of the result, and PostgreSQL returns at most 1,664
# A list that leaves at most this share of the default's errors has an outcome that mostly follows rules.
_MOSTLY_RULES = 1 / 3
# In a smaller table, a true rule for a rare class has too few rows to beat chance by itself.
_ROWS_FOR_FULL_BAR = 1000


class AutoRules(NamedTuple):
    rules: list[Rule]  # in the order in which they are tried
    default: Any  # the decision where no rule matches; None if the search has chosen none
    finished: bool  # whether the search ended by itself, and not at the time limit
    prepared: Prepared  # the table, with the bins whose cuts the rules use


def auto_rules(prepared: Prepared, limits: RuleLimits, *, refine: Sequence[str], seed: int) -> AutoRules:
    """`refine` names the binned columns whose thresholds may take any value."""
    try:
        encoding = Encoding(with_candidate_thresholds(prepared, refine))
        sizes = encoding.table.class_sizes()
        decisions, [(commonest, _)] = encoding.target.decode(sizes), sizes.most_common(1)
        sample = TrainingSample.draw(encoding, prepared, seed)
        if not sample.allows_rules(limits):
            return AutoRules([], decisions[commonest], True, encoding.prepared)
        table = ListTable(encoding, sizes, refine)
        learned = learn_list(sample, limits.on_sample(sample.sizes.total() / sizes.total()), seed)
    except TimeLimitError:  # before there was a first list
        return AutoRules([], None, False, prepared)
    draft, finished = _refined(table, sample, learned, limits, seed)
    with encoding.backend.overtime():
        counts = _support_and_matches(table, draft.branches)
        premises = [in_user_values(table, branch.conditions) for branch in draft.branches]
        premises = with_round_thresholds(prepared.rows, premises, refine)
        premises = with_inclusive_bounds(prepared.rows, premises, refine)
    rules = [
        Rule.counted(premise, decisions[decision], support, matches, sizes[decision], sizes.total())
        for premise, (_, decision), (support, matches) in zip(premises, draft.branches, counts, strict=True)
        if limits.allow(support, matches)
    ]
    # The default is right only behind all of the rules.
    default = decisions[draft.default if rules else commonest] if len(rules) in (0, len(counts)) else None
    return AutoRules(rules, default, finished, _cut_as_in(rules, encoding.prepared, refine))


def _refined(
    table: ListTable, sample: TrainingSample, learned: LearnedList, limits: RuleLimits, seed: int
) -> tuple[Draft, bool]:
    """The list, and whether the search for it ended by itself."""

    def draft(rules: Sequence[MaskRule]) -> Draft:
        branches = (Branch(conditions_of(table, learned.features, mask), decision) for decision, mask in rules)
        return Draft(tuple(branches), learned.default)

    proven = draft(learned.beyond_chance)
    if not learned.finished:
        return proven, False
    default_error_share = 1 - max(sample.sizes.values()) / sample.sizes.total()
    follows_rules = bool(proven.branches) and learned.error_share <= _MOSTLY_RULES * default_error_share
    if sample.has_copies and not follows_rules:
        return proven, True  # on the whole table, the copies of a stray row would pass for a rule
    # With little noise to fit, a rule that shortens the description is likelier true than not.
    strictness = min(1, table.rows.total / _ROWS_FOR_FULL_BAR) if follows_rules else 1
    # The whole table may bear out a rule that the sample does not.
    refiner, errors = ListRefiner(table, limits, seed, strictness), learned.error_share * table.rows.total
    return refiner.refined(draft(learned.rules), proven, errors, _searched_for_missed_rules(table, sample))


def _searched_for_missed_rules(table: ListTable, sample: TrainingSample) -> list[ListColumn]:
    """None if the sample was the whole table, with every value that a condition could have."""
    columns = list(table.columns.values())
    if sample.sizes == table.sizes and not any(column.is_free for column in columns):
        return []
    tried = {feature.attribute for feature in sample.features}
    is_narrow = len(columns) <= MOST_ATTRIBUTES
    return [column for at, column in enumerate(columns) if at in tried or (is_narrow and column.has_few_codes)]


def _support_and_matches(table: ListTable, branches: Sequence[Branch]) -> list[tuple[int, int]]:
    counts = []
    for batch in batches(branches, _RULES_PER_QUERY):
        sums = ", ".join(f"SUM(CASE WHEN {table.test(branch.conditions)} THEN w ELSE 0 END)" for branch in batch)
        tested = table.select(condition for branch in batch for condition in branch.conditions)
        counting = steps(tested=tested, result=f"SELECT d, {sums} FROM tested GROUP BY d")
        by_class = {d: sizes for d, *sizes in table.backend.query(counting, "count the rules on every row")}
        for at, branch in enumerate(batch):
            counts.append((int(by_class[branch.decision][at]), sum(int(sizes[at]) for sizes in by_class.values())))
    return counts


def _cut_as_in(rules: Sequence[Rule], prepared: Prepared, free: Sequence[str]) -> Prepared:
    """The table with the rules' thresholds as the cuts of its `free` columns."""
    thresholds = [each for rule in rules for each in rule.conditions if each.operator in ("<", "<=", ">=")]
    bins = {}
    for attribute in prepared.conditions:
        cuts = {each.value for each in thresholds if each.attribute == attribute.name}
        if cuts and attribute.bins and attribute.name in free:
            bins[attribute.name] = replace(attribute.bins, cuts=tuple(sorted(cuts)), names=None)
    return prepared.with_bins(bins)
