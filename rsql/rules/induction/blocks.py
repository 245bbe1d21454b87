"""Rules whose conditions are all equalities on codes: counting them, and reading them off a reduct's blocks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Key, Layout
from rsql.coded.table import CodedTable
from rsql.errors import require
from rsql.queries.text import aliased, equal, prefixed
from rsql.rules.models.rule import MAX_RULES, Condition, Rule, among, in_bins


class Pattern(NamedTuple):
    """The rows that equal `key` on `attributes`, and the decision claimed for them. Other fields of `key` are 0."""

    attributes: AttributeSet
    key: Key
    decision: int

    def without(self, layout: Layout, attribute: int) -> "Pattern":
        field, key = layout.fields[attribute], list(self.key)
        key[field.word] &= ~field.mask
        return Pattern(self.attributes.minus(attribute), tuple(key), self.decision)


def matching(table: CodedTable, rows: str, patterns: Sequence[Pattern]) -> str:
    """Each of `rows` beside the number of every pattern that it matches, by one hash join for all of them."""
    layout, dialect = table.layout, table.backend.dialect
    shapes = {attributes: at for at, attributes in enumerate(dict.fromkeys(p.attributes for p in patterns))}
    masks = {f"m{at}": mask for at, mask in enumerate(zip(*map(layout.masks, shapes), strict=True))}
    keys = {f"v{at}": key for at, key in enumerate(zip(*(p.key for p in patterns), strict=True))}
    numbers = {
        "pattern": range(len(patterns)),
        "shape": [shapes[p.attributes] for p in patterns],
        "claim": [p.decision for p in patterns],
    }
    masked = {key: f"({word} & {mask})" for key, word, mask in zip(keys, layout.words, masks, strict=True)}
    shaped = dialect.constants("shapes", {"shape": range(len(shapes)), **masks})
    fanned = f"SELECT t.*, shape, {aliased(masked)} FROM {rows} AS t CROSS JOIN {shaped}"
    alike = equal(prefixed("t", ["shape", *keys]), prefixed("p", ["shape", *keys]))
    return f"SELECT pattern, claim, t.* FROM ({fanned}) AS t JOIN {dialect.constants('p', numbers | keys)} ON {alike}"


def recount(table: CodedTable, patterns: Sequence[Pattern]) -> dict[Pattern, tuple[int, int]]:
    """Each pattern's support and matches."""
    if not patterns:
        return {}
    found = table.backend.query(
        "SELECT pattern, SUM(CASE WHEN d = claim THEN w ELSE 0 END), SUM(w) "
        f"FROM ({matching(table, table.relation, patterns)}) AS t GROUP BY pattern ORDER BY pattern"
    )
    return {patterns[at]: (int(support), int(matches)) for at, support, matches in found}


def block_rules(
    table: CodedTable, attributes: AttributeSet, possible: bool, shorten: bool, min_support: int
) -> dict[Pattern, tuple[int, int]]:
    """One rule for each decision of each block."""
    layout, words = table.layout, ", ".join(table.layout.words)
    cells = table.projected(attributes)
    # Shortening raises support, so it must see every block.
    wanted = f"w >= {1 if shorten else min_support}" + ("" if possible else " AND w = n")
    found = table.backend.query(
        f"SELECT {words}, d, w, n "
        f"FROM (SELECT t.*, SUM(w) OVER (PARTITION BY {words}) AS n FROM {cells.relation} AS t) AS t "
        f"WHERE {wanted} ORDER BY {words}, d LIMIT {MAX_RULES + 1}"
    )
    require(
        len(found) <= MAX_RULES,
        f"that would be more than {MAX_RULES:,} rules; use --method auto or --min-support",
    )
    rules = {Pattern(attributes, tuple(key), d): (int(support), int(n)) for *key, d, support, n in found}
    # Dropping one condition can let a possible rule drop an earlier one; certain rules need one pass.
    before = None
    while shorten and rules != before:
        before = rules
        for attribute in attributes:
            table.backend.progress(f"shortening {len(rules):,} rules")
            shorter = {rule: rule.without(layout, attribute) for rule in rules}
            counts = recount(cells, list(dict.fromkeys(shorter.values())))
            rules = dict(
                (short, counts[short])
                if counts[short][0] * matches >= support * counts[short][1]
                else (rule, rules[rule])
                for (rule, short), (support, matches) in zip(shorter.items(), rules.values(), strict=True)
            )
        shorten = possible
    return rules


def spelled_out(encoding: Encoding, counts: dict[Pattern, tuple[int, int]], sizes: Counter[int]) -> list[Rule]:
    layout, used = encoding.layout, defaultdict(set)
    for pattern in counts:
        for attribute in pattern.attributes:
            used[attribute].add(layout.unpack(pattern.key, attribute))
    conditions: dict[tuple[int, int], list[Condition]] = {}
    for at, codes in used.items():
        name, bins = encoding.books[at].attribute.name, encoding.books[at].attribute.bins
        for code, value in encoding.books[at].decode(encoding.rows, codes).items():
            conditions[at, code] = in_bins(name, bins, code, code) if bins else [among(name, [value])]
    decisions = encoding.target.decode(sizes)
    return [
        Rule.counted(
            (c for at in pattern.attributes for c in conditions[at, layout.unpack(pattern.key, at)]),
            decisions[pattern.decision],
            *count,
            sizes[pattern.decision],
            encoding.rows.total,
        )
        for pattern, count in counts.items()
    ]
