"""Where each attribute's code sits in a row's BIGINT words. A set of attributes is a Python int of bits."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rsql.queries.text import chained

WORD_BITS = 62  # leaves room for a carry without touching the sign


def members(attributes: int) -> Iterator[int]:
    while attributes:
        lowest = attributes & -attributes
        yield lowest.bit_length() - 1
        attributes ^= lowest


def set_of(positions: Iterable[int]) -> int:
    return sum(1 << position for position in set(positions))


class Field(NamedTuple):
    word: int
    shift: int
    width: int
    mask: int

    def sql(self, word: str | None = None) -> str:
        return f"(({word or f'k{self.word}'} & {self.mask}) >> {self.shift})"


class Layout:
    def __init__(self, widths: Iterable[int]) -> None:
        self.fields: list[Field] = []
        word = shift = 0
        for width in widths:
            if shift + width > WORD_BITS:
                word, shift = word + 1, 0
            self.fields.append(Field(word, shift, width, ((1 << width) - 1) << shift))
            shift += width
        self.words = [f"k{at}" for at in range(word + 1)]
        self.everything = (1 << len(self.fields)) - 1

    def pack(self, codes: Sequence[str]) -> dict[str, str]:
        """The words, from an expression for each attribute's code."""
        terms: list[list[str]] = [[] for _ in self.words]
        for field, code in zip(self.fields, codes, strict=True):
            terms[field.word].append(f"CAST({code} AS BIGINT) * {1 << field.shift}")
        return {w: chained("+", t or ["CAST(0 AS BIGINT)"]) for w, t in zip(self.words, terms, strict=True)}

    def unpack(self, key: Sequence[int], attribute: int) -> int:
        field = self.fields[attribute]
        return (key[field.word] & field.mask) >> field.shift

    def masks(self, attributes: int) -> list[int]:
        masks = [0] * len(self.words)
        for attribute in members(attributes):
            masks[self.fields[attribute].word] |= self.fields[attribute].mask
        return masks

    def keys(self, attributes: int, table: str = "") -> list[str]:
        """Expressions that are equal in two rows exactly when the rows agree on `attributes`."""
        # Grouping by fewer keys is faster, so a word slides into the gaps of an earlier one where it fits.
        keys: list[tuple[int, str]] = []
        for word, mask in zip(self.words, self.masks(attributes), strict=True):
            if mask:
                key, (used, earlier) = f"({table}{word} & {mask})", keys[-1] if keys else (-1, "")
                lowest = (mask & -mask).bit_length() - 1
                places = range(WORD_BITS - mask.bit_length() + lowest + 1) if len(self.words) <= 8 else ()
                place = next((at for at in places if not used & mask >> lowest << at), None)
                if place is None:
                    keys.append((mask, key))
                else:
                    moved = f"({key} >> {lowest - place})" if place < lowest else f"{key} * {1 << place - lowest}"
                    keys[-1] = (used | mask >> lowest << place, f"({earlier} | {moved})")
        return [key for _, key in keys] or [f"({table}k0 & 0)"]

    @cached_property
    def _top_bits(self) -> list[int]:
        tops = [0] * len(self.words)
        for field in self.fields:
            tops[field.word] |= 1 << field.shift + field.width - 1
        return tops

    def flags(self, word: int, bits: str) -> str:
        """The top bit of each field of `bits` that is not zero, for all the fields of a word at once."""
        top = self._top_bits[word]
        rest = (1 << top.bit_length()) - 1 - top
        return f"(((({bits} & {rest}) + {rest}) | {bits}) & {top})"

    def nonzero(self, words: Sequence[int]) -> int:
        """The attributes whose field has any bit set."""
        return int("0" + "".join(["1" if words[word] & mask else "0" for word, _, _, mask in self.fields[::-1]]), 2)
