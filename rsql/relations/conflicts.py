"""Conflicts: two rows that a set of attributes fails to tell apart, although the measure needs them apart.

The attributes on which the two differ are a clause: every sufficient set has at least one of them. A short clause
rules out more sets than a long one, so of the pairs that it finds, a relation returns the closest.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.layout import Key, Layout
from rsql.engines.base import Row
from rsql.queries.steps import steps
from rsql.queries.text import numbered

# Pairs are ranked by their first few words alone, which bounds the length of the SQL on very wide rows.
RANKED_WORDS = 4


class Conflict(NamedTuple):
    clause: AttributeSet  # the attributes on which the two rows differ
    keys: tuple[Key, Key]
    decisions: tuple[int, int] | None  # their codes, if it is known that neither row equals one with another decision


def other_words(layout: Layout) -> list[str]:
    """In a relation of pairs, the names of the second row's words. The first row's are k0, k1…."""
    return list(numbered("j", layout.words))


def closest_pairs(layout: Layout, pairs: str, differences: Sequence[str], ties: str, most: int) -> str:
    """For each candidate, the `most` pairs that differ on the fewest attributes.

    `pairs` selects (candidate, d, other_d, k…, j…) and the columns `differences`: the bits in which the rows differ,
    for each word from the first. `ties` orders pairs that are equally close.
    """
    flags = (layout.nonzero_flags(word, bits) for word, bits in enumerate(differences[:RANKED_WORDS]))
    distance = " + ".join(f"CAST({layout.dialect.bit_count(word)} AS INTEGER)" for word in flags)
    closeness = f"ROW_NUMBER() OVER (PARTITION BY candidate ORDER BY {distance}, {ties})"
    both_rows = ", ".join([*layout.words, *other_words(layout)])
    return steps(
        pairs=pairs,
        ranked_pairs=f"SELECT candidate, {closeness} AS closeness, d, other_d, {both_rows} FROM pairs",
        result=f"SELECT * FROM ranked_pairs WHERE closeness <= {most}",
    )


def read_conflicts(
    layout: Layout, rows: Sequence[Row], candidates: int, describe: Callable[[Conflict], Conflict]
) -> list[list[Conflict]]:
    """Each candidate's conflicts, closest first, from the rows of `closest_pairs`.

    `describe` corrects a conflict that has been read as if every code were a value, and d a decision.
    """
    width = len(layout.words)
    found: list[list[Conflict]] = [[] for _ in range(candidates)]
    for candidate, _, d, other_d, *words in sorted(rows):
        first, second = tuple(words[:width]), tuple(words[width:])
        clause = layout.nonzero([a ^ b for a, b in zip(first, second, strict=True)])
        found[candidate].append(describe(Conflict(clause, (first, second), (d, other_d))))
    return found
