"""The same answers from every engine. The private DuckDB that they are compared with is checked by the oracle."""

import random
from dataclasses import replace

import pyarrow as pa
import pytest
from planted import planted

import rsql
from rsql.engines.base import Backend
from rsql.relations.measures import MEASURES
from tests.support.answers import same
from tests.support.draws import draws
from tests.support.mixed_tables import KINDS, awkward, continuous


@pytest.fixture
def both(engine):
    """Opens a table on the engine, and on a private DuckDB."""
    opened = []

    def open_both(data, decision, **options):
        opened.extend([rsql.connect(engine.target), rsql.connect()])
        return opened[-2].table(engine.load(data), decision, **options), opened[-1].table(data, decision, **options)

    yield open_both
    for database in opened:
        database.close()


def sorted_rows(table):
    return sorted(repr(row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True))


def test_measures_and_partitions(both):
    pair = both(awkward(), "decision", weight="w", as_is=True)
    assert same(pair, "measure", beta=0.6)["dependency"]["value"] < 1
    assert len(same(pair, "partition", attributes=list(KINDS)[:2])["blocks"]) == 7 * 4
    assert same(pair, "approximate", class_="X", attributes=list(KINDS)[1:])["upper"] > 0
    same(pair, "significance", attributes=list(KINDS)[:3], measure="entropy")


@pytest.mark.parametrize("measure", MEASURES)
def test_cores_and_reducts(both, measure):
    pair = both(awkward(60), "decision", weight="w", as_is=True, measure=measure)
    assert same(pair, "reduct", method="greedy")["witnesses"]
    if measure == "entropy":
        same(pair, "core")
        assert pair[1].check(pair[0].reduct().attributes).minimal


def test_keys_tolerance_and_enumeration(both):
    pair = both(awkward(40), None, ignore="decision,w", as_is=True)
    assert same(pair, "reducts")["complete"]
    assert same(pair, "reducts", decision="decision", ignore="w", missing="any")["complete"]
    same(pair, "measure", decision="decision", ignore="w", missing="any")


def test_sampling_robust_and_many_valued_columns(both, monkeypatch):
    # So slow an engine that these rows are sampled, sliced and left unmerged.
    for backend in Backend.__subclasses__():
        monkeypatch.setattr(backend, "budget", replace(backend.budget, rows_per_second=400_000, sample_rows=1000))
    data, relevant = planted(6000, columns=8, relevant=3, noise=0.02, seed=4)
    rng = random.Random(1)
    data = data.append_column("word", pa.array([f"w{rng.randrange(400)}" for _ in range(len(data))]))
    pair = both(data, "decision", as_is=True)
    assert pair[1].check(pair[0].reduct().attributes).minimal
    assert pair[0].reduct(method="robust").attributes == relevant


@pytest.mark.parametrize("method", ["auto", "width", "kmeans", "chimerge", "global"])
def test_cuts(both, method):
    assert all(
        same(both(continuous(5000 if method != "global" else 120), "d"), "discretize", method=method)["cuts"].values()
    )


def test_row_level_results(both):
    pair = both(awkward(), "decision", ignore="w,weight", as_is=True)
    there, here = (table.approximate(concept="w > 1").to_arrow() for table in pair)
    assert there.column_names == here.column_names
    compared = ["w", "n", "region", "membership"]
    assert sorted_rows(there.select(compared)) == sorted_rows(here.select(compared))


@pytest.mark.parametrize("method", ["auto", "reduct", "lem2"])
def test_rules(both, method):
    data, _ = planted(300 if method == "auto" else 25, columns=3, relevant=2, noise=0.05, seed=2)
    assert same(both(data, "decision"), "rules", method=method, possible=True, shorten=True)["rules"]


def test_analyze_evaluate_and_dynamic(fast_engine):
    data = continuous(400)
    with rsql.connect(fast_engine.target) as database, rsql.table(data, "d") as here:
        there = database.table(fast_engine.load(data), "d")
        assert same((there, here), "analyze")["robust"]
        same((there, here), "reducts", method="dynamic", subtables=3, threshold=0)
        found = there.evaluate(folds=3, method="reduct", shorten=True)
        assert found.tested == 400
        assert found.accuracy > found.baseline


def test_views_selects_and_filters(engine):
    name = engine.load(awkward())
    engine.run(f"CREATE VIEW {name}_view AS SELECT * FROM {name} WHERE w > 1")
    with rsql.connect(engine.target) as database:
        filtered = database.table(name, "decision", where="w > 1").granularity(["n", "select"])
        for source in (f"{name}_view", f"SELECT * FROM {name} WHERE w > 1;"):
            assert database.table(source, "decision", as_is=True).granularity(["n", "select"]) == filtered


def test_queries_per_greedy_step_do_not_grow_with_the_columns(fast_engine):
    def queries(columns):
        data, _ = planted(5000, columns=columns, relevant=2, seed=1)
        with rsql.connect(fast_engine.target) as database:
            found = database.table(fast_engine.load(data), "decision", as_is=True).reduct(method="greedy")
        return found.queries - 3 * len(found.steps)

    assert queries(100) <= queries(30) + 3


def test_keys_are_the_same_on_every_engine(engine):
    name = engine.load(pa.table({"x": [n / 3 for n in [0, *range(30)]], "leg": [0] + [n % 2 for n in range(30)]}))
    with rsql.connect(engine.target) as database:
        found = database.table(name).check("x")
    assert (found.minimal, found.ambiguous, found.duplicates) == (True, 2, 1)


def test_every_engine_draws_the_same_rows(engine):
    weights = [1, 2, 40, 5000, 10**12]
    for share in (1e-12, 0.7):
        assert draws(engine.target, weights, 30, share) == draws(None, weights, 30, share)
