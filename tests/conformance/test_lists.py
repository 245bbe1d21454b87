"""Every engine refines a list to the same exact rules."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa

import rsql


def test_a_case_expression_comes_back(engine):
    rng, rows = random.Random(0), []
    for _ in range(1200):
        price = None if rng.random() < 0.05 else Decimal(rng.randrange(100_000)) / 100
        day, region = date(2023, 1, 1) + timedelta(rng.randrange(700)), rng.choice(["A", "B", "C", None])
        is_dear, is_late = price is not None and price >= 700, day >= date(2024, 4, 1) and region == "B"
        outcome = "dear" if is_dear else "late" if is_late else "usual"
        rows.append({"price": price, "day": day, "region": region, "other": rng.random(), "d": outcome})
    rows[0]["d"] = rows[1]["d"] = rows[2]["d"] = "late"  # errors, so that missed rules are looked for
    with rsql.connect(engine.target) as database:
        rules = database.table(engine.load(pa.Table.from_pylist(rows)), "d").rules()
    assert [rule.conditions for rule in rules] == [
        (("price", ">=", 700),),
        (("day", ">=", date(2024, 4, 1)), ("region", "=", "B")),
    ]
