"""The default rules: a decision list that is learned on a sample, and then counted on every row.

1. Offer each binned column more cuts, as the thresholds that a rule may use (thresholds.py).
2. Draw a sample, choose the columns worth trying, and write its rows one-hot (training.py, features.py).
3. In rounds (rounds.py), grow candidate rules by hill climbing (growth.py), and choose a list of them (selection.py).
   A rule is kept only if it saves more than chance would (chance.py).
4. Count the chosen rules on the whole table, and put them in the user's names and values (conditions.py).

Rules for one class alone take the same steps, on a table of that class against the rest (one_class.py).
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable
from rsql.errors import TimeLimitError
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import batches
from rsql.rules.induction.conditions import conditions_of
from rsql.rules.induction.features import Features, MaskRule
from rsql.rules.induction.one_class import learn_one_class
from rsql.rules.induction.rounds import LearnedList, learn_list
from rsql.rules.induction.thresholds import with_candidate_thresholds
from rsql.rules.induction.training import RuleLimits, TrainingSample
from rsql.rules.models.rule import Rule

# Each default that is tried costs a selection in every round. A common class leaves the fewest rows to need rules.
_DEFAULTS_TRIED = 2
_RULES_PER_QUERY = 1000  # each is a column of the result, and PostgreSQL returns at most 1,664


class AutoRules(NamedTuple):
    rules: list[Rule]
    default: Any  # the decision where no rule matches; None if the search has chosen none
    finished: bool  # whether the search ended by itself, and not at the time limit
    prepared: Prepared  # the table, with the bins whose cuts the rules use


def auto_rules(prepared: Prepared, limits: RuleLimits, *, refine: Sequence[str], seed: int, wanted: Any) -> AutoRules:
    """`refine` names the binned columns that may be cut finer. With a `wanted` decision, the rules are for it alone."""
    try:
        encoding = Encoding(with_candidate_thresholds(prepared, refine))
        sizes = encoding.table.class_sizes()
        decisions = encoding.target.decode(sizes)
        if wanted is None:
            learned = _learn_all_classes(encoding, prepared, limits, seed)
        elif codes := [code for code, decision in decisions.items() if decision == wanted]:
            learned = learn_one_class(encoding, prepared, limits, seed, decision=codes[0], size=sizes[codes[0]])
        else:  # no row has the wanted decision
            learned = None
    except TimeLimitError:  # before there was a first list
        return AutoRules([], None, False, prepared)
    if learned is None:
        [(commonest, _)] = sizes.most_common(1)
        return AutoRules([], decisions[commonest], True, encoding.prepared)
    with encoding.backend.overtime():
        rules = _counted_rules(learned, decisions, sizes)
    default = None if learned.default is None else decisions[learned.default]
    return AutoRules(rules, default, learned.finished, encoding.prepared)


def _learn_all_classes(encoding: Encoding, coarse: Prepared, limits: RuleLimits, seed: int) -> LearnedList | None:
    """None if there is nothing to learn from."""
    sample = TrainingSample.draw(encoding, encoding.table, coarse, seed)
    if not sample.allows_rules(limits):
        return None
    defaults = [decision for decision, _ in sample.sizes.most_common(_DEFAULTS_TRIED)]
    sampled_share = sample.sizes.total() / encoding.table.total
    return learn_list(sample, limits.on_sample(sampled_share), seed, classes=list(sample.sizes), defaults=defaults)


def _counted_rules(learned: LearnedList, decisions: Mapping[int, Any], sizes: Counter[int]) -> list[Rule]:
    features, table = learned.features, learned.features.encoding.table
    counts = _support_and_matches(features, table, learned.rules)
    return [
        Rule.counted(conditions_of(features, mask), decisions[decision], support, matches, sizes[decision], table.total)
        for (decision, mask), (support, matches) in zip(learned.rules, counts, strict=True)
    ]


def _support_and_matches(features: Features, table: CodedTable, rules: Sequence[MaskRule]) -> list[tuple[int, int]]:
    counts = []
    for batch in batches(rules, _RULES_PER_QUERY):
        sums = ", ".join(f"SUM(CASE WHEN {features.matches(rule.mask)} THEN w ELSE 0 END)" for rule in batch)
        counting = steps(one_hot=features.one_hot(table), result=f"SELECT d, {sums} FROM one_hot GROUP BY d")
        by_class = {d: sizes for d, *sizes in table.backend.query(counting, "count the rules on every row")}
        for at, rule in enumerate(batch):
            counts.append((int(by_class[rule.decision][at]), sum(int(sizes[at]) for sizes in by_class.values())))
    return counts
