"""Where each attribute's code sits in a coded row.

A row's codes are packed side by side into BIGINT columns k0, k1…, its words. Each attribute has a field: some bits of
one word. With codes of 2, 3 and 1 bits, k0 is `c bbb aa` in binary, and grouping by the first and third attributes is
`GROUP BY k0 & 0b100011`. So any set of attributes is a mask for each word, and masks can be data in a query.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.queries.dialect import Dialect
from rsql.queries.text import chained, pick, prefixed

WORD_BITS = 62  # clear of the sign bit, also after the addition in `nonzero_flags`
# Finding gaps to fit one key into another takes Python a while for each word, which on wide rows outweighs the gain.
_MOST_WORDS_TO_COMPACT = 8

Key = tuple[int, ...]  # the words of one row


class Field(NamedTuple):
    word: int
    shift: int  # the position of its lowest bit
    width: int
    mask: int  # its bits, in place


class Layout:
    def __init__(self, widths: Iterable[int], dialect: Dialect) -> None:
        self.dialect = dialect
        self.fields: list[Field] = []
        word = shift = 0
        for width in widths:
            if shift + width > WORD_BITS:
                word, shift = word + 1, 0
            self.fields.append(Field(word, shift, width, ((1 << width) - 1) << shift))
            shift += width
        self.words = [f"k{at}" for at in range(word + 1)]
        self.everything = AttributeSet.first(len(self.fields))

    # In Python.

    def unpack(self, key: Sequence[int], attribute: int) -> int:
        field = self.fields[attribute]
        return (key[field.word] & field.mask) >> field.shift

    def masks(self, attributes: AttributeSet) -> list[int]:
        """For each word, the bits of these attributes."""
        masks = [0] * len(self.words)
        for attribute in attributes:
            masks[self.fields[attribute].word] |= self.fields[attribute].mask
        return masks

    def nonzero(self, words: Sequence[int]) -> AttributeSet:
        """The attributes whose field has any bit set."""
        # By way of text, since setting thousands of bits one at a time would copy the number each time.
        digits = ["1" if words[word] & mask else "0" for word, _, _, mask in reversed(self.fields)]
        return AttributeSet(int("0" + "".join(digits), 2))

    # In SQL. `words` names a row's words where they are not k0, k1….

    def pack(self, codes: Sequence[str]) -> dict[str, str]:
        """The words, from an expression for each attribute's code."""
        terms: list[list[str]] = [[] for _ in self.words]
        for field, code in zip(self.fields, codes, strict=True):
            terms[field.word].append(f"CAST({code} AS BIGINT) * {1 << field.shift}")
        return {w: chained("+", t or ["CAST(0 AS BIGINT)"]) for w, t in zip(self.words, terms, strict=True)}

    def code(self, attribute: int, words: Sequence[str] = ()) -> str:
        field = self.fields[attribute]
        return self.dialect.shift_right(
            self.dialect.bit_and((words or self.words)[field.word], field.mask), field.shift
        )

    def masked(self, attributes: AttributeSet) -> dict[str, str]:
        """The words, with every other attribute's code set to 0."""
        pairs = zip(self.words, self.masks(attributes), strict=True)
        return {word: self.dialect.bit_and(word, mask) for word, mask in pairs}

    def differences(self, left: Sequence[str], right: Sequence[str]) -> list[str]:
        """For each word of two rows, the bits in which they differ."""
        return [self.dialect.xor(a, b) for a, b in zip(left, right, strict=True)]

    def words_of(self, table: str) -> list[str]:
        return prefixed(table, self.words)

    def keys(self, attributes: AttributeSet) -> list[str]:
        """Expressions that are equal in two rows exactly when the rows agree on `attributes`.

        Grouping by fewer keys is faster, so a masked word is shifted into the gaps of the one before where it fits.
        """
        keys: list[str] = []
        occupied = 0  # the bits that the last key uses
        for word, mask in zip(self.words, self.masks(attributes), strict=True):
            if not mask:
                continue
            key, lowest = self.dialect.bit_and(word, mask), (mask & -mask).bit_length() - 1
            place = self._gap(occupied, mask >> lowest) if keys else None
            if place is None:
                keys.append(key)
                occupied = mask
            else:
                moved = (
                    self.dialect.shift_right(key, lowest - place)
                    if place < lowest
                    else f"{key} * {1 << place - lowest}"
                )
                keys[-1] = self.dialect.bit_or(keys[-1], moved)
                occupied |= mask >> lowest << place
        return keys or [self.dialect.bit_and(self.words[0], 0)]

    def _gap(self, occupied: int, bits: int) -> int | None:
        """The least shift that keeps `bits` clear of `occupied`, within one word."""
        if len(self.words) > _MOST_WORDS_TO_COMPACT:
            return None
        return next((shift for shift in range(WORD_BITS - bits.bit_length() + 1) if not occupied & bits << shift), None)

    @cached_property
    def _top_bits(self) -> list[int]:
        tops = [0] * len(self.words)
        for field in self.fields:
            tops[field.word] |= 1 << field.shift + field.width - 1
        return tops

    def nonzero_flags(self, word: int, bits: str) -> str:
        """One bit for each field of a word that is not zero in `bits`: the field's top bit.

        Adding all ones to a field's lower bits carries into its top bit exactly if one of them is set. One addition
        does that for every field of the word.
        """
        dialect, top = self.dialect, self._top_bits[word]
        lower = (1 << top.bit_length()) - 1 - top
        return dialect.bit_and(dialect.bit_or(f"({dialect.bit_and(bits, lower)} + {lower})", bits), top)

    # Attributes as data: cross join rows with `attribute_table`, and `field_bits` is then each one's value in turn.

    def attribute_table(self, attributes: Sequence[int]) -> str:
        """A relation with a row (attribute, word, mask) for each of these, for a FROM clause."""
        fields = [self.fields[attribute] for attribute in attributes]
        columns = {"attribute": attributes, "word": [f.word for f in fields], "mask": [f.mask for f in fields]}
        return self.dialect.constants("attributes", columns)

    def field_bits(
        self, word: str = "word", mask: str = "mask", words: Sequence[str] = (), among: Sequence[int] = ()
    ) -> str:
        """The code, still shifted, of the field that two columns name. `among` lists the words that `word` may name."""
        among = among or range(len(self.words))
        chosen = pick(word, [str(at) for at in among[1:]], [(words or self.words)[at] for at in among])
        return self.dialect.bit_and(chosen, mask)
