"""Every Dialect method, run on every engine."""

import itertools
import math
import operator
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.backends import scoped

NAN = math.nan
TEXTS = [
    "",
    "it's",
    '"',
    "a\\b\\",
    "\\'",
    "${x} ${env:HOME}",
    "a\nb\r\t",
    "粗糙集 🙂",
    "100% %s {0} ?",
    "--;/*",
]
DOUBLES = [0.1, 1 / 3, 5e-324, 1.7976931348623157e308, -1e22, math.inf, -math.inf]
OTHERS = [
    None,
    True,
    False,
    0,
    -(2**63),
    2**63 - 1,
    Decimal("-12345678901234567890.123456789"),
    Decimal("1E-7"),
]
MOMENTS = [date(1, 1, 1), date(1582, 10, 10), date(2024, 2, 29), datetime(2024, 3, 10, 2, 30, 0, 1)]
INSTANTS = [datetime(2024, 11, 3, hour, 30, tzinfo=UTC) for hour in (5, 6)]  # both 01:30 in New York
# A column's kind, its values, and what `comparable` makes of them if that differs.
COLUMNS = [
    ("integer", pa.array([1, None, -(2**63)]), None),
    ("float", pa.array([NAN, None, 0.1]), [None, None, 0.1]),
    ("float32", pa.array([0.1, NAN, math.inf], pa.float32()), [0.1, None, math.inf]),
    ("decimal", pa.array([Decimal("1.10"), None, Decimal("-0.01")]), None),
    ("date", pa.array([date(1969, 12, 31), None, date(2024, 2, 29)]), None),
    ("timestamp", pa.array([MOMENTS[-1], None, datetime(1960, 1, 1)]), None),
    ("instant", pa.array([*INSTANTS, None]), [*(i.replace(tzinfo=None) for i in INSTANTS), None]),
    ("boolean", pa.array([True, None, False]), None),
    ("text", pa.array(["a ", None, "A"]), None),
]


@pytest.fixture
def backend(engine):
    with scoped(engine.target) as backend:
        backend.query(engine.set_new_york_time, "test")
        yield backend
        backend.query(engine.reset_time_zone, "test")


def evaluate(backend, expressions):
    [row] = backend.query("SELECT " + ", ".join(f"{sql} AS e{n}" for n, sql in enumerate(expressions)), "test")
    return list(row)


def group_sizes(backend, key, relation):
    return sorted(n for (n,) in backend.query(f"SELECT count(*) FROM {relation} GROUP BY {key}", "test"))


def test_literals_come_back_exactly(backend):
    values = TEXTS + DOUBLES + OTHERS + MOMENTS
    assert evaluate(backend, map(backend.dialect.literal, values)) == values


def test_awkward_names_are_quoted(engine, backend):
    names = ["select", 'a"b', "a`b", "a.b", "a b ", "${x}", "100%", "年龄", "a\\b", "it's"]
    table = engine.load(pa.table({name: [n] for n, name in enumerate(names)}))
    select = f"SELECT {', '.join(map(backend.dialect.identifier, names))} FROM {backend.pin(table)} AS s"
    assert backend.query(select, "test") == [tuple(range(len(names)))]
    assert [name for name, _ in backend.describe(f"SELECT * FROM {backend.materialize(select, 'test')} AS s")] == names


def test_comparable_values_of_each_kind_equal_their_literals(engine, backend):
    dialect = backend.dialect
    table = engine.load(pa.table({"id": [1, 2, 3]} | {f"c{n}": c[1] for n, c in enumerate(COLUMNS)}))
    assert [kind for _, kind in backend.describe(f"SELECT * FROM {table}")][1:] == [c[0] for c in COLUMNS]
    keys = [dialect.comparable(f"c{n}", kind) for n, (kind, _, _) in enumerate(COLUMNS)]
    expected = [wanted or values.to_pylist() for _, values, wanted in COLUMNS]
    kinds = [kind for kind, _, _ in COLUMNS]
    fetched = backend.query(f"SELECT {', '.join(map(dialect.exported, keys, kinds))} FROM {table} ORDER BY id", "test")
    assert [tuple(map(dialect.imported, row, kinds)) for row in fetched] == list(zip(*expected, strict=True))

    options = [[value for value in values if value is not None] for values in expected]
    places = ", ".join(map(dialect.position, keys, options, kinds))
    wanted = [[0 if v is None else o.index(v) + 1 for v in vs] for vs, o in zip(expected, options, strict=True)]
    assert backend.query(f"SELECT {places} FROM {table} ORDER BY id", "test") == list(zip(*wanted, strict=True))


def test_nan_groups_with_null_and_the_two_zeros_together(engine, backend):
    table = engine.load(pa.table({"x": [NAN, None, NAN, 0.0, -0.0, 1.0]}))
    key = backend.dialect.comparable("x", "float")
    assert group_sizes(backend, key, table) == [1, 2, 3]
    place = backend.dialect.position(key, [0.0, 1.0, 2.0])
    assert sorted(backend.query(f"SELECT {place} FROM {table}", "test")) == [(0,), (0,), (0,), (1,), (1,), (2,)]


def test_text_is_exact_under_a_lax_collation(engine, backend):
    texts = ["a", "A", "a ", "B", "é", "\uff5e", "🙂"]
    lax = backend.materialize(
        f"SELECT x COLLATE {engine.lax_collation} AS x FROM {engine.load(pa.table({'x': texts}))}", "test"
    )
    assert backend.describe(f"SELECT * FROM {lax}") == [("x", "text")]
    assert max(group_sizes(backend, "x", lax)) > 1
    key = backend.dialect.comparable("x", "text")
    found = backend.query(f"SELECT {key} AS k, {backend.dialect.position(key, texts)} FROM {lax} ORDER BY k", "test")
    assert found == sorted((text, at) for at, text in enumerate(texts, 1))
    assert group_sizes(backend, key, lax) == [1] * len(texts)


