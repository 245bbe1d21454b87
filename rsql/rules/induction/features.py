"""A one-hot form of the coded table, on which any rule is a mask: a row matches if it has no forbidden bit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet, set_bits
from rsql.coded.encoding import Encoding
from rsql.coded.layout import WORD_BITS, Layout
from rsql.coded.table import CodedTable
from rsql.prepare.rows import Attribute
from rsql.queries.text import aliased, batches, chained
from rsql.rules.models.rule import Condition, among, in_bins
from rsql.values.kinds import ORDERED

SLOTS = WORD_BITS - 1
_FEATURES_PER_ATTRIBUTE = 16

Mask = tuple[int, ...]  # the forbidden slots of each feature


class Feature(NamedTuple):
    """One slot for each of some codes of an attribute, and maybe one more for all its other codes."""

    attribute: int
    codes: Sequence[int]
    has_rest: bool
    ordered: bool  # slot 0 is missing and the others rise, so conditions are ranges

    @property
    def width(self) -> int:
        return len(self.codes) + self.has_rest


class Features:
    def __init__(self, encoding: Encoding, sample: CodedTable, attributes: Sequence[int]) -> None:
        self.encoding = encoding
        self.features = [feature for at in attributes for feature in self._of(sample, at)]
        self.incomplete = encoding.table.incomplete(AttributeSet.of(attributes))
        self.layout = Layout((feature.width for feature in self.features), encoding.rows.dialect)

    def _of(self, sample: CodedTable, at: int) -> list[Feature]:
        book = self.encoding.books[at]
        if book.size < SLOTS:
            ordered = bool(book.attribute.bins) or (book.attribute.column.kind in ORDERED and book.size > 2)
            return [Feature(at, range(book.size + 1), False, ordered)]
        commonest = sample.backend.query(
            f"SELECT code FROM (SELECT {sample.layout.code(at)} AS code, w FROM {sample.relation} AS t) AS t "
            f"GROUP BY code HAVING SUM(w) > 1 ORDER BY SUM(w) DESC, code LIMIT {(SLOTS - 1) * _FEATURES_PER_ATTRIBUTE}"
        )
        return [Feature(at, codes, True, False) for codes in batches([code for (code,) in commonest], SLOTS - 1)]

    def select(self, table: CodedTable) -> str:
        """The rows of a coded table, one-hot."""
        dialect, terms = table.backend.dialect, defaultdict(list)
        for feature, field in zip(self.features, self.layout.fields, strict=True):
            slot = table.layout.code(feature.attribute)
            if feature.has_rest:
                slot = f"({dialect.position(slot, feature.codes)} + {len(feature.codes)}) % {feature.width}"
            terms[field.word].append(f"(CAST({1 << field.shift} AS BIGINT) << CAST({slot} AS INTEGER))")
        words = {word: chained("|", terms[at] or ["CAST(0 AS BIGINT)"]) for at, word in enumerate(self.layout.words)}
        return f"SELECT {aliased(words)}, d, w FROM {table.relation} AS t"

    def words(self, mask: Mask) -> list[int]:
        words = [0] * len(self.layout.words)
        for forbidden, field in zip(mask, self.layout.fields, strict=True):
            words[field.word] |= forbidden << field.shift
        return words

    def constants(self, masks: Sequence[Mask], **columns: Sequence[int]) -> str:
        """A relation `rules` with the words f0, f1… of each mask."""
        words = {f"f{at}": word for at, word in enumerate(zip(*map(self.words, masks), strict=True))}
        return self.encoding.rows.dialect.constants("rules", {**columns, **words})

    @property
    def violations(self) -> str:
        """Zero exactly where a row matches one of `rules`."""
        return chained("|", [f"({word} & f{at})" for at, word in enumerate(self.layout.words)])

    def test(self, mask: Mask) -> str:
        words = zip(self.layout.words, self.words(mask), strict=True)
        return " AND ".join(f"({word} & {forbidden}) = 0" for word, forbidden in words if forbidden) or "TRUE"

    def bits(self, mask: Mask) -> float:
        """The length of a description of the rule: what it must save in errors to be worth having."""
        total = 0.0
        for feature, forbidden in zip(self.features, mask, strict=True):
            if not forbidden:
                continue
            present, choices = forbidden >> 1, max(feature.width - 1, 2)
            if feature.ordered:
                ends = (present & 1) + (present >> (feature.width - 2))
                values = max(ends, 1) * math.log2(choices)
            else:
                values = math.log2(max(math.comb(choices, min(present.bit_count(), choices - 1)), 2))
            total += math.log2(len(self.features)) + values
        return total

    def conditions(self, mask: Mask) -> list[Condition]:
        by_attribute = defaultdict(list)
        for feature, forbidden in zip(self.features, mask, strict=True):
            if forbidden:
                by_attribute[feature.attribute].append((feature, forbidden))
        return [c for at, parts in by_attribute.items() for c in self._spell(at, parts)]

    def _spell(self, at: int, parts: list[tuple[Feature, int]]) -> list[Condition]:
        book, rows = self.encoding.books[at], self.encoding.rows
        banned = {f.codes[slot] for f, bits in parts for slot in set_bits(bits) if slot < len(f.codes)}
        closed = [set(f.codes) for f, bits in parts if not f.has_rest or bits >> len(f.codes)]
        allowed = set.intersection(*closed) - banned if closed else None
        if allowed and parts[0][0].ordered:
            return _range(book.attribute, book.values or (), min(allowed), max(allowed))
        if at not in self.incomplete:
            banned, allowed = banned - {0}, None if allowed is None else allowed - {0}
        # "Not these few" reads better, and gives values never seen in training the benefit of the doubt.
        if allowed is not None and (parts[0][0].has_rest or len(allowed) <= len(banned) + (len(banned) > 1)):
            return [among(book.attribute.name, book.decode(rows, allowed).values())]
        return [among(book.attribute.name, book.decode(rows, banned).values(), wanted=False)] if banned else []


def _range(attribute: Attribute, values: Sequence[object], first: int, last: int) -> list[Condition]:
    name = attribute.name
    if attribute.bins:
        return in_bins(name, attribute.bins, first, last)
    if first == last:
        return [among(name, [values[first - 1] if first else None])]
    low = [Condition(name, ">=", values[first - 1])] if first > 1 else []
    high = [Condition(name, "<=", values[last - 1])] if last < len(values) else []
    return low + high or [among(name, [None], wanted=False)]
