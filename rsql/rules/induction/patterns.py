"""Patterns: rules whose conditions are all equalities on codes. Matching, counting and decoding them.

A row matches a pattern if its words, masked to the pattern's attributes, equal the pattern's key. Many patterns share
their attributes. So each row is masked once for each distinct set of attributes, and one hash join finds all matches.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Key, Layout
from rsql.coded.table import CodedTable
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal, prefixed
from rsql.rules.models.counting import Decided
from rsql.rules.models.rule import Condition, Rule, among, in_bins


class Pattern(NamedTuple):
    """The rows that equal `key` on `attributes`, and the decision predicted for them. Other fields of `key` are 0."""

    attributes: AttributeSet
    key: Key
    decision: int

    def without(self, layout: Layout, attribute: int) -> "Pattern":
        field, key = layout.fields[attribute], list(self.key)
        key[field.word] &= ~field.mask
        return Pattern(self.attributes.minus(attribute), tuple(key), self.decision)


class PatternCounts(NamedTuple):
    support: int
    matches: int

    def is_as_confident_as(self, other: "PatternCounts") -> bool:
        return self.support * other.matches >= other.support * self.matches


def matching(layout: Layout, rows: str, patterns: Sequence[Pattern]) -> str:
    """A SELECT of each of `rows` once for each pattern that it matches, with its number `pattern` and `predicted`."""
    dialect = layout.dialect
    set_numbers = {attributes: at for at, attributes in enumerate(dict.fromkeys(p.attributes for p in patterns))}
    masks = _by_word("mask", [layout.masks(attributes) for attributes in set_numbers])
    keys = _by_word("key", [pattern.key for pattern in patterns])
    set_table = dialect.constants("attribute_sets", {"set_number": range(len(set_numbers)), **masks})
    pattern_table = dialect.constants(
        "patterns",
        {
            "pattern": range(len(patterns)),
            "set_number": [set_numbers[pattern.attributes] for pattern in patterns],
            "predicted": [pattern.decision for pattern in patterns],
            **keys,
        },
    )
    masked = {key: dialect.bit_and(word, mask) for key, word, mask in zip(keys, layout.words, masks, strict=True)}
    joined_on = ["set_number", *keys]
    return steps(
        masked_rows=f"SELECT coded.*, set_number, {aliased(masked)} FROM {rows} AS coded CROSS JOIN {set_table}",
        result=(
            f"SELECT pattern, predicted, masked_rows.* FROM masked_rows JOIN {pattern_table} "
            f"ON {equal(prefixed('masked_rows', joined_on), prefixed('patterns', joined_on))}"
        ),
    )


def _by_word(prefix: str, rows: Sequence[Sequence[int]]) -> dict[str, Sequence[int]]:
    """Rows of words, as columns prefix0, prefix1…."""
    return {f"{prefix}{at}": column for at, column in enumerate(zip(*rows, strict=True))}


def recount(table: CodedTable, patterns: Sequence[Pattern]) -> dict[Pattern, PatternCounts]:
    """The counts of each pattern that matches a row."""
    if not patterns:
        return {}
    counting = steps(
        matched=matching(table.layout, table.relation, patterns),
        result=(
            "SELECT pattern, SUM(CASE WHEN d = predicted THEN w ELSE 0 END), SUM(w) "
            "FROM matched GROUP BY pattern ORDER BY pattern"
        ),
    )
    found = table.backend.query(counting, "count the rows that match each rule")
    return {patterns[at]: PatternCounts(int(support), int(matches)) for at, support, matches in found}


def first_matches(
    table: CodedTable, patterns: Sequence[Pattern], counts: Mapping[Pattern, PatternCounts]
) -> list[Decided]:
    """The rows of each class that match each pattern and no earlier one."""
    own = [counts[pattern] for pattern in patterns]
    # Certain patterns on the same attributes share no row, and have no exception.
    if len({pattern.attributes for pattern in patterns}) <= 1 and all(c.support == c.matches for c in own):
        return [(at, pattern.decision, own[at].support) for at, pattern in enumerate(patterns)]
    cell = ", ".join([*table.layout.words, "d"])
    counting = steps(
        cells=f"SELECT {cell}, SUM(w) AS w FROM {table.relation} AS coded GROUP BY {cell}",
        matched=matching(table.layout, "cells", patterns),
        decided=f"SELECT MIN(pattern) AS place, d, MAX(w) AS w FROM matched GROUP BY {cell}",
        result="SELECT place, d, SUM(w) FROM decided GROUP BY place, d",
    )
    found = table.backend.query(counting, "count the rows that each rule decides")
    return [(at, decision, int(size)) for at, decision, size in found]


def spelled_out(
    encoding: Encoding, counts: Mapping[Pattern, PatternCounts], sizes: Counter[int], decisions: Mapping[int, Any]
) -> list[Rule]:
    """The patterns as rules in the user's names and values. `sizes` and `decisions` are those of the classes."""
    layout = encoding.layout
    used_codes = defaultdict(set)
    for pattern in counts:
        for attribute in pattern.attributes:
            used_codes[attribute].add(layout.unpack(pattern.key, attribute))
    equals = {attribute: _equalities(encoding, attribute, codes) for attribute, codes in used_codes.items()}

    rules = []
    for (attributes, key, decision), (support, matches) in counts.items():
        conditions = [each for attribute in attributes for each in equals[attribute][layout.unpack(key, attribute)]]
        rules.append(
            Rule.counted(conditions, decisions[decision], support, matches, sizes[decision], encoding.rows.total)
        )
    return rules


def _equalities(encoding: Encoding, attribute: int, codes: set[int]) -> dict[int, list[Condition]]:
    """For each code, the conditions that say that the attribute has it. A bin may take two."""
    book = encoding.books[attribute]
    name, bins = book.attribute.name, book.attribute.bins
    return {
        code: in_bins(name, bins, code, code) if bins else [among(name, [value])]
        for code, value in book.decode(encoding.rows, codes).items()
    }
