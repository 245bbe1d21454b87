"""Every engine gives the same held-out figures, and keeps copies together."""

import random

import pyarrow as pa
import pytest

import rsql


def offers(seed):
    rng, rows = random.Random(seed), []
    for _ in range(300):
        plan, size = rng.choice("abc"), rng.randrange(3)
        amount = (plan == "a") + size + rng.gauss(0, 0.4)
        rows.append({"plan": plan, "size": size, "amount": amount, "grade": "xyz"[(amount > 1) + (amount > 2)]})
    return rows


@pytest.mark.parametrize(("decision", "keys"), [("grade", ["auc", "log_loss"]), ("amount", ["r2", "rmse", "mae"])])
def test_a_scorecard_s_figures_on_a_test_table(fast_engine, decision, keys):
    training, test = (pa.Table.from_pylist(offers(seed)) for seed in (0, 1))
    how = {"attributes": ["plan", "size"], "method": "scorecard", "max_rules": 4}
    expected = rsql.table(training, decision).evaluate(test=test, **how)
    with rsql.connect(fast_engine.target) as database:
        found = database.table(fast_engine.load(training), decision).evaluate(test=fast_engine.load(test), **how)
    assert found.better_than_guessing
    assert [getattr(found, key) for key in keys] == pytest.approx([getattr(expected, key) for key in keys])


def test_copies_are_held_out_together(fast_engine):
    rows = [{"name": f"n{at}", "d": "pq"[at % 2]} for at in range(40) for _ in range(1 + at % 3)]
    with rsql.connect(fast_engine.target) as database:
        table = database.table(fast_engine.load(pa.Table.from_pylist(rows)), "d", as_is=True)
        found = table.evaluate(method="reduct", folds=2)
    # Each rule names one training row, so a covered row would be a leaked one.
    assert (found.tested, found.covered) == (len(rows), 0)
