"""Writes the tutorial's made-up table of subscribers.

python datasets/customers.py OUT.parquet [SEED]
"""

import datetime
import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq


def customer(number: int, rng: random.Random) -> dict[str, object]:
    plan = rng.choices(["monthly", "yearly", "family"], [5, 3, 2])[0]
    months, tickets = rng.randint(1, 72), rng.choices(range(6), [40, 25, 15, 10, 6, 4])[0]
    at_risk = (plan == "monthly" and months < 12) or (plan != "family" and tickets >= 4)
    return {
        "customer_id": number,
        "plan": plan,
        "months": months,
        "tickets": tickets,
        "area": rng.choice(["north", "south", "east", "west"]),
        "fee": round(rng.lognormvariate(3.3, 0.4), 2) if rng.random() > 0.02 else None,
        "last_seen": datetime.date(2026, 1, 1) + datetime.timedelta(rng.randrange(365)),
        "currency": "EUR",
        "churned": "yes" if rng.random() < (0.9 if at_risk else 0.02) else "no",
    }


if __name__ == "__main__":
    path, *seed = sys.argv[1:]
    generator = random.Random(int(seed[0]) if seed else 0)
    pq.write_table(pa.Table.from_pylist([customer(100_000 + at, generator) for at in range(5000)]), path)
