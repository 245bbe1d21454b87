"""Discretization, against reference cuts and brute force."""

import math
import random
from bisect import bisect_right
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, pairwise

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rsql
from rsql.session.options import BINNINGS
from tests.support.paths import shared

START = datetime(2021, 3, 27)
# Each makes the nth of a rising run of values.
COLUMNS = {
    "float": (pa.float64(), lambda n: n / 10),
    "float32": (pa.float32(), lambda n: n / 10),
    "neighbouring floats": (pa.float64(), lambda n: 1 + n * 2**-52),
    "vast floats": (pa.float64(), lambda n: (n - 3000) * 5e304),
    "tiny floats": (pa.float64(), lambda n: n * 5e-324),
    "skewed": (pa.float64(), lambda n: 1.01**n),
    "outliers": (pa.float64(), lambda n: {0: -math.inf, 1: -1e300, 59: 59.5, 5999: math.inf}.get(n, n)),
    "integer": (pa.int32(), lambda n: (n - 3000) * 700_000),
    "huge integer": (pa.int64(), lambda n: 2**63 - 7000 + n),
    "unsigned": (pa.uint64(), lambda n: 2**64 - 7000 + n),
    "decimal": (pa.decimal128(10, 2), lambda n: Decimal(n) / 100),
    "wide decimal": (pa.decimal128(38, 0), lambda n: Decimal(10**37 + n)),
    "fine decimal": (pa.decimal128(38, 30), lambda n: Decimal(f"1.{n:030}")),
    "full decimal": (pa.decimal128(38, 0), lambda n: Decimal(n if n else -(10**38) + 1)),
    "date": (pa.date32(), lambda n: date(2000, 1, 1) + timedelta(n)),
    "timestamp": (pa.timestamp("us"), lambda n: START + timedelta(microseconds=n)),
    "instant": (pa.timestamp("us", "Europe/Paris"), lambda n: START.replace(tzinfo=UTC) + timedelta(hours=n)),
}


def discretized(data, decision="d", attributes=None, **options):
    with rsql.table(pa.table(data), decision, threads=1) as table:
        return table.discretize(attributes, **options)


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def losses(keys, decisions):
    blocks = defaultdict(list)
    for key, decision in zip(keys, decisions, strict=True):
        blocks[key].append(decision)
    certain = sum(len(block) for block in blocks.values() if len(set(block)) == 1)
    doubt = sum(len(block) * entropy(block) for block in blocks.values())
    return Fraction(certain, len(decisions)), pytest.approx(doubt / len(decisions), abs=1e-6)