def test_nested_values_stay_apart(engine, backend):
    lists = [["a, b"], ["a", "b"], ["a", "b"], [None], ["NULL"], [], None]
    table = engine.load(pa.table({"l": lists, "b": [b"\xff", b"\xfe", b"\xfe", b"", b"\0", b"a", None]}))
    for name, kind in backend.describe(f"SELECT * FROM {table}"):
        key = backend.dialect.comparable(name, kind)
        assert kind == "nested"
        assert group_sizes(backend, key, f"{table} WHERE {key} IS NOT NULL") == [1, 1, 1, 1, 2]


def test_other_values_compare_as_text(engine, backend):
    select = f"SELECT {engine.other_value} AS x"
    assert backend.describe(select) == [("x", "other")]
    [(text,)] = backend.query(f"SELECT {backend.dialect.comparable('x', 'other')} FROM ({select}) AS s", "test")
    assert "1" in text


def test_same_matches_null_with_null(engine, backend):
    table = engine.load(pa.table({"x": [1, None, 2], "y": ["a", None, None]}))
    on = backend.dialect.same(["l.x", "l.y"], ["r.x", "r.y"])
    assert backend.query(f"SELECT count(*) FROM {table} AS l JOIN {table} AS r ON {on}", "test") == [(3,)]


def test_constants_and_bit_operations(backend):
    dialect, left, right = backend.dialect, [0, 5, 2**63 - 1, -1, 7], [0, 3, 2**40, 1, -(2**63)]
    constants = dialect.constants("k", {"i": range(5), "a": left, "b": right})
    xor = dialect.xor("k.a", "k.b")
    found = backend.query(f"SELECT {xor}, {dialect.bit_count(xor)} FROM {constants} ORDER BY i", "test")
    assert found == [(a ^ b, ((a ^ b) % 2**64).bit_count()) for a, b in zip(left, right, strict=True)]


WORDS = [0, 1, 5, 2**31 - 1, 2**31, 2**32 + 6, 2**61 + 2**30 + 1, 2**62 - 1]


@pytest.mark.parametrize(("method", "operation"), [("bit_and", operator.and_), ("bit_or", operator.or_)])
def test_and_and_or_take_columns_and_numbers_and_stand_as_one_term(backend, method, operation):
    combine, rows = getattr(backend.dialect, method), list(itertools.product(WORDS, repeat=2))
    words = backend.dialect.constants("k", {"a": [a for a, _ in rows], "b": [b for _, b in rows]})
    mask = 2**61 + 2**31 + 4
    terms = [combine("a"), combine("a", "b"), combine("a", 6), combine("a", "b", mask), f"1 + {combine('a', 'b')} - 2"]
    assert backend.query(f"SELECT {', '.join(terms)} FROM {words} ORDER BY a, b", "test") == [
        (a, operation(a, b), operation(a, 6), operation(operation(a, b), mask), operation(a, b) - 1) for a, b in rows
    ]


def test_and_and_or_nest_either_way(backend):
    dialect = backend.dialect
    nested = [dialect.bit_and(dialect.bit_or(8, 3), 6), dialect.bit_or(8, dialect.bit_and(3, 6))]
    assert evaluate(backend, nested) == [2, 10]


@pytest.mark.parametrize(("method", "operation"), [("shift_left", operator.lshift), ("shift_right", operator.rshift)])
@pytest.mark.parametrize("places_from", ["number", "column"])
def test_shifts_reach_every_bit_of_a_word_and_stand_as_one_term(backend, method, operation, places_from):
    shift, steps = getattr(backend.dialect, method), [0, 1, 31, 32, 61]
    cases = [(word, places) for word in WORDS for places in steps if operation(word, places) < 2**62]
    words = backend.dialect.constants("k", {"a": [a for a, _ in cases], "n": [n for _, n in cases]})
    if places_from == "column":
        shifted = shift("a", "n")
    else:
        shifted = "CASE n " + " ".join(f"WHEN {n} THEN {shift('a', n)}" for n in steps) + " END"
    in_a_sum = f"1 + {shift(backend.dialect.bit_and('a', 7), 1)} - 2"
    assert backend.query(f"SELECT {shifted}, {in_a_sum} FROM {words} ORDER BY a, n", "test") == [
        (operation(a, n), operation(a & 7, 1) - 1) for a, n in cases
    ]


def test_position_of_nothing_is_zero(backend):
    assert evaluate(backend, [backend.dialect.position("1", []), backend.dialect.position("3", [1, 2])]) == [
        0,
        0,
    ]


def test_seconds_ignore_the_time_zone(backend):
    moments = [date(1969, 12, 31), date(2024, 7, 1), datetime(2024, 3, 10, 2, 30, 0, 500_000)]
    stamps = [m if isinstance(m, datetime) else datetime.combine(m, time()) for m in moments]
    found = evaluate(backend, (backend.dialect.seconds(backend.dialect.literal(m)) for m in moments))
    assert found == [stamp.replace(tzinfo=UTC).timestamp() for stamp in stamps]


def test_digest_is_repeatable_and_mixes(engine, backend):
    table = engine.load(pa.table({"x": range(200), "y": [None, "a"] * 100}))
    select = f"SELECT x FROM {table} ORDER BY {backend.dialect.digest(['x', 'y'])}"
    order = backend.query(select, "test")
    assert order == backend.query(select, "test")
    assert 30 < sum(x < 100 for (x,) in order[:100]) < 70
