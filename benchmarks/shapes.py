"""Seeded tables of awkward shapes. Each has a decision that a few columns explain, with some noise."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from harness import SEED, generated
from planted import CHUNK_ROWS

Columns = dict[str, object]
Maker = Callable[[np.random.Generator, int, int], Columns]  # from a generator, a number of rows and the first row's


def _words(prefix: str, codes: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(codes).cast(pa.string()), "")


def _noisy(rng: np.random.Generator, decision: np.ndarray, classes: int) -> np.ndarray:
    return np.where(rng.random(len(decision)) < 0.02, rng.integers(0, classes, len(decision)), decision)


def _codes(rng: np.random.Generator, rows: int, columns: int, values: int) -> dict[str, np.ndarray]:
    return {f"c{at}": rng.integers(0, values, rows, dtype=np.int32) for at in range(columns)}


def _coded(columns: int, values: int) -> Maker:
    def make(rng: np.random.Generator, rows: int, _: int) -> Columns:
        codes = _codes(rng, rows, columns, values)
        return {**codes, "decision": _noisy(rng, (codes["c0"] + codes["c1"] > codes["c2"] + values // 2) * 1, 2)}

    return make


def text_heavy(rng: np.random.Generator, rows: int, first: int) -> Columns:
    table = _coded(12, 8)(rng, rows, first)
    texts = {name: _words(f"a rather long label of {name}, number ", codes) for name, codes in table.items()}
    return {"comment": _words("the customer wrote in about order ", rng.integers(0, 10**9, rows)), **texts}


def many_valued(rng: np.random.Generator, rows: int, _: int) -> Columns:
    codes = _codes(rng, rows, 8, 1500)
    decision = _noisy(rng, (codes["c0"] % 3 == 0) * 1, 2)
    return {**{name: _words("v", values) for name, values in codes.items()}, "decision": decision}


def many_class(rng: np.random.Generator, rows: int, _: int) -> Columns:
    codes = _codes(rng, rows, 12, 15)
    return {**codes, "decision": _words("class ", _noisy(rng, codes["c0"] * 15 + codes["c1"], 225))}


def floats(rng: np.random.Generator, rows: int, _: int) -> Columns:
    values = {f"c{at}": rng.lognormal(size=rows) if at % 2 else rng.normal(size=rows) for at in range(20)}
    score = values["c0"] + np.log(values["c1"]) + (values["c2"] > 0.5) - (values["c3"] > 2)
    return {**values, "decision": _noisy(rng, np.digitize(score, [-0.5, 0.8]), 3)}


def gappy(rng: np.random.Generator, rows: int, first: int) -> Columns:
    table = _coded(20, 5)(rng, rows, first)
    return table | {f"c{at}": pa.array(table[f"c{at}"], mask=rng.random(rows) < 0.05) for at in range(1, 10, 2)}


def mixed(rng: np.random.Generator, rows: int, first: int) -> Columns:
    """Thirty columns: an id, free text, amounts, times, flags, codes and categories."""
    amounts = {f"amount{at}": np.round(rng.lognormal(3, 1, rows), 2) for at in range(8)}
    codes, kinds = _codes(rng, rows, 7, 6), _codes(rng, rows, 7, 9)
    days, flag = rng.integers(18_000, 20_000, rows, dtype=np.int32), rng.random(rows) < 0.3
    score = np.log(amounts["amount0"]) - 3 + (codes["c0"] > 2) + (kinds["c0"] % 3 == 0) - flag + (days > 19_500)
    return {
        "customer_id": np.arange(first, first + rows),
        "note": _words("called us about order number ", rng.integers(0, 10**9, rows)),
        **amounts,
        "age": pa.array(rng.integers(18, 90, rows), mask=rng.random(rows) < 0.03),
        "joined": pa.array(days, pa.date32()),
        "seen": pa.array(rng.integers(1_600_000_000, 1_800_000_000, rows) * 10**6, pa.timestamp("us")),
        "trial": flag,
        "city": _words("city ", rng.zipf(1.5, rows) % 2000),
        **codes,
        **{f"kind_{name}": _words("kind ", values) for name, values in kinds.items()},
        "decision": _words("outcome ", _noisy(rng, (score > 1.2) * 1, 2)),
    }


def risky(rng: np.random.Generator, rows: int, _: int) -> Columns:
    """Twelve floats and eight categories. Four of the one and three of the other set the odds of a rare class."""
    x = [rng.lognormal(size=rows) if at % 2 else rng.normal(size=rows) for at in range(12)]
    kinds = [rng.integers(0, values, rows) for values in (2, 3, 4, 5, 8, 12, 20, 50)]
    slopes = 0.6 * x[0] + 0.4 * np.log(x[1])
    jumps = 1.2 * ((x[2] > 0.5) & (kinds[1] == 0)) + 0.8 * (x[3] > 3) - 0.7 * (kinds[3] == 2) + 0.6 * (kinds[6] < 4)
    return {
        **{f"x{at}": values for at, values in enumerate(x)},
        **{f"kind{at}": _words("kind ", values) for at, values in enumerate(kinds)},
        "decision": (rng.logistic(size=rows) < slopes + jumps - 3.5).astype(np.int32),
    }


# Each shape with its usual number of rows.
SHAPES: dict[str, tuple[Maker, int]] = {
    "tiny": (mixed, 100),
    "tall": (_coded(12, 7), 300_000),
    "wide": (_coded(1000, 3), 500),
    "text-heavy": (text_heavy, 50_000),
    "many-valued": (many_valued, 50_000),
    "many-class": (many_class, 50_000),
    "duplicated": (_coded(6, 3), 300_000),
}


def shaped(name: str, make: Maker, rows: int, seed: int = SEED) -> Path:
    def chunks() -> Iterator[pa.Table]:
        rng = np.random.default_rng(seed)
        return (pa.table(make(rng, min(CHUNK_ROWS, rows - first), first)) for first in range(0, rows, CHUNK_ROWS))

    return generated(f"{name}-{rows}", chunks)
