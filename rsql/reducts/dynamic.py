"""The stability of reducts: the share of random subtables of which each is a reduct too.

In each subtable, the reducts are tested whole, and then without each of their attributes. Every failure leaves a
clause. After that, a set is a reduct of the subtable exactly if it is a minimal hitting set of its clauses, which is
decided for all the reducts at once.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from rsql.coded.attribute_sets import AttributeSet
from rsql.errors import TimeLimitError
from rsql.queries.text import batches
from rsql.reducts import hitting
from rsql.reducts.search import Search
from rsql.sampling.samples import sample_rows

_REDUCTS_PER_TEST = 100  # the clauses from one batch settle many of the later tests with no query
_SEED_STRIDE = 1009  # two seeds share no subtable, unless more than this many are asked for


def stabilities(
    search: Search, reducts: Sequence[AttributeSet], subtables: int, share: float, seed: int
) -> tuple[list[Fraction], int]:
    """Each reduct's stability, and over how many subtables: fewer than asked if time ran out."""
    verdicts = []
    with suppress(TimeLimitError):
        # A large table may hold equal rows unmerged, and those would be drawn together.
        table = search.table.projected(search.everything)
        for nth in range(1, subtables + 1):
            search.backend.progress(f"subtable {nth} of {subtables}")
            with search.backend.scope():
                subtable = sample_rows(table, share, seed * _SEED_STRIDE + nth)
                verdicts.append(_are_reducts(search.on(subtable), reducts))
    if not verdicts:
        search.backend.check_time()
    shares = [Fraction(count, len(verdicts)) for count in range(len(verdicts) + 1)]
    return [shares[votes.count("1")] for votes in zip(*verdicts, strict=True)], len(verdicts)


def _are_reducts(search: Search, sets: Sequence[AttributeSet]) -> str:
    """A "1" for each set that is a reduct, and a "0" for each other: the quickest form to count across subtables."""
    if search.table.size:
        search.learn_all_if_cheaper(sum(len(attributes) + 1 for attributes in sets))
        for batch in [] if search.clauses.complete else batches(sets, _REDUCTS_PER_TEST):
            sufficient = [attributes for attributes, passed in zip(batch, search.test(batch), strict=True) if passed]
            search.test([attributes.minus(attribute) for attributes in sufficient for attribute in attributes])
    which = hitting.minimal_among([attributes.bits for attributes in sets], search.clauses.bits, search.width)
    return format(which, f"0{len(sets)}b")[::-1][: len(sets)]
