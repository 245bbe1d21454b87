import numpy as np
import pyarrow as pa
import pytest

from rsql.coded.targets import Concept
from rsql.rules.search.sample import search_rows
from tests.support.noisy_tables import is_one, prepared_table


def grid(values):
    table = pa.table({"x": values, "y": np.arange(len(values)) % 2})
    with prepared_table(table) as (prepared, continuous):
        encoding, _ = search_rows(prepared, continuous, Concept(is_one(prepared)), {}, len(values), 0)
        return encoding.books[0].attribute.bins.cuts


@pytest.mark.parametrize("size", [2_000, 20_000, 60_000])
def test_the_grid_passes_over_no_round_number_however_skewed_the_column(size):
    cuts = grid(np.random.default_rng(0).lognormal(6.3, 1, size).round(2))
    assert {100, 500, 1000, 2000} <= set(cuts)
    assert 55 < len(cuts) < 63


def test_a_common_value_has_a_cell_to_itself():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(5000) < 0.3, 17.3, rng.normal(20, 10, 5000))
    cells = np.searchsorted(grid(values), values, "right")
    assert set(values[cells == cells[values == 17.3][0]]) == {17.3}
