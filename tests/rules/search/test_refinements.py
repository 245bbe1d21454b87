"""The sums that SQL takes for a search, against the same sums over the rows."""

from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest

from rsql.coded.targets import Concept
from rsql.rules.search import conjunctions
from rsql.rules.search.patterns import patterns
from rsql.rules.search.refinements import CodeSums, Parent
from rsql.rules.search.sample import search_rows
from tests.support.noisy_tables import is_one, matching, prepared_table


def small_table(seed):
    rng = np.random.default_rng(seed)
    return pa.table(
        {
            "x": pa.array(rng.integers(0, 30, 150) / 4, mask=rng.random(150) < 0.1),
            "kind": pa.array(rng.choice(list("abcde"), 150), mask=rng.random(150) < 0.1),
            "y": rng.integers(0, 2, 150),
        }
    )


def every_term(table, name):
    values = table[name].unique().to_pylist()
    if name == "x":
        thresholds = [(name, side, value) for value in values if value is not None for side in ("<", ">=")]
        return [*thresholds, (name, "=", None), (name, "!=", None)]
    return [(name, "in", chosen) for size in range(1, len(values)) for chosen in combinations(values, size)]


def refinements(encoding, table, parents):
    listed = [Parent(parent, conjunctions.test_sql(parent, table.layout), "w * d", "w") for parent in parents]
    sums = CodeSums(encoding, table, f"SELECT * FROM {table.relation} AS coded", listed, list(table.everything))
    return sums.best(lambda cases, rows, _: cases - rows * sums.amounts / sums.sizes, 2, 0.001)


@pytest.mark.parametrize("seed", range(4))
def test_each_parent_gets_its_best_term_on_each_column(fast_engine, seed):
    data = small_table(seed)
    y = data["y"].to_numpy()
    with prepared_table(data, fast_engine) as (prepared, continuous):
        encoding, table = search_rows(prepared, continuous, Concept(is_one(prepared)), {}, 1000, 0)
        parents = [(), *(found.conjunction for found in refinements(encoding, table, [()]))]
        children = refinements(encoding, table, parents)
        for at, parent in enumerate(parents):
            inside = matching(conjunctions.spelled_out(parent, encoding), data)
            excess = (y - y[inside].mean()) * inside
            best = [max(excess @ matching([term], data) for term in every_term(data, name)) for name in ("x", "kind")]
            scores = [child.score for child in children if child.parent == at]
            assert scores == pytest.approx(sorted(best, reverse=True)[: len(scores)])
        matched = np.array([matching(conjunctions.spelled_out(c.conjunction, encoding), data) for c in children])
        assert [(child.amount, child.size) for child in children] == [(y @ rows, rows.sum()) for rows in matched]

        # More of them than fit one word.
        grouped = patterns(table, [child.conjunction for child in children] * 15, ["w * d"])
        together = (grouped.matches.T * grouped.sums[:, 0]) @ grouped.matches
        assert together.tolist() == np.tile((matched * y) @ matched.T, (15, 15)).tolist()
