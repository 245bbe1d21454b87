"""From a rule's mask to conditions in the user's names and values, in the form that reads best."""

from collections import defaultdict
from collections.abc import Sequence

from rsql.coded.attribute_sets import set_bits
from rsql.coded.codebooks import Codebook
from rsql.rules.induction.features import Feature, Features, Mask
from rsql.rules.models.rule import Condition, among, in_bins

_MISSING = 0  # its code

_Restrictions = Sequence[tuple[Feature, int]]  # some features of one attribute, each with its forbidden slots


def conditions_of(features: Features, mask: Mask) -> list[Condition]:
    by_attribute = defaultdict(list)
    for feature, forbidden in zip(features, mask, strict=True):
        if forbidden:
            by_attribute[feature.attribute].append((feature, forbidden))
    return [condition for own in by_attribute.values() for condition in _on_one_attribute(features, own)]


def _on_one_attribute(features: Features, restrictions: _Restrictions) -> list[Condition]:
    feature, _ = restrictions[0]  # an attribute's features are all of one sort
    book, rows = features.encoding.books[feature.attribute], features.encoding.rows
    banned, allowed = _banned_and_allowed(restrictions)
    if allowed and feature.ordered:
        return _range(book, min(allowed), max(allowed))
    if feature.attribute not in features.incomplete:
        banned.discard(_MISSING)
        if allowed is not None:
            allowed.discard(_MISSING)
    # With a slot for the rest, `banned` lacks the codes that this slot stands for, so only `allowed` is exact.
    if allowed is not None and (feature.has_rest or _reads_better_as_allowed(len(allowed), len(banned))):
        return [among(book.attribute.name, book.decode(rows, allowed).values())]
    return [among(book.attribute.name, book.decode(rows, banned).values(), wanted=False)] if banned else []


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


def _reads_better_as_allowed(allowed: int, banned: int) -> bool:
    """The shorter list reads better. `in` may be one longer than `not in`, but not than a plain `!=`."""
    return allowed <= (banned + 1 if banned > 1 else banned)


def _range(book: Codebook, first: int, last: int) -> list[Condition]:
    """That an ordered attribute's code is from `first` to `last`."""
    name, bins, values = book.attribute.name, book.attribute.bins, book.values or ()
    if bins:
        return in_bins(name, bins, first, last)
    if first == last:
        return [among(name, [None if first == _MISSING else values[first - 1]])]
    low = [Condition(name, ">=", values[first - 1])] if first > 1 else []
    high = [Condition(name, "<=", values[last - 1])] if last < len(values) else []
    return low + high or [among(name, [None], wanted=False)]
