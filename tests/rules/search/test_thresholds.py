import numpy as np
import pyarrow as pa
import pytest

from rsql.rules.models.rule import Condition
from rsql.rules.search.thresholds import with_round_thresholds
from tests.support.noisy_tables import matching, prepared_table
from tests.support.tables import force_large_paths


def rounded(table, premises, engine=None, free=("a", "b")):
    with prepared_table(table, engine) as (prepared, _):
        return with_round_thresholds(prepared.rows, premises, free)


def test_the_gap_is_among_the_rows_that_meet_the_other_conditions(engine):
    table = pa.table({"a": [91.5, 117.5, 99.5, 112.5], "kind": ["x", "x", "z", "z"], "y": [0, 1, 0, 1]})
    threshold, kind = Condition("a", ">=", 113.0), Condition("kind", "=", "x")
    assert rounded(table, [(threshold, kind), (threshold,)], engine) == [
        (Condition("a", ">=", 100), kind),
        (Condition("a", ">=", 115),),
    ]


def test_a_threshold_that_the_user_gave_stays():
    table, premise = pa.table({"a": [91.5, 117.5], "y": [0, 1]}), (Condition("a", "<", 113.0),)
    assert rounded(table, [premise], free=()) == [premise]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_every_rule_keeps_its_rows(seed, large, monkeypatch):
    if large:
        force_large_paths(monkeypatch)
    rng = np.random.default_rng(seed)
    columns = {name: pa.array(rng.normal(0, 50, 60).round(3), mask=rng.random(60) < 0.1) for name in "ab"}
    table = pa.table({**columns, "y": rng.integers(0, 2, 60)})
    premises = [
        tuple(Condition(name, str(rng.choice(["<", ">="])), float(rng.normal(0, 40))) for name in "aab"[start:])
        for start in [0, 1, 2] * 6
    ]
    found = rounded(table, premises)
    assert found != premises
    for before, after in zip(premises, found, strict=True):
        assert matching(before, table).tolist() == matching(after, table).tolist()
