"""Seeded tables with columns of several types, for comparing engines."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa

NAN = float("nan")
KINDS = {
    'it\'s "quoted"': (pa.string(), ["a", "A", "a ", "", "b\\", "'", None]),
    "select": (pa.float64(), [0.1, -0.0, 0.0, NAN, None, float("inf")]),
    "价格": (pa.decimal128(20, 2), [Decimal("1.10"), Decimal("123456789012345678.01"), None]),
    "n": (pa.date32(), [dt.date(2026, 3, 4), dt.date(1969, 12, 31), None]),
    "with space`": (pa.bool_(), [True, False, None]),
    "weight": (pa.timestamp("us", "UTC"), [dt.datetime(2026, 3, 29, h, tzinfo=dt.UTC) for h in (0, 1)]),
}


def awkward(rows=250, seed=0):
    rng = random.Random(seed)
    columns = {name: pa.array(rng.choices(values, k=rows), kind) for name, (kind, values) in KINDS.items()}
    noisy = [rng.choice(["x", "X", "y", None]) if rng.random() < 0.3 else "x" for _ in range(rows)]
    return pa.table({**columns, "decision": noisy, "w": [rng.randint(0, 3) for _ in range(rows)]})


def continuous(rows, seed=0):
    rng = random.Random(seed)
    x = [rng.lognormvariate(0, 2) for _ in range(rows)]
    day = [dt.date(2020, 1, 1) + dt.timedelta(rng.randrange(900)) for _ in range(rows)]
    price = [Decimal(rng.randrange(10**6)) / 100 for _ in range(rows)]
    moment = [dt.datetime(2026, 1, 1) + dt.timedelta(seconds=rng.randrange(10**7)) for _ in range(rows)]
    outcome = [
        (a > 1) + (b.year > 2020) + (c > 7000) + (m.month > 2) for a, b, c, m in zip(x, day, price, moment, strict=True)
    ]
    x[:6] = [NAN, None, float("inf"), NAN, None, 0.0]
    return pa.table({"x": x, "day": day, "price": pa.array(price, pa.decimal128(9, 2)), "moment": moment, "d": outcome})
