"""Every engine finds the scorecard and the segments that embedded DuckDB finds."""

import pytest

from rsql.engines.budget import Budget
from tests.support.noisy_tables import orders, root_causes, scorecard


@pytest.fixture(params=["whole", "sampled"])
def table_size(request, monkeypatch):
    if request.param == "sampled":
        # Each engine has a Budget of its own, and a property goes before their values.
        monkeypatch.setattr(Budget, "sample_rows", property(lambda _: 400, lambda *_: None))
    return 4000


@pytest.mark.parametrize("numeric", [False, True], ids=["classes", "number"])
def test_scorecards_agree(engine, table_size, numeric):
    table = orders(table_size, numeric=numeric)
    expected = scorecard(table, numeric=numeric)
    assert expected.rules
    assert scorecard(table, engine, numeric=numeric) == expected


def test_segments_agree(engine, table_size):
    table = orders(table_size)
    expected = root_causes(table)
    assert expected
    assert root_causes(table, engine) == expected
