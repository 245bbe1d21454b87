"""Cores, reducts and their proofs, against the oracle."""

import itertools
import os
import random
from collections import Counter
from fractions import Fraction

import pyarrow as pa
import pyarrow.csv
import pytest
from planted import planted

import rsql
from rsql.reducts import dynamic
from tests.support.oracle import MEASURES, Oracle
from tests.support.tables import NAMES, SETTINGS, SHAPES, Case, force_large_paths, random_case, wide_case
from tests.support.waiting import TICK

METHODS = ("auto", "greedy", "quickreduct", "shortest", "genetic")
# Set it to other numbers to try other tables.
SEED = int(os.environ.get("RSQL_TEST_SEED", "0"))


@pytest.fixture(params=["small", "large"])
def seed(request, monkeypatch):
    """Runs a test by the routes for small tables and for large ones, on different tables."""
    if request.param == "large":
        force_large_paths(monkeypatch)
    return 2 * SEED + (request.param == "large")


def rotating(shapes):
    """Every measure and policy, each on the next shape: the full product would be slow."""
    turned = itertools.islice(itertools.cycle(shapes), SEED, None)
    return pytest.mark.parametrize(
        ("measure", "missing", "shape"), [(*s, shape) for s, shape in zip(SETTINGS, turned, strict=False)]
    )


def real_rows(oracle, pair):
    rows = [oracle.by_id[shown.id] for shown in pair]
    for shown, row in zip(pair, rows, strict=True):
        assert shown.values.items() <= row.values.items()
        assert shown.decision == (row.decision if oracle.decided else None)
    return rows


def assert_witnesses(found, oracle, measure, among, keep=()):
    assert {witness.attribute for witness in found.witnesses} >= set(found.attributes) - set(keep)
    for witness in found.witnesses:
        x, y = real_rows(oracle, witness.rows)
        assert oracle.differ_on(x, y) & set(among) == {witness.attribute}
        assert oracle.must_part(measure, x, y)


def assert_reduct(found, oracle, measure, epsilon=0, keep=()):
    assert oracle.is_reduct(measure, found.attributes, epsilon, keep), found.method
    assert found.approximate == bool(epsilon)
    balance = Counter()
    for step in found.steps:
        balance[step.attribute] += -1 if step.action == "drop" else 1
    assert +balance == Counter(found.attributes)
    if not epsilon:
        assert_witnesses(found, oracle, measure, found.attributes, keep)


def listed(found):
    return [tuple(reduct) for reduct in found]


def assert_everything(case, measure):
    oracle, reducts = case.oracle, case.oracle.reducts(measure)
    with case.open(measure=measure) as table:
        core = table.core()
        assert tuple(core) == oracle.core(measure)
        assert_witnesses(core, oracle, measure, case.conditions)

        found = {method: table.reduct(method=method) for method in METHODS}
        for reduct in found.values():
            assert_reduct(reduct, oracle, measure)
        added = [step.attribute for step in found["greedy"].steps if step.action != "drop"]
        assert (added, tuple(found["greedy"])) == oracle.greedy(measure)
        assert (len(found["shortest"]), found["shortest"].optimal) == (len(reducts[0]), True)

        every = table.reducts(clauses=True)
        assert (listed(every), every.complete, every.core) == (reducts, True, core.attributes)
        assert sorted(listed(every.clauses)) == sorted(oracle.clauses(measure))
        assert every.frequency == Counter(itertools.chain(*reducts))


@rotating(["gaps", "weights", "huge weights", "two decisions"])
def test_every_method(measure, missing, shape, seed):
    assert_everything(random_case(seed, shape, missing), measure)


@pytest.mark.parametrize("missing", ["value", "any"])
@pytest.mark.parametrize("shape", ["keys", "copies", "one class", "empty"])
def test_odd_tables(shape, missing, seed):
    assert_everything(random_case(seed, shape, missing, rows=12, width=5), "dependency")


@rotating(SHAPES)
def test_check(measure, missing, shape, seed):
    case = random_case(seed, shape, missing)
    oracle, reduct = case.oracle, case.oracle.reducts(measure)[0]
    with case.open(measure=measure) as table:
        for chosen in {reduct, reduct[1:], oracle.conditions}:
            found = table.check(chosen)
            assert found.preserves == oracle.preserves(measure, chosen) == (not found.counterexamples)
            assert found.minimal == oracle.is_reduct(measure, chosen)
            assert found.redundant == [a for a in chosen if oracle.preserves(measure, set(chosen) - {a})]
            for example in found.counterexamples:
                x, y = real_rows(oracle, example.rows)
                assert set(example.differ_on) == oracle.differ_on(x, y) - set(chosen) == oracle.differ_on(x, y)
                assert oracle.must_part(measure, x, y)


