"""The stability of reducts: in how many random subtables each is a reduct too."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from rsql.coded.layout import members
from rsql.errors import TimeLimitError
from rsql.queries.text import batches
from rsql.reducts import hitting
from rsql.reducts.exhaustive import learn_all_if_cheaper
from rsql.reducts.search import Search


def stabilities(
    search: Search, reducts: Sequence[int], subtables: int, share: float, seed: int
) -> tuple[list[Fraction], int]:
    """Each reduct's stability, and over how many subtables: fewer than asked if time ran out."""
    verdicts = []
    with suppress(TimeLimitError):
        # A large table may hold equal rows unmerged, and those would be drawn together.
        table = search.table.projected(search.everything)
        for nth in range(subtables):
            search.backend.progress(f"subtable {nth + 1} of {subtables}")
            with search.backend.scope():
                part = search.on(table.thinned(share, seed * 1009 + nth + 1))
                verdicts.append(format(_still_reducts(part, reducts), f"0{len(reducts)}b")[::-1])
    if not verdicts:
        search.backend.check_time()
    scale = [Fraction(count, len(verdicts)) for count in range(len(verdicts) + 1)]
    return [scale[votes.count("1")] for votes in zip(*verdicts, strict=True)][: len(reducts)], len(verdicts)


def _still_reducts(search: Search, reducts: Sequence[int]) -> int:
    if search.table.size:
        learn_all_if_cheaper(search, sum(reduct.bit_count() + 1 for reduct in reducts))
        # These tests leave behind a clause for every failure, which is all that the verdict needs.
        for batch in [] if search.complete else batches(reducts, 100):
            sufficient = [reduct for reduct, good in zip(batch, search.test(batch), strict=True) if good]
            search.test([reduct & ~(1 << attribute) for reduct in sufficient for attribute in members(reduct)])
    return hitting.minimal_among(reducts, search.clauses, search.width)