def noisy(seed, rows=150):
    rng = random.Random(seed)
    x = [rng.randrange(40) / 2 for _ in range(rows)]
    return {"x": x, "d": [rng.randrange(3) if rng.random() < 0.15 else int(v // 5) % 3 for v in x]}


def test_reference_mdl_cuts():
    with rsql.table(shared("data/iris.csv"), "class") as iris:
        cuts = list(iris.discretize(method="mdl").cuts.values())
    assert cuts == [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)]
    with rsql.table(shared("data/glass.csv"), "Type") as glass:
        assert list(map(len, glass.discretize(method="mdl").cuts.values())) == [2, 1, 1, 2, 0, 3, 3, 1, 0]


@pytest.mark.parametrize(("name", "most"), [("iris", 7), ("letter", 57)])
def test_global_cuts_are_as_consistent_as_the_reference_and_no_more(name, most):
    path = shared(f"data/{name}.csv")
    with rsql.table(path, duckdb.read_csv(str(path)).columns[-1]) as table:
        result = table.discretize(method="global")
    assert result.dependency_after == result.dependency_before == 1
    assert sum(map(len, result.cuts.values())) <= most


def fayyad_irani(pairs):
    labels, n = [d for _, d in pairs], len(pairs)
    splits = [at for at in range(1, n) if pairs[at - 1][0] != pairs[at][0]]
    if not splits:
        return []
    left, at = min((at * entropy(labels[:at]) + (n - at) * entropy(labels[at:]), at) for at in splits)
    whole, low, high = (len(set(part)) * entropy(part) for part in (labels, labels[:at], labels[at:]))
    if n * entropy(labels) - left <= math.log2((n - 1) * (3 ** len(set(labels)) - 2)) - whole + low + high:
        return []
    return [*fayyad_irani(pairs[:at]), (pairs[at - 1][0] + pairs[at][0]) / 2, *fayyad_irani(pairs[at:])]


@pytest.mark.parametrize("seed", range(5))
def test_mdl_follows_its_definition(seed):
    data = noisy(seed)
    expected = fayyad_irani(sorted(zip(*data.values(), strict=True)))
    assert expected and list(discretized(data, method="mdl").cuts["x"]) == expected


@pytest.mark.parametrize("seed", range(3))
def test_chimerge_follows_its_definition(seed):
    data = noisy(seed)
    pairs = list(zip(*data.values(), strict=True))
    groups = [[pair for pair in pairs if pair[0] == value] for value in sorted(set(data["x"]))]

    def chi_square(*parts):
        both = Counter(d for part in parts for _, d in part)
        cells = [(part, d, Fraction(len(part) * n, both.total())) for part in parts for d, n in both.items()]
        return sum((sum(e == d for _, e in part) - due) ** 2 / due for part, d, due in cells)

    while (least := min((chi_square(*pair), at) for at, pair in enumerate(pairwise(groups))))[0] < 5.991:
        groups[least[1]] += groups.pop(least[1] + 1)
    expected = tuple((max(low)[0] + min(high)[0]) / 2 for low, high in pairwise(groups))
    assert discretized(data, method="chimerge").cuts["x"] == expected


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_has_the_least_squared_error(seed):
    x = np.random.default_rng(seed).integers(0, 20, 60) ** 2.0

    def error(cuts):
        bins = np.digitize(x, cuts)
        return sum(x[bins == at].var() * sum(bins == at) for at in set(bins))

    cuts = discretized({"x": x}, None, method="kmeans", bins=3).cuts["x"]
    assert error(cuts) == pytest.approx(min(map(error, combinations(sorted(set(x)), 2))))


def test_equal_width_and_frequency():
    data = {"x": [n * n / 1 for n in range(1, 13)]}
    assert discretized(data, None, method="width", bins=2).cuts["x"] == (72.5,)
    assert discretized(data, None, method="frequency", bins=3).cuts["x"] == (20.5, 72.5)
    assert len(discretized({"x": [0.0] * 200 + data["x"]}, None, method="frequency").cuts["x"]) == 3


@pytest.mark.parametrize("seed", range(4))
def test_global_cuts_keep_the_dependency_with_none_to_spare(seed):
    rng = random.Random(seed)
    data = {name: [rng.choice([None, 0.5, 1, 2, 3, 4]) for _ in range(50)] for name in "xy"}
    data |= {name: [rng.choice("ab") for _ in range(50)] for name in "cd"}
    result = discretized(data, method="global")
    cuts = {(name, cut) for name, listed in result.cuts.items() for cut in listed}

    def conflicts(kept):
        keys = [
            (data["c"][at], *(data[n][at] is None for n in "xy"), *((data[n][at] or 0) < c for n, c in kept))
            for at in range(50)
        ]
        return sum(keys[a] == keys[b] and data["d"][a] != data["d"][b] for a, b in combinations(range(50), 2))

    assert result.dependency_after == result.dependency_before
    assert cuts and all(conflicts(cuts - {cut}) > conflicts(cuts) for cut in cuts)


@pytest.mark.parametrize("rows", [60, 6000])
@pytest.mark.parametrize("name", COLUMNS)
def test_every_type_is_cut_exactly_and_round_trips(name, rows, tmp_path):
    kind, make = COLUMNS[name]
    gaps = [None, math.nan if pa.types.is_floating(kind) else None]
    x = pa.array([*map(make, range(rows)), *gaps], kind)
    data = pa.table({"x": x, "d": [n * 3 // rows % 2 for n in range(rows + 2)]})
    present = (x.cast(pa.timestamp("us")) if name == "instant" else x).to_pylist()[:rows]
    connection = duckdb.connect().execute("SET TimeZone = 'Asia/Tokyo'")
    connection.register("data", data)
    with connection, rsql.table(data, "d", threads=1) as table:
        # Each method sees the same counts, so a few are enough on a grid.
        for method in BINNINGS if rows < 100 else ("mdl", "frequency", "kmeans"):
            result = table.discretize("x", method=method)
            cuts, bins = result.cuts["x"], result.bins["x"]
            assert cuts and list(cuts) == sorted(set(cuts)), method
            assert len({found.label for found in bins}) == len(cuts) + 2
            places = [bisect_right(cuts, value) for value in present] + [-1, -1]
            assert {b.label: b.size for b in bins if b.size} == Counter(bins[at].label for at in places)
            assert result.gridded == ["x"] * (rows > 100)
            if method in ("mdl", "frequency"):
                # A grid cell that straddles two classes can become a sliver of a bin.
                parts = 3 if method == "mdl" else 4
                assert [b.size for b in bins if b.size > 5] == pytest.approx([rows / parts] * parts, abs=rows / 50)
                result.save(tmp_path / "cuts.json")
                assert table.discretize(cuts=tmp_path / "cuts.json").cuts == result.cuts
                printed = connection.sql(result.to_sql("data")).fetchall()
                assert [label for label, _ in printed] == [bins[at].label for at in places]


@pytest.mark.parametrize("method", BINNINGS)
def test_cuts_ignore_row_order_and_count_weights_as_rows(method):
    rng = np.random.default_rng(0)
    x, w = rng.lognormal(0, 3, 5000), rng.integers(1, 4, 5000)
    data = pa.table({"x": x, "d": (x > 1) ^ (x > 30), "w": w})
    repeated = data.take(rng.permutation(np.repeat(np.arange(5000), w))).drop_columns("w")
    assert discretized(data, method=method, weight="w").cuts == discretized(repeated, method=method).cuts


@pytest.mark.parametrize("method", BINNINGS)
@pytest.mark.parametrize("x", [[None, None], [1.5, 1.5], [-0.0, 0.0], [-math.inf, math.inf], [1.0, math.inf]])
def test_columns_with_next_to_nothing_to_cut(method, x):
    result = discretized({"x": pa.array(x * 9, pa.float64()), "d": [0, 1] * 9}, "d", "x", method=method)
    assert sum(found.size for found in result.bins["x"]) == 18
    assert len(result.cuts["x"]) == (x[0] != x[1] and method != "width")


@pytest.mark.parametrize("rows", [200, 101_000])
def test_the_cost_of_binning_equals_a_recount(rows):
    rng = random.Random(rows)
    data = {name: [rng.choice([None, *range(9)]) for _ in range(rows)] for name in "xyzv"[: 2 + 2 * (rows > 200)]}
    data["d"] = [int(rng.random() < 0.1) if x else 2 for x in data["x"]]
    result = discretized(data, cuts={"x": [1, 5]}, labels={"x": ["low", "mid", "high"]})
    *columns, decisions = data.values()
    assert (result.dependency_before, result.entropy_before) == losses(zip(*columns, strict=True), decisions)
    columns[0] = [x if x is None else ["low", "mid", "high"][bisect_right([1, 5], x)] for x in data["x"]]
    assert (result.dependency_after, result.entropy_after) == losses(zip(*columns, strict=True), decisions)
    mixes = {(found.label, int(d)): n for found in result.bins["x"] for d, n in found.decisions.items()}
    assert mixes == Counter(zip(columns[0], decisions, strict=True))


@pytest.mark.parametrize("squares", [2, 4])
def test_a_checkerboard_is_found_among_noise(squares):
    data = {f"c{at}": column for at, column in enumerate(np.random.default_rng(1).random((12, 4000)))}
    data["d"] = (data["c3"] * squares // 1 + data["c8"] * squares // 1) % 2
    with rsql.table(pa.table(data), "d") as table:
        result = table.analyze()
    assert sorted(result.robust) == ["c3", "c8"]
    assert {"c3", "c8"} <= set(result.reduct)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": {"x": [1, "1.0"]}}, "repeat"),
        ({"cuts": {"x": ["inf"]}}, "finite"),
        ({"cuts": {"x": ["nan"]}}, "not a value"),
        ({"cuts": {"x": ["1); DROP TABLE t"]}}, "not a value"),
        ({"cuts": {"t": [1]}}, "cannot cut"),
        ({"cuts": {"day": ["9999-12-31 12:00"]}}, "not a value"),
        ({"cuts": {"x": [1]}, "labels": {"x": ["a"]}}, "2 different labels"),
        ({"cuts": {"x": [1]}, "labels": {"x": [1, "1"]}}, "2 different labels"),
        ({"cuts": {"x": [1]}, "labels": {"x": [[], []]}}, "2 different labels"),
        ({"labels": {"x": ["a"]}}, "need cuts"),
        ({"method": "mdl"}, "needs a decision"),
        ({"bins": 1}, "--bins"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(rsql.InputError, match=message):
        discretized({"x": [0.5, 2], "t": ["a", "b"], "day": [date(2020, 1, 1)] * 2}, None, **options)
