"""Tables whose outcome follows a known law by chance, or none; and the searches for rules, run on any engine."""

from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from rsql.prepare.options import Preparation
from rsql.prepare.preparation import prepare
from rsql.rules.induction import segments
from rsql.rules.scorecards import learning
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions
from tests.support.backends import scoped
from tests.support.rule_tables import matches


def orders(size, seed=0, numeric=False):
    """The outcome y is raised by an amount from 1000, and by two channels together with a missing age."""
    rng = np.random.default_rng(seed)
    amount, has_age = rng.lognormal(6.3, 1, size).round(2), rng.random(size) < 0.7
    channel = rng.choice(["web", "app", "shop", "phone", "post"], size)
    score = -2 + 1.5 * (amount >= 1000) + 2 * (np.isin(channel, ["web", "app"]) & ~has_age)
    return pa.table(
        {
            "amount": amount,
            "channel": channel,
            "age": pa.array(rng.integers(18, 80, size), mask=~has_age),
            "noise": rng.normal(size=size),
            "y": (100 * score + rng.normal(0, 50, size)).round(1)
            if numeric
            else (rng.random(size) < 1 / (1 + np.exp(-score))).astype(int),
        }
    )


def coin_flips(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([150, 600, 3000]))
    draws = [
        lambda: rng.normal(size=size),
        lambda: rng.integers(0, 8, size),
        lambda: rng.choice([f"v{number}" for number in range(20)], size),
        lambda: pa.array(rng.lognormal(size=size), mask=rng.random(size) < 0.2),
    ]
    columns = {f"c{at}": draws[rng.integers(len(draws))]() for at in range(rng.choice([3, 12]))}
    return pa.table({**columns, "y": (rng.random(size) < rng.choice([0.5, 0.1])).astype(int)})


def repeated(table, seed):
    """As a careless join leaves it: each row three times, or from one to five times."""
    times = np.random.default_rng(seed).integers(1, 6, len(table)) if seed % 2 else 3
    return table.take(np.repeat(np.arange(len(table)), times))


def matching(conditions, table):
    return np.array([matches(conditions, row) for row in table.to_pylist()])


@contextmanager
def prepared_table(table, engine=None, **options):
    """With the columns on which any threshold may be tried."""
    given = engine.load(table) if engine else table
    with scoped(engine and engine.target) as backend:
        source = open_source(backend, given, ReadOptions())
        prepared = prepare(backend, source, Preparation(decision=("y",), category=("y",), **options))
        binned = {role.name for role in prepared.roles if role.role == "binned"}
        yield prepared, [attribute.column for attribute in prepared.conditions if attribute.name in binned]


def is_one(prepared):
    return f"{prepared.decisions[0].column.sql} = 1"


def scorecard(table, engine=None, numeric=False, weight=None, **limits):
    with prepared_table(table, engine, weight=weight) as (prepared, continuous):
        points, complete = learning.learn_scorecard(prepared, learning.Request(continuous, numeric, **limits))
    assert complete
    return points


def root_causes(table, engine=None, **limits):
    with prepared_table(table, engine) as (prepared, continuous):
        found, complete = segments.find_segments(prepared, segments.Request(is_one(prepared), continuous, **limits))
    assert complete
    return found
