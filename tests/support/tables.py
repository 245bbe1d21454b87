"""Seeded random decision tables, each paired with its oracle, and a switch for the large-table paths."""

import math
import random
from datetime import date, timedelta
from functools import cached_property

import pyarrow as pa

import rsql
from rsql.engines.budget import Budget
from rsql.engines.duckdb.backend import DuckDBBackend
from tests.support.oracle import MEASURES, Oracle

# Each measure that has a definition under each policy.
SETTINGS = [(m, p) for p in ("value", "drop", "any") for m in MEASURES if (m, p) != ("entropy", "any")]
# Names that need quoting, or that a query might use for something of its own.
NAMES = ("n", 'say "a"', "select", "k0", "温度", "w", "it's", "c")
KINDS = {
    "code": (pa.int64(), lambda n: n - 1),
    "text": (pa.string(), lambda n: ("a", "A", "a b", "it's")[n]),
    "real": (pa.float64(), lambda n: n / 10),
    "date": (pa.date32(), lambda n: date(2020, 1, 1) + timedelta(n)),
    "sparse": (pa.int64(), lambda n: (n - 1) * 2**61),
}
SHAPES = ("plain", "gaps", "weights", "huge weights", "two decisions", "keys", "copies", "one class", "empty")


class Case:
    """A table whose column `id` numbers the rows from 0."""

    def __init__(self, columns, conditions, decision=("d",), weight=None, missing="value"):
        rows = len(next(iter(columns.values())))
        self.data = pa.table({"id": range(rows), **columns})
        self.conditions, self.decision, self.weight, self.missing = conditions, decision, weight, missing

    @cached_property
    def oracle(self):
        return Oracle(self.data.to_pylist(), self.conditions, self.decision, self.weight, self.missing)

    def open(self, source=None, **options):
        roles = {"id": "id", "weight": self.weight, "missing": self.missing, "as_is": True, "threads": 1}
        return rsql.table(self.data if source is None else source, self.decision, **roles | options)


def random_case(seed, shape="gaps", missing="value", rows=24, width=6):
    """Rows are drawn from a smaller pool, so that equal rows with different decisions are common."""
    rng = random.Random(f"{seed} {shape} {missing}")
    names = list(NAMES[: 0 if shape == "empty" else width])
    pool = rows * 2 // 3
    picks = [0, *(rng.randrange(pool) for _ in range(rows - 1))]
    columns = {}
    for name in names:
        kind, make = KINDS[rng.choice(list(KINDS))]
        levels, gaps = rng.choice([2, 2, 3, 4]), 0 if shape == "plain" else rng.choice([0, 0.1, 0.2])
        # The first row is whole, so that no policy leaves the table empty.
        values = [None if at and rng.random() < gaps else make(rng.randrange(levels)) for at in range(pool)]
        blanks = [None, float("nan")] if kind == pa.float64() else [None]
        columns[name] = pa.array([rng.choice(blanks) if values[p] is None else values[p] for p in picks], kind)
    if shape == "copies":
        columns |= {names[1]: pa.array([7] * rows), names[2]: pa.nulls(rows, pa.string())}
        columns[names[-1]] = columns[names[0]]
        if missing == "drop":
            columns[names[2]] = pa.array(["same"] * rows)
    decision = {"keys": (), "two decisions": ("d", "e")}.get(shape, ("d",))
    for name in decision:
        classes = "x" if shape == "one class" else "xyz"[: rng.choice([2, 3])]
        usual = rng.choices(classes, k=pool)
        drawn = [rng.choice([*classes, None]) if rng.random() < 0.3 else usual[p] for p in picks]
        columns[name] = pa.array(["x", *drawn[1:]])
    if "weights" in shape:
        choices = [0, 1, 2, 3] if shape == "weights" else [0, 1, 94_906_267, 4_000_000_001, 8_000_000_002]
        columns["count"] = pa.array([1, *rng.choices(choices, k=rows - 1)])
    return Case(columns or {"id": range(rows)}, names, decision, "count" if "count" in columns else None, missing)


def wide_case(seed, width, missing="value", rows=14):
    """Rows that differ in few columns, so that reducts reach into every word of a packed row."""
    rng = random.Random(seed)
    pool = [{} for _ in range(rows * 3 // 4)]
    for at in range(width):
        usual = rng.randrange(3)
        for row in pool:
            row[f"c{at}"] = usual
        if rng.random() < 25 / width:
            rng.choice(pool)[f"c{at}"] = rng.choice([usual + 1, usual + 2, None])
    drawn = pool + rng.choices(pool, k=rows - len(pool))
    columns = {name: [row[name] for row in drawn] for name in pool[0]}
    return Case(columns | {"d": rng.choices("xyz", k=rows)}, list(columns), missing=missing)


class _EveryTableIsLarge(Budget):
    """The last two answers have floors that no figures could bring down to twenty rows."""

    def fits(self, rows, seconds):
        return False

    def sample_size(self, candidates, capped=True):
        return 8

    def slices(self, rows):
        return math.ceil(rows / 12)


def force_large_paths(monkeypatch):
    """Makes a table of twenty rows take the routes of one with millions."""
    budget = _EveryTableIsLarge(rows_per_second=10, query_overhead=1, sample_rows=2)
    monkeypatch.setattr(DuckDBBackend, "budget", budget)
