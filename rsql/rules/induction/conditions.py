"""From a rule's mask to the conditions of a draft, and from those to the user's values, in the form that reads best."""

from collections import defaultdict
from collections.abc import Sequence

from rsql.coded.attribute_sets import set_bits
from rsql.rules.induction.drafts import ListColumn, ListTable, listing
from rsql.rules.induction.features import Feature, Features, Mask
from rsql.rules.models.rule import Condition, among, in_bins
from rsql.rules.search.thresholds import Premise

_MISSING = 0  # its code

_Restrictions = Sequence[tuple[Feature, int]]  # some features of one attribute, each with its forbidden slots


def conditions_of(table: ListTable, features: Features, mask: Mask) -> Premise:
    by_column = defaultdict(list)
    for feature, forbidden in zip(features, mask, strict=True):
        if forbidden:
            by_column[features.encoding.books[feature.attribute].attribute.name].append((feature, forbidden))
    return tuple(each for name, own in by_column.items() for each in _on_one_column(table.columns[name], own))


def _on_one_column(column: ListColumn, restrictions: _Restrictions) -> list[Condition]:
    banned, allowed = _banned_and_allowed(restrictions)
    if allowed and column.is_ordered and _MISSING not in allowed:
        first, last, bins = min(allowed), max(allowed), column.book.attribute.bins
        # The cut below each code from 2 up.
        cuts = bins.cuts if bins and column.is_free else range(2, column.book.size + 1)
        low = [Condition(column.name, ">=", cuts[first - 2])] if first > 1 else []
        high = [Condition(column.name, "<", cuts[last - 1])] if last <= len(cuts) else []
        return low + high or [listing(column.name, [_MISSING], wanted=False)]
    # With a slot for the rest, `banned` lacks the codes that this slot stands for, so only `allowed` is exact.
    return [listing(column.name, allowed or banned, wanted=bool(allowed))]


def _banned_and_allowed(restrictions: _Restrictions) -> tuple[set[int], set[int] | None]:
    """The codes whose own slot is forbidden; and the codes that pass, or None if every other code does."""
    banned: set[int] = set()
    listings = []  # the codes of each feature that lets no other code pass
    for feature, forbidden in restrictions:
        slots, rest_slot = set(set_bits(forbidden)), len(feature.codes)
        banned.update(feature.codes[slot] for slot in slots - {rest_slot})
        if not feature.has_rest or rest_slot in slots:
            listings.append(set(feature.codes))
    return banned, set.intersection(*listings) - banned if listings else None


def in_user_values(table: ListTable, conditions: Premise) -> Premise:
    """In the order of the table's columns."""
    spelled: list[Condition] = []
    for name, column in table.columns.items():
        own = [condition for condition in conditions if condition.attribute == name]
        if own and own[0].operator in ("in", "not in"):
            spelled += _set(table, column, own[0])
        elif column.is_free:
            spelled += sorted(own, key=lambda condition: condition.operator == "<")
        elif own:
            bounds = {condition.operator: condition.value for condition in own}
            spelled += _range(column, bounds.get(">=", 1), bounds.get("<", column.book.size + 1) - 1)
    return tuple(spelled)


def _set(table: ListTable, column: ListColumn, condition: Condition) -> list[Condition]:
    listed, wanted = {code or _MISSING for code in condition.value}, condition.operator == "in"
    if column.has_few_codes and listed != {_MISSING}:
        codes = set(range(not column.has_missing, column.book.size + 1))
        allowed, banned = (codes & listed, codes - listed) if wanted else (codes - listed, codes & listed)
        wanted = _reads_better_as_allowed(len(allowed), len(banned))
        listed = allowed if wanted else banned
    return [among(column.name, column.book.decode(table.rows, listed).values(), wanted)] if listed else []


def _reads_better_as_allowed(allowed: int, banned: int) -> bool:
    """The shorter list reads better. `in` may be one longer than `not in`, but not than a plain `!=`."""
    return allowed <= (banned + 1 if banned > 1 else banned)


def _range(column: ListColumn, first: int, last: int) -> list[Condition]:
    """That an ordered attribute's code is from `first` to `last`."""
    name, bins, values = column.name, column.book.attribute.bins, column.book.values or ()
    if bins:
        return in_bins(name, bins, first, last)
    if first == last:
        return [among(name, [values[first - 1]])]
    low = [Condition(name, ">=", values[first - 1])] if first > 1 else []
    high = [Condition(name, "<=", values[last - 1])] if last < len(values) else []
    return low + high or [among(name, [None], wanted=False)]
