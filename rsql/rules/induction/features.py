"""The one-hot form of a coded table, on which any rule is a mask.

A feature is an attribute with one bit, a slot, for each of its codes. A row has exactly one slot of each feature set.
A condition forbids some of a feature's slots, and a row matches a rule if it has none of the slots that the rule
forbids. With the slots (missing, red, green, blue), `colour in (red, blue)` forbids the first and the third. So sets of
values and ranges are tested alike, by one AND for each word, and many rules can be data in one query.

An attribute with too many values for one word is spread over several features, each with a slot for "any other value".
"""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.codebooks import Codebook
from rsql.coded.encoding import Encoding
from rsql.coded.layout import WORD_BITS, Layout
from rsql.coded.table import CodedTable, coded_row
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, numbered
from rsql.values.kinds import ORDERED

MOST_SLOTS = WORD_BITS - 1  # a feature must fit in one word
# Each is a word of every row. That is room for an attribute's 960 commonest values; rarer ones cannot be named.
_MOST_FEATURES_PER_ATTRIBUTE = 16

Mask = tuple[int, ...]  # for each feature, a bit for each forbidden slot; 0 where the rule has no condition


class MaskRule(NamedTuple):
    decision: int
    mask: Mask


class SlotCondition(NamedTuple):
    feature: int  # its place among the features
    forbidden: int  # a bit for each slot

    def put_in(self, mask: Mask) -> Mask:
        """The mask with this condition in place of any that it has on the feature."""
        return (*mask[: self.feature], self.forbidden, *mask[self.feature + 1 :])


class Feature(NamedTuple):
    attribute: int
    codes: Sequence[int]  # the code of each slot
    has_rest: bool  # whether one more slot, the last, stands for all the attribute's other codes
    ordered: bool  # slot 0 is missing and the others rise, so conditions are ranges

    @property
    def width(self) -> int:
        """The number of slots."""
        return len(self.codes) + self.has_rest

    def all_but(self, allowed: Container[int]) -> int:
        """The bits that forbid every slot but these."""
        return sum(1 << slot for slot in range(self.width) if slot not in allowed)


class Features:
    """The features of some attributes, in order, and the SQL for rules on them."""

    def __init__(self, encoding: Encoding, sample: CodedTable, attributes: AttributeSet) -> None:
        """`sample` shows which values of a many-valued attribute are common enough to get a slot."""
        self.encoding, self._dialect = encoding, encoding.rows.dialect
        self._features = [feature for attribute in attributes for feature in _features_of(encoding, sample, attribute)]
        self.layout = Layout((feature.width for feature in self), self._dialect)
        self.no_conditions: Mask = (0,) * len(self)

    def __len__(self) -> int:
        return len(self._features)

    def __iter__(self) -> Iterator[Feature]:
        return iter(self._features)

    def __getitem__(self, at: int) -> Feature:
        return self._features[at]

    def one_hot(self, table: CodedTable) -> str:
        """A SELECT of a coded table's rows, one-hot. They are coded rows too, whose fields are the features."""
        dialect = self._dialect
        bits: list[list[str]] = [[] for _ in self.layout.words]
        for feature, field in zip(self, self.layout.fields, strict=True):
            slot = table.layout.code(feature.attribute)
            if feature.has_rest:
                # `position` counts from 1 and gives 0 for the rest. This turns 1 into the first slot, and 0 the last.
                slot = f"({dialect.position(slot, feature.codes)} + {len(feature.codes)}) % {feature.width}"
            bits[field.word].append(
                dialect.shift_left(f"CAST({1 << field.shift} AS BIGINT)", f"CAST({slot} AS INTEGER)")
            )
        words = numbered("k", (dialect.bit_or(*own) if own else "CAST(0 AS BIGINT)" for own in bits))
        return f"SELECT {aliased(coded_row(self.layout, words))} FROM {table.relation} AS coded"

    def matches(self, mask: Mask) -> str:
        """Whether a one-hot row matches one rule."""
        words = zip(self.layout.words, self._packed(mask), strict=True)
        tests = [f"{self._dialect.bit_and(word, forbidden)} = 0" for word, forbidden in words if forbidden]
        return " AND ".join(tests) or "TRUE"

    # Rules as data: cross join one-hot rows with `rule_table`, and `violations` then tests each rule in turn.

    def rule_table(self, masks: Sequence[Mask], **columns: Sequence[int]) -> str:
        """A relation with a row for each mask, for a FROM clause: its words forbidden0, forbidden1… and `columns`."""
        by_word = zip(*map(self._packed, masks), strict=True)
        return self._dialect.constants("rules", columns | {f"forbidden{at}": word for at, word in enumerate(by_word)})

    def violations(self) -> list[str]:
        """For each word, the row's slots that the rule forbids: one bit for each condition that the row fails."""
        return [self._dialect.bit_and(word, f"forbidden{at}") for at, word in enumerate(self.layout.words)]

    def _packed(self, mask: Mask) -> list[int]:
        words = [0] * len(self.layout.words)
        for forbidden, field in zip(mask, self.layout.fields, strict=True):
            words[field.word] |= forbidden << field.shift
        return words


def is_ordered(book: Codebook) -> bool:
    """Whether conditions on an attribute are ranges. Of two values, a range says nothing that = does not say better."""
    return bool(book.attribute.bins) or (book.attribute.column.kind in ORDERED and 2 < book.size < MOST_SLOTS)


def _features_of(encoding: Encoding, sample: CodedTable, attribute: int) -> list[Feature]:
    book = encoding.books[attribute]
    if book.size < MOST_SLOTS:
        return [Feature(attribute, range(book.size + 1), has_rest=False, ordered=is_ordered(book))]
    per_feature = MOST_SLOTS - 1  # one slot is for the rest
    commonest = steps(
        codes=f"SELECT {sample.layout.code(attribute)} AS code, w FROM {sample.relation} AS coded",
        result=(
            "SELECT code FROM codes GROUP BY code HAVING SUM(w) > 1 "
            f"ORDER BY SUM(w) DESC, code LIMIT {per_feature * _MOST_FEATURES_PER_ATTRIBUTE}"
        ),
    )
    codes = [code for (code,) in sample.backend.query(commonest, "find a many-valued column's commonest values")]
    return [Feature(attribute, batch, has_rest=True, ordered=False) for batch in batches(codes, per_feature)]