@rotating(["weights", "gaps", "keys"])
def test_keep_and_epsilon(measure, missing, shape, seed):
    case = random_case(seed + 100, shape, missing, rows=18, width=5)
    oracle, rng = case.oracle, random.Random(f"{seed} {measure} {missing}")
    keep, epsilon = rng.sample(case.conditions, rng.randint(1, 2)), Fraction(rng.choice([1, 2, 5]), 10)
    options = rng.choice([{"keep": keep}, {"epsilon": epsilon}, {"keep": keep, "epsilon": epsilon}])
    costs = {name: Fraction(rng.choice([0, 1, 2, 7]), 2) for name in case.conditions[1:]}
    with case.open(measure=measure) as table:
        for method in METHODS:
            found = table.reduct(method=method, cost=costs if method == "shortest" else None, **options)
            assert_reduct(found, oracle, measure, **options)
            if method == "shortest":
                least = oracle.least_cost(measure, costs, **options)
                assert found.optimal
                assert found.cost == found.lower_bound == sum(costs.get(a, 1) for a in found) == least
        every = table.reducts(**options)
        assert (listed(every), every.complete) == (oracle.reducts(measure, **options), True)


def many_reducts(seed):
    cases = (random_case(f"{seed} {n}", "plain", rows=14, width=8) for n in itertools.count())
    return next(c for c in cases if len({len(r) for r in c.oracle.reducts("dependency")}) > 1)


def test_max_size_and_limit(seed):
    case = many_reducts(seed)
    reducts = case.oracle.reducts("dependency")
    with case.open() as table:
        for size in (0, len(reducts[0]), len(reducts[-1])):
            found = table.reducts(max_size=size)
            assert listed(found) == [reduct for reduct in reducts if len(reduct) <= size]
            assert found.complete_up_to >= size
            assert not found.complete or listed(found) == reducts
        for limit in (1, len(reducts) - 1, len(reducts)):
            found = table.reducts(limit=limit)
            assert set(listed(found)) <= set(reducts)
            assert list(map(len, found)) == list(map(len, reducts[:limit]))
            assert found.complete == (limit == len(reducts))


def test_genetic_lists_true_reducts_and_repeats(seed):
    case = many_reducts(seed)
    with case.open() as table:
        found = table.reducts(method="genetic", seed=3)
        assert len(found) > 1 and not found.complete
        assert listed(found) == [r for r in case.oracle.reducts("dependency") if r in listed(found)]
        assert table.reducts(method="genetic", seed=3, limit=2).reducts == found.reducts[:2]


@pytest.fixture
def drawn(monkeypatch):
    """The subtables that a dynamic search draws, as rows of codes."""
    subtables, draw = [], dynamic.sample_rows

    def spy(*arguments):
        part = draw(*arguments)
        layout = part.layout
        rows = part.backend.query(f"SELECT d, w, {', '.join(layout.words)} FROM {part.relation}", "test")
        subtables.append(
            [
                {"d": d, "w": w, **{NAMES[at]: layout.unpack(key, at) or None for at in range(len(layout.fields))}}
                for d, w, *key in rows
            ]
        )
        return part

    monkeypatch.setattr(dynamic, "sample_rows", spy)
    return subtables


@rotating(["weights", "keys", "gaps"])
def test_stability(measure, missing, shape, seed, drawn):
    case, rng = random_case(seed, shape, missing, rows=14, width=4), random.Random(f"{seed} {measure} {missing}")
    options = rng.choice([{}, {}, {"keep": ["n"]}, {"epsilon": Fraction(1, 4)}])
    with case.open(measure=measure) as table:
        found = table.reducts(method="dynamic", share=rng.choice([0.6, 0.9]), subtables=2, threshold=0, **options)
    parts = [Oracle(rows, case.conditions, case.decision, "w", missing) for rows in drawn]
    assert all(part.total <= case.oracle.total for part in parts)
    assert dict(zip(listed(found), found.stability, strict=True)) == {
        reduct: Fraction(sum(part.is_reduct(measure, reduct, **options) for part in parts), 2)
        for reduct in case.oracle.reducts(measure, **options)
    }


@pytest.mark.parametrize("missing", ["value", "any"])
def test_no_reduct_is_stable_in_empty_subtables(missing):
    with random_case(0, "plain", missing).open() as table:
        assert listed(table.reducts(method="dynamic", share=1e-9, subtables=2)) == []


def test_stability_falls_when_a_reduct_rests_on_one_row(seed):
    # c alone is enough. a is too, but for the last row, for which it needs b.
    rows = [(0, 0, 0, 0), (1, 0, 1, 1)] * 10 + [(0, 1, 1, 1)]
    case = Case(dict(zip("abcd", zip(*rows, strict=True), strict=True)), list("abc"))
    with case.open() as table:
        options = {"method": "dynamic", "share": 0.5, "subtables": 12, "seed": seed}
        found = table.reducts(threshold=0, **options)
        assert (listed(found), found.subtables) == ([("c",), ("a", "b")], 12)
        assert 0 < found.stability[1] < found.stability[0] == 1
        assert listed(table.reducts(threshold=1, **options)) == [("c",)]


