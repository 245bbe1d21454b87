"""Small tables to learn rules from, every way of learning them, and what a rule's conditions mean."""

import operator
import random

import pyarrow as pa

import rsql

SHAPES = {
    "plain": {"decision": "d", "ignore": ["e", "w", "many"]},
    "weights": {"decision": "d", "weight": "w", "ignore": ["e", "many"]},
    "two decisions": {"decision": ["d", "e"], "ignore": ["w", "many"]},
    "many values": {"decision": "d", "category": "many", "ignore": ["e", "w"]},
    "given cuts": {"decision": "d", "cuts": {"x": [2.5, 5]}, "ignore": ["e", "w", "many"]},
    "as is": {"decision": "d", "as_is": True, "ignore": ["e", "w", "many", "x"]},
}
METHODS = [
    {"method": "auto"},
    {"method": "reduct"},
    {"method": "reduct", "possible": True},
    {"method": "reduct", "shorten": True},
    {"method": "reduct", "shorten": True, "possible": True},
    {"method": "lem2"},
    {"method": "lem2", "possible": True},
]


def sample(seed, size=90):
    rng = random.Random(seed)
    rows = []
    for _ in range(size):
        row = {
            "it's": rng.choice(["a", "A", "b\\'", None]),
            "n": rng.choice([1, 2, 3, None]),
            "ok": rng.choice([True, False]),
            "x": rng.choice([None, *(n / 4 for n in range(30))]),
            "many": f"v{rng.randrange(400)}",
            "w": rng.randrange(4),
            "e": rng.randrange(2),
        }
        signal = "p" if (row["x"] or 0) > 4 else "q" if row["it's"] in ("a", None) else "r"
        rows.append(row | {"d": rng.choice(["p", "q", None]) if rng.random() < 0.15 else signal})
    return rows


def matches(conditions, row):
    def holds(attribute, test, wanted):
        value = row[attribute]
        if test in ("<", "<=", ">="):
            compare = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}[test]
            return value is not None and compare(value, wanted)
        return (value in (wanted if test.endswith("in") else [wanted])) == (test in ("=", "in"))

    return all(holds(*condition) for condition in conditions)


def opened(rows, **options):
    return rsql.table(pa.Table.from_pylist(rows), threads=1, **options)
