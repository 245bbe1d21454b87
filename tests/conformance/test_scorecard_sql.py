"""On every engine, a scorecard's printed SQL and predict both follow its definition."""

import math
from dataclasses import replace

import pyarrow as pa
import pytest

import rsql
from rsql.rules.models.rule import Condition
from rsql.rules.models.scorecard import ScoreRule
from tests.support.scored_tables import OUTCOMES, by_definition, customers


def learned(outcome):
    with rsql.table(pa.Table.from_pylist(customers(0)), outcome, threads=1) as table:
        return table.rules(["plan", "spend"], method="scorecard")


def assert_agree(engine, card):
    """On floats of the other width, with NaN for missing, at each threshold, and with a category never seen."""
    cuts = {c.value for rule in card.model.rules for c in rule.conditions if c.attribute == "spend"}
    pairs = [(plan, spend) for plan in ("free", "FREE", "pro", None) for spend in {*cuts, None, 0.1, 40.0}]
    rows = [{"id": at, "plan": plan, "spend": spend} for at, (plan, spend) in enumerate(pairs)]
    spends = pa.array([math.nan if spend is None else spend for _, spend in pairs], pa.float32())
    name = engine.load(pa.Table.from_pylist(rows).set_column(2, "spend", spends))
    expected = [by_definition(card.model, row) for row in rows]
    with rsql.connect(engine.target) as database:
        found = database.table(name).predict(card).to_arrow().sort_by("id").drop_columns(list(rows[0]))
    assert found.to_pylist() == [
        {name: pytest.approx(v, rel=1e-12, abs=0) if isinstance(v, float) else v for name, v in row.items()}
        for row in expected
    ]
    printed = found.drop_columns("rule")
    sql = f"SELECT {', '.join(printed.column_names)} FROM ({card.to_sql(name, engine.name)}) AS scored ORDER BY id"
    assert engine.run(sql) == [tuple(row.values()) for row in printed.to_pylist()]


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_learned_scorecards(engine, outcome):
    assert_agree(engine, learned(outcome))


@pytest.mark.parametrize(("points", "count"), [(0.7, 0), (0.000001, 150), (1e-9, 40), (1e17, 40)])
def test_points_of_any_size_and_number(engine, points, count):
    card = learned("value")
    rules = tuple(ScoreRule((Condition("spend", ">=", at % 3 + 0.7),), points, 1, None) for at in range(count))
    assert_agree(engine, replace(card, model=replace(card.model, base={None: points}, rules=rules)))
