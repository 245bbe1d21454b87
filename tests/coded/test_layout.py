"""The SQL on packed rows, on every engine, against the codes in plain Python."""

import itertools
import random
from collections import defaultdict

import pytest

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.layout import Layout

WIDTHS = {
    "three words": [3, 1, 20, 30, 7, 2, 1, 40, 5, 13, 9, 31, 1, 2],
    "one word": [2, 3, 1],
    "full words": [62, 1, 61, 31, 31],
    "single bits": [1] * 130,
    "too many words to compact": [40, 2] * 10,
}
each_shape = pytest.mark.parametrize("widths", WIDTHS.values(), ids=WIDTHS)


def near_rows(widths, rng):
    """A few rows, and for some attributes a copy of each that differs only in that one's lowest or highest bit."""
    rows = [[0] * len(widths), [2**width - 1 for width in widths], [rng.getrandbits(width) for width in widths]]
    for row, at in itertools.product(list(rows), rng.sample(range(len(widths)), min(len(widths), 14))):
        rows += [[*row[:at], row[at] ^ bit, *row[at + 1 :]] for bit in {1, 1 << widths[at] - 1}]
    return rows


def words_of(layout, row):
    words = [0] * len(layout.words)
    for field, code in zip(layout.fields, row, strict=True):
        words[field.word] += code << field.shift
    return words


def evaluated(engine, layout, rows, expressions):
    words = zip(*(words_of(layout, row) for row in rows), strict=True)
    given = engine.dialect.constants("given", {"id": range(len(rows)), **dict(zip(layout.words, words, strict=True))})
    outputs = ", ".join(f"{sql} AS e{at}" for at, sql in enumerate(expressions))
    return engine.run(f"SELECT {outputs} FROM {given} ORDER BY id")


def blocks(keys):
    found = defaultdict(list)
    for at, key in enumerate(keys):
        found[key].append(at)
    return list(found.values())


@each_shape
def test_keys_are_equal_exactly_when_the_rows_agree(engine, widths):
    rng, layout = random.Random(0), Layout(widths, engine.dialect)
    rows, attributes = near_rows(widths, rng), range(len(widths))
    drawn = [AttributeSet.of(at for at in attributes if rng.random() < share) for share in (0.1, 0.3, 0.6) * 8]
    sets = [EMPTY, layout.everything, *each_alone([0, attributes[-1]]), *drawn]
    keys = [layout.keys(chosen) for chosen in sets]
    columns = zip(*evaluated(engine, layout, rows, itertools.chain(*keys)), strict=True)
    for chosen, own in zip(sets, keys, strict=True):
        found = zip(*itertools.islice(columns, len(own)), strict=True)
        assert blocks(found) == blocks(tuple(row[at] for at in chosen) for row in rows), chosen


def test_keys_from_several_words_share_one_where_they_fit(duckdb_engine):
    layout = Layout([30, 30, 30, 30, 30, 2], duckdb_engine.dialect)
    assert [len(layout.keys(AttributeSet.of(chosen))) for chosen in ([0, 2], [1, 3, 5], [0, 1, 2])] == [1, 1, 2]


@each_shape
def test_nonzero_flags_are_the_top_bits_of_the_fields_that_are_not_zero(engine, widths):
    layout, rows = Layout(widths, engine.dialect), near_rows(widths, random.Random(0))
    flags = [layout.nonzero_flags(at, word) for at, word in enumerate(layout.words)]
    for row, found in zip(rows, evaluated(engine, layout, rows, flags), strict=True):
        tops = [bool(code) << width - 1 for code, width in zip(row, widths, strict=True)]
        assert list(found) == words_of(layout, tops)
        assert list(layout.nonzero(found)) == [at for at, code in enumerate(row) if code]


@each_shape
def test_codes_come_back_from_the_words(engine, widths):
    layout, rows = Layout(widths, engine.dialect), near_rows(widths, random.Random(0))
    assert evaluated(engine, layout, rows, map(layout.code, layout.everything)) == list(map(tuple, rows))
    assert [[layout.unpack(words_of(layout, row), at) for at in layout.everything] for row in rows] == rows