def assert_wide(case, table, measure, methods):
    oracle = case.oracle
    assert tuple(table.core()) == oracle.core(measure)
    for method in methods:
        assert_reduct(table.reduct(method=method), oracle, measure)
    found = table.reducts(limit=5)
    assert found.reducts and all(oracle.is_reduct(measure, reduct) for reduct in found)


@pytest.mark.parametrize(("measure", "missing"), [("entropy", "value"), ("decisions", "any")])
def test_rows_of_several_words(measure, missing, seed):
    case = wide_case(seed, 70, missing, rows=8)
    # Scoring under tolerance takes a query for each column, and each branch is planned on its own.
    scoring = ["greedy", "quickreduct"] if missing == "value" and seed % 2 == 0 else []
    with case.open(measure=measure) as table:
        assert_wide(case, table, measure, ["auto", "shortest", *scoring])


def test_a_very_wide_csv(tmp_path):
    case = wide_case(SEED, 600)
    pyarrow.csv.write_csv(case.data, tmp_path / "wide.csv")
    with case.open(tmp_path / "wide.csv", measure="granularity") as table:
        assert_wide(case, table, "granularity", ["auto", "greedy"])


@pytest.fixture(scope="module")
def hard():
    """Far too many reducts to list, and a shortest one that is slow to prove."""
    rng = random.Random(0)
    columns = {f"c{at}": rng.choices([0, 1], k=150) for at in range(60)}
    return Case(columns | {"d": rng.choices([0, 1], k=150)}, list(columns))


@pytest.mark.parametrize("ticks", [1, 20])
def test_a_search_cut_short_keeps_the_best_so_far(hard, ticks, clock, monkeypatch):
    # Unlike time_limit, the default starts only once there is a first reduct.
    monkeypatch.setattr("rsql.commands.searches.SEARCH_SECONDS", ticks * TICK)
    with hard.open() as table:
        for method in ("all", "genetic"):
            found = table.reducts(method=method)
            assert not found.complete
            assert all(hard.oracle.is_reduct("dependency", found.reducts[at]) for at in (0, -1))
        best = table.reduct(method="shortest")
    assert not best.optimal
    assert best.lower_bound < best.cost == len(best)
    assert_reduct(best, hard.oracle, "dependency")


def test_time_limit(hard, clock):
    with hard.open() as table:
        with pytest.raises(rsql.RsqlError, match="time limit"):
            table.reducts(time_limit=TICK)
        started = clock.now
        first = table.reduct(time_limit=9000 * TICK)  # with no limit, the clock is not read
        seconds = 3 * (clock.now - started)
        best = table.reduct(method="shortest", time_limit=seconds)
    assert clock.now - started < 2 * seconds
    assert best.lower_bound < len(best) <= len(first)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_auto_ignores_row_order_and_threads(noise):
    data, _ = planted(30_000, 24, 5, noise)
    shuffled = data.take(random.Random(0).sample(range(len(data)), len(data)))
    answers = []
    for rows, threads in ((data, 1), (pa.Table.from_batches(shuffled.to_batches(2000)), 3)):
        with rsql.table(rows, "decision", as_is=True, threads=threads) as table:
            found = table.reduct()
            answers.append((found.steps, found.witnesses))
    assert answers[0] == answers[1]


@pytest.mark.parametrize(("rows", "columns", "relevant"), [(3000, 20, 4), (20_000, 40, 6), (120_000, 50, 10)])
def test_auto_finds_the_planted_columns(rows, columns, relevant):
    data, names = planted(rows, columns, relevant, seed=SEED)
    with rsql.table(data, "decision", as_is=True) as table:
        assert table.reduct().attributes == names


@pytest.mark.parametrize("measure", MEASURES)
def test_reducts_of_some_columns_preserve_only_their_measure(measure):
    case = random_case(SEED, "weights")
    some = case.conditions[1:5]
    columns = {name: case.data[name] for name in [*some, "d", "count"]}
    with case.open(measure=measure) as table:
        assert listed(table.reducts(some)) == Case(columns, some, weight="count").oracle.reducts(measure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "gready"}, "greedy"),
        ({"epsilon": 1}, "--epsilon"),
        ({"cost": {"n": 2}}, "--method shortest"),
        ({"method": "shortest", "cost": {"n": -1}}, "negative"),
        ({"method": "shortest", "cost": {"d": 1}}, "not among the conditions"),
        ({"keep": "selct"}, "select"),
    ],
)
def test_bad_options_are_refused(options, message):
    with random_case(0).open() as table, pytest.raises(rsql.RsqlError, match=message):
        table.reduct(**options)
