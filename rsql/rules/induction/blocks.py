"""Rules read off the blocks of a set of attributes, usually a reduct.

Each block gives a rule for each decision in it, whose conditions are the block's values. The rule is certain if the
block has no other decision, and else possible. Shortening, or value reduction, then takes the attributes in turn, and
drops each from every rule whose confidence does not fall without it.
"""

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.table import CodedTable, coded_row
from rsql.errors import require
from rsql.queries.steps import steps
from rsql.queries.text import aliased
from rsql.rules.induction.patterns import Pattern, PatternCounts, recount
from rsql.rules.models.rule import MAX_RULES

_Counted = dict[Pattern, PatternCounts]


def block_rules(
    table: CodedTable, attributes: AttributeSet, possible: bool, shorten: bool, min_support: int
) -> _Counted:
    """The certain rules; with `possible`, the others too."""
    projected = table.projected(attributes)
    if not shorten:
        return _unshortened(projected, attributes, possible, min_support)
    # Shortening raises support, so it must see every block.
    rules = _unshortened(projected, attributes, possible, min_support=1)
    while True:
        before = rules
        for attribute in attributes:
            table.backend.progress(f"shortening {len(rules):,} rules")
            rules = _shortened(projected, rules, attribute)
        # Dropping one condition can let a possible rule drop an earlier one. Certain rules need only one pass.
        if not possible or rules == before:
            return rules


def _unshortened(projected: CodedTable, attributes: AttributeSet, possible: bool, min_support: int) -> _Counted:
    """`projected` has one row for each decision of each block."""
    words = ", ".join(projected.layout.words)
    wanted = f"w >= {min_support}" if possible else f"w >= {min_support} AND w = block_size"
    listing = steps(
        sized=(
            f"SELECT {aliased(coded_row(projected.layout))}, SUM(w) OVER (PARTITION BY {words}) AS block_size "
            f"FROM {projected.relation} AS coded"
        ),
        result=f"SELECT * FROM sized WHERE {wanted} ORDER BY {words}, d LIMIT {MAX_RULES + 1}",
    )
    found = projected.backend.query(listing, "read a rule off each block")
    require(len(found) <= MAX_RULES, f"that would be more than {MAX_RULES:,} rules; use --method auto or --min-support")
    return {
        Pattern(attributes, tuple(key), decision): PatternCounts(int(support), int(block_size))
        for *key, decision, support, block_size in found
    }


def _shortened(table: CodedTable, rules: _Counted, attribute: int) -> _Counted:
    """The rules, without this attribute where they can spare it. Those that become equal are merged."""
    shorter = [rule.without(table.layout, attribute) for rule in rules]
    shorter_counts = recount(table, list(dict.fromkeys(shorter)))
    kept = {}
    for (rule, counts), short in zip(rules.items(), shorter, strict=True):
        if shorter_counts[short].is_as_confident_as(counts):
            kept[short] = shorter_counts[short]
        else:
            kept[rule] = counts
    return kept
