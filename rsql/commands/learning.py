"""From a table and the user's options to a model, for rules, evaluate and analyze."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.commands.classes import commonest
from rsql.errors import choose, require
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.reducts.auto import auto
from rsql.reducts.search import Search
from rsql.relations.equality import Equality
from rsql.relations.measures import MEASURES
from rsql.relations.registry import require_blocks
from rsql.rules.induction import blocks, patterns
from rsql.rules.induction.lem2 import lem2
from rsql.rules.models.model import Model, flag_words
from rsql.rules.models.ranking import ranked
from rsql.rules.models.rule import Rule
from rsql.session.options import Options
from rsql.values.kinds import saved_kind

MAX_RULE_CLASSES = 1000  # every class has rules of its own to find

RULE_METHODS = ("auto", "reduct", "lem2")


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


def learn(prepared: Prepared, options: Options, how: Induction, wanted: Any = None) -> tuple[Model, bool]:
    """The model, and whether the search for it ended by itself. `wanted` is the decision that `how.class_` names."""
    choose("method", how.method, RULE_METHODS)
    prepared.need_decision("rules")
    require_blocks(prepared, "rules have")
    require(0 <= how.min_confidence <= 1, "--min-confidence must be from 0 to 1")
    require(
        how.min_support >= 0 and (how.max_length or 0) >= 0,
        "--min-support and --max-length cannot be negative",
    )
    prepared = prepared.only(how.attributes)
    with prepared.backend.overtime():
        Classes.of(prepared).require_at_most(MAX_RULE_CLASSES, "rules take")
    longest = len(prepared.conditions) if how.max_length is None else how.max_length
    finished = True
    if how.method == "auto":
        from rsql.rules.induction.auto import auto_rules  # numpy is slow to import
        from rsql.rules.induction.training import RuleLimits

        by_default = options.preparation.binning == "auto" and options.preparation.bins is None
        free = [a.name for a in prepared.conditions if by_default and a.bins and a.bins.method != "given"]
        found, default, finished, prepared = auto_rules(
            prepared,
            RuleLimits(longest, how.min_support, how.min_confidence),
            refine=free,
            seed=options.seed,
            wanted=wanted,
        )
    else:
        encoding = Encoding(prepared)
        table, sizes = encoding.table, encoding.table.class_sizes()
        if how.method == "lem2":
            counts = patterns.recount(table, lem2(table, list(sizes), how.possible))
        else:
            chosen = table.layout.everything
            if how.attributes is None:
                chosen = auto(Search(Equality(table, MEASURES[options.measure])), options.seed).attributes
            counts = blocks.block_rules(table, chosen, how.possible, how.shorten, how.min_support)
        found, default = patterns.spelled_out(encoding, counts, sizes), None
    kept = ranked(
        rule
        for rule in found
        if rule.support >= how.min_support and float(rule.confidence) >= how.min_confidence and rule.length <= longest
        if wanted is None or rule.decision == wanted
    )
    # A search's own default is right only behind all of its rules.
    if wanted is not None or len(kept) < len(found):
        default = None
    used = {condition.attribute for rule in kept for condition in rule.conditions}
    tested = [attribute for attribute in prepared.conditions if attribute.name in used]
    with prepared.backend.overtime():
        default = commonest(prepared, besides=wanted) if default is None else default
        return _model(prepared, tested, kept, default), finished


def _model(prepared: Prepared, tested: Sequence[Attribute], kept: Sequence[Rule], default: Any) -> Model:
    columns = [attribute.column for attribute in tested]
    texts = [column for column in columns if column.kind == "text"]
    spellings = zip(texts, prepared.facts.values(texts), strict=True)
    return Model(
        columns={column.name: saved_kind(column.kind) for column in columns},
        decisions={a.name: "text" if a.bins else saved_kind(a.column.kind) for a in prepared.decisions},
        bins={a.name: replace(a.bins, kind=saved_kind(a.bins.kind)) for a in (*tested, *prepared.decisions) if a.bins},
        rules=tuple(kept),
        default=default,
        flags={column.name: words for column, values in spellings if (words := flag_words(values or ()))},
        marks={column.name: column.marks for column in columns if column.marks},
        padded=tuple(column.name for column in columns if column.padded),
    )
