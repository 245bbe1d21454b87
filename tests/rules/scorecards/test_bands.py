import numpy as np
import pyarrow as pa
import pytest

from rsql.rules.scorecards import learning
from tests.support.noisy_tables import matching, scorecard


def staircase(seed, missing):
    rng = np.random.default_rng(seed)
    x, level = rng.uniform(0, 100, 3000).round(1), rng.integers(0, 8, 3000)
    y = rng.normal(0, 3, 5)[(x // 20).clip(max=4).astype(int)] + np.abs(level - 3) + rng.normal(size=3000)
    return pa.table({"x": pa.array(x, mask=rng.random(3000) < missing), "level": level, "y": y})


def fitted(points, table):
    return points.base[0] + sum(rule.points * matching(rule.conditions, table) for rule in points.rules)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_bands_do_not_overlap_and_give_the_sums_that_the_steps_gave(seed, missing, monkeypatch):
    table = staircase(seed, missing)
    points = scorecard(table, numeric=True)
    places = [
        at
        for at, rule in enumerate(points.rules)
        if all(c.attribute == "x" and c.operator in ("<", ">=") for c in rule.conditions)
    ]
    bands = [matching(points.rules[at].conditions, table) for at in places]
    assert np.sum(bands, axis=0).max() == 1
    assert [points.rules[at].matches for at in places] == [band.sum() for band in bands]
    assert places == list(range(places[0], places[-1] + 1))
    lows = [table["x"].to_numpy()[band].min() for band in bands]
    assert lows == sorted(lows)

    monkeypatch.setattr(learning, "in_bands", lambda found, *_: found)
    steps = scorecard(table, numeric=True)
    assert steps != points
    assert fitted(points, table) == pytest.approx(fitted(steps, table), abs=0.04)


@pytest.mark.parametrize("most", [3, 5, 8])
def test_bands_keep_to_the_limits(most):
    table = staircase(0, 0.1)
    assert len(scorecard(table, numeric=True, max_rules=most).rules) <= most
    assert {len(rule.conditions) for rule in scorecard(table, numeric=True, max_rules=most, max_length=1).rules} == {1}
