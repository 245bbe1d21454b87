"""From a table and the user's options to a model, for rules, evaluate and analyze."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.commands.classes import commonest, has_decision
from rsql.errors import choose, require
from rsql.prepare.roles import ANY_THRESHOLD
from rsql.prepare.table import Prepared
from rsql.reducts.auto import auto
from rsql.reducts.search import Search
from rsql.relations.equality import Equality
from rsql.relations.measures import MEASURES
from rsql.relations.registry import require_blocks
from rsql.rules.induction import blocks, patterns
from rsql.rules.induction.lem2 import lem2
from rsql.rules.models.counting import CountedList, counted_list
from rsql.rules.models.model import ClassCounts, ListModel, Model, ScorecardModel, flag_words, rarer_of_two
from rsql.rules.models.ranking import ranked
from rsql.rules.models.rule import Rule, SegmentRule
from rsql.rules.models.scorecard import ScoreRule
from rsql.session.options import Options
from rsql.sources.column import Column
from rsql.values.kinds import saved_kind

MAX_RULE_CLASSES = 1000  # every class has rules of its own to find

RULE_METHODS = ("auto", "scorecard", "reduct", "lem2")


class Induction(NamedTuple):
    """How to find rules."""

    attributes: Sequence[str] | None = None
    method: str = "auto"
    possible: bool = False
    shorten: bool = False
    min_support: int = 1
    min_confidence: float = 0
    max_length: int | None = None
    class_: Any = None
    max_rules: int | None = None

    @property
    def finds_segments(self) -> bool:
        return self.method == "auto" and self.class_ is not None

    def preparing(self, options: Options) -> Options:
        """The options under which to prepare the table. Scorecards and segments find their own thresholds."""
        is_scorecard = self.method == "scorecard"
        skips_bins = (is_scorecard or self.finds_segments) and options.preparation.bins_by_default
        preparation = replace(options.preparation, takes_number=is_scorecard, bins_conditions=not skips_bins)
        return replace(options, preparation=preparation)

    def allows(self, rule: Rule) -> bool:
        is_short = self.max_length is None or rule.length <= self.max_length
        return is_short and rule.support >= self.min_support and float(rule.confidence) >= self.min_confidence


def learn(prepared: Prepared, options: Options, how: Induction, wanted: Any = None) -> tuple[Model, bool]:
    """The model, and whether the search for it ended by itself. `wanted` is the decision that `how.class_` names."""
    return (learn_points if how.method == "scorecard" else learn_rules)(prepared, options, how, wanted)


def learn_points(
    prepared: Prepared, options: Options, how: Induction, wanted: Any = None
) -> tuple[ScorecardModel, bool]:
    from rsql.rules.scorecards.learning import Request, learn_scorecard  # numpy is slow to import

    prepared = _checked(prepared, how)
    require(not how.min_confidence, "--min-confidence does not apply to a scorecard, whose rules only add points")
    continuous = _continuous(prepared, options)
    request = Request(
        continuous, prepared.is_numeric, wanted, how.max_rules, how.max_length, how.min_support, options.seed
    )
    points, finished = learn_scorecard(prepared, request)
    base = dict(zip(points.classes[-len(points.base) :] or [None], points.base, strict=True))
    with prepared.backend.overtime():
        classes = {} if prepared.is_numeric else counted_list(prepared, []).classes
        class_ = points.classes[1] if len(points.classes) == 2 else wanted
        described = _described(prepared, points.rules, classes, class_, uncut=continuous)
    return ScorecardModel(**described, rules=points.rules, base=base), finished


def learn_rules(prepared: Prepared, options: Options, how: Induction, wanted: Any = None) -> tuple[ListModel, bool]:
    prepared = _checked(prepared, how)
    with prepared.backend.overtime():
        Classes.of(prepared).require_at_most(MAX_RULE_CLASSES, "rules take")
    if how.method != "auto":
        found = _covering(prepared, options, how, wanted)
    else:
        found = _generalising(prepared, options, how) if wanted is None else _segments(prepared, options, how, wanted)
    rules, decided, classes = found.counted
    with prepared.backend.overtime():
        default = commonest(prepared, besides=wanted) if found.default is None else found.default
        described = _described(found.prepared, rules, classes, wanted, found.uncut)
    return ListModel(**described, rules=rules, default=default, decided=decided), found.finished


def _checked(prepared: Prepared, how: Induction) -> Prepared:
    choose("method", how.method, RULE_METHODS)
    prepared.need_decision("rules")
    require_blocks(prepared, "rules have")
    require(0 <= how.min_confidence <= 1, "--min-confidence must be from 0 to 1")
    require(how.min_support >= 0 and (how.max_length or 0) >= 0, "--min-support and --max-length cannot be negative")
    require(
        how.max_rules is None or (hasattr(how.max_rules, "__index__") and how.max_rules >= 0),
        "--max-rules must be a whole number, 0 or more",
    )
    return prepared.only(how.attributes)


def _continuous(prepared: Prepared, options: Options) -> list[Column]:
    """The conditions that a rule may cut anywhere, since the user has not said how to bin them."""
    unbinned = {role.name for role in prepared.roles if role.reason == ANY_THRESHOLD}
    by_default = options.preparation.bins_by_default
    return [
        a.column
        for a in prepared.conditions
        if a.name in unbinned or (by_default and a.bins and a.bins.method != "given")
    ]


class _FoundList(NamedTuple):
    counted: CountedList
    default: Any  # None leaves it to the commonest class
    finished: bool
    prepared: Prepared  # with the bins that the rules use
    uncut: Sequence[Column] = ()  # the columns whose bins the rules do not use


def _generalising(prepared: Prepared, options: Options, how: Induction) -> _FoundList:
    from rsql.rules.induction.auto import auto_rules  # numpy is slow to import
    from rsql.rules.induction.training import RuleLimits

    longest = len(prepared.conditions) if how.max_length is None else how.max_length
    found, default, finished, refined = auto_rules(
        prepared,
        RuleLimits(longest, how.min_support, how.min_confidence),
        refine=[column.name for column in _continuous(prepared, options)],
        seed=options.seed,
    )
    with prepared.backend.overtime():
        counted = counted_list(prepared, list(filter(how.allows, found)))
        if how.max_rules is not None and len(counted.rules) > how.max_rules:
            counted = _cut_down(prepared, counted, how.max_rules)
    # The search's own default is right only behind all of its rules.
    return _FoundList(counted, default if len(counted.rules) == len(found) else counted.best_default, finished, refined)


def _cut_down(prepared: Prepared, whole: CountedList, most: int) -> CountedList:
    """The better of two shorter lists: the first rules, or those that save most errors, in their order."""
    default = whole.best_default
    saved = [rule.right - counts.get(default, 0) for rule, counts in zip(whole.rules, whole.decided, strict=False)]
    most_useful = sorted(sorted(range(len(saved)), key=lambda at: -saved[at])[:most])
    choices = dict.fromkeys([tuple(range(most)), tuple(most_useful)])
    shorter = (counted_list(prepared, [whole.rules[at] for at in choice]) for choice in choices)
    return max(shorter, key=lambda counted: counted.most_right)


def _segments(prepared: Prepared, options: Options, how: Induction, wanted: Any) -> _FoundList:
    from rsql.rules.induction.segments import Request, find_segments  # numpy is slow to import

    continuous, total = _continuous(prepared, options), prepared.rows.total
    limits = (how.max_rules, how.max_length, how.min_support, how.min_confidence)
    segments, finished = find_segments(
        prepared, Request(has_decision(prepared, wanted), continuous, *limits, seed=options.seed)
    )
    rules = [Rule.counted(s.conditions, wanted, s.cases, s.rows, int(s.overall_rate * total), total) for s in segments]
    with prepared.backend.overtime():
        counted = counted_list(prepared, rules)
    rated = (SegmentRule.of(rule, s.held_out_rate) for rule, s in zip(counted.rules, segments, strict=True))
    return _FoundList(counted._replace(rules=tuple(rated)), None, finished, prepared, continuous)


def _covering(prepared: Prepared, options: Options, how: Induction, wanted: Any) -> _FoundList:
    """The rules of lem2 and reduct."""
    encoding = Encoding(prepared)
    table, sizes = encoding.table, encoding.table.class_sizes()
    if how.method == "lem2":
        counts = patterns.recount(table, lem2(table, list(sizes), how.possible))
    else:
        chosen = table.layout.everything
        if how.attributes is None:
            chosen = auto(Search(Equality(table, MEASURES[options.measure])), options.seed).attributes
        counts = blocks.block_rules(table, chosen, how.possible, how.shorten, how.min_support)
    decisions = encoding.target.decode(sizes)
    found = patterns.spelled_out(encoding, counts, sizes, decisions)
    pattern_of = dict(zip(map(id, found), counts, strict=True))  # a rule's fractions are slow to hash
    allowed = ranked(rule for rule in found if how.allows(rule) and (wanted is None or rule.decision == wanted))
    kept = allowed[: how.max_rules]
    decided = patterns.first_matches(table, [pattern_of[id(rule)] for rule in kept], counts)
    counted = CountedList.of(kept, decided, sizes, decisions)
    return _FoundList(counted, counted.best_default if wanted is None and kept != allowed else None, True, prepared)


def _described(
    prepared: Prepared, rules: Sequence[Rule | ScoreRule], classes: ClassCounts, class_: Any, uncut: Sequence[Column]
) -> dict[str, Any]:
    """The fields that every model has, but for its rules."""
    used = {condition.attribute for rule in rules for condition in rule.conditions}
    tested = [attribute for attribute in prepared.conditions if attribute.name in used]
    columns = [attribute.column for attribute in tested]
    texts = [column for column in columns if column.kind == "text"]
    spellings = zip(texts, prepared.facts.values(texts), strict=True)
    cut = [attribute for attribute in (*tested, *prepared.decisions) if attribute.column not in uncut]
    return {
        "columns": {column.name: saved_kind(column.kind) for column in columns},
        "decisions": {a.name: "text" if a.bins else saved_kind(a.column.kind) for a in prepared.decisions},
        "bins": {a.name: replace(a.bins, kind=saved_kind(a.bins.kind)) for a in cut if a.bins},
        "rows": prepared.rows.total,
        "classes": classes,
        "class_": class_ if class_ in classes else rarer_of_two(classes),
        "flags": {column.name: words for column, values in spellings if (words := flag_words(values or ()))},
        "marks": {column.name: column.marks for column in columns if column.marks},
        "padded": tuple(column.name for column in columns if column.padded),
    }
