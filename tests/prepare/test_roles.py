"""What rsql does with each column when it is not told, and how to tell it."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import rsql
from tests.support.paths import shared

rng = random.Random(0)
ROWS = range(200)
COLUMNS = {
    "number": (list(ROWS), "ignored", "identifier"),
    "customer_id": (rng.sample(range(10**9), 200), "ignored", "identifier"),
    "email": ([f"{n}@example.org" for n in ROWS], "ignored", "identifier"),
    "comment": ([f"said thing {n} to us" for n in ROWS], "ignored", "free text"),
    "constant": (["k"] * 200, "ignored", "constant"),
    "empty": (pa.nulls(200, pa.float64()), "ignored", "always missing"),
    "tags": ([[n % 2] for n in ROWS], "ignored", "nested"),
    "blob": ([bytes([n % 3]) for n in ROWS], "ignored", "binary"),
    "flag": ([rng.choice(["y", None]) for _ in ROWS], "condition", "missing"),
    "stars": ([rng.randrange(5) for _ in ROWS], "condition", "codes"),
    "status": ([rng.choice([200, 404, 500]) for _ in ROWS], "condition", "few"),
    "wide": (pa.array([Decimal(10**35 * (n % 3)) for n in ROWS], pa.decimal128(38, 0)), "condition", "few"),
    "plan": ([rng.choice(["pro", "Pro", "free"]) for _ in ROWS], "condition", "3 categories"),
    "paid": (rng.sample(range(10**7), 200), "binned", "continuous"),
    "ratio": ([rng.random() for _ in ROWS], "binned", "continuous"),
    "day": ([date(2020, 1, 1) + timedelta(n) for n in ROWS], "binned", "continuous"),
    "d": ([rng.choice("ab") for _ in ROWS], "decision", "outcome"),
}
DATA = pa.table({name: column for name, (column, *_) in COLUMNS.items()})


def measured(decision="d", **options):
    with rsql.table(DATA, decision) as table:
        return table.measure(**options)


def roles(result):
    return {column.name: column.role for column in result.columns}


def test_default_roles_come_with_reasons():
    result = measured()
    assert roles(result) == {name: role for name, (_, role, _) in COLUMNS.items()}
    assert [c for c in result.columns if COLUMNS[c.name][2] not in c.reason] == []
    assert all(c.name in repr(result) for c in result.columns if c.role in ("ignored", "binned"))


def test_as_is_turns_the_defaults_off():
    assert set(roles(measured(as_is=True)).values()) == {"condition", "decision"}


def test_options_override_the_defaults_in_any_letter_case():
    found = roles(measured(category=["RATIO", "email"], bin="stars", ignore="plan", id="number"))
    named = [found[name] for name in ("ratio", "email", "stars", "plan", "number")]
    assert named == ["condition", "condition", "binned", "ignored", "id"]


def test_a_continuous_decision_says_how_to_bin_it():
    with pytest.raises(rsql.InputError, match="--cuts ratio=A,B or --bin ratio"):
        measured("ratio")
    assert [c.size for c in measured("ratio", bin="ratio", bins=2).classes] == [100, 100]
    assert len(measured("ratio", cuts={"ratio": [0.2, 0.5]}).classes) == 3
    assert len(measured("ratio", category="ratio").classes) == 200


def test_values_that_differ_in_case_get_a_notice():
    (notice,) = measured().context.notices
    assert "'plan'" in notice and "'Pro' and 'pro'" in notice


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "d"}, "cannot be both"),
        ({"bin": "plan"}, "cannot bin"),
        ({"category": "ratoi"}, "did you mean 'ratio'"),
        ({"category": "ratio", "bin": "ratio"}, "cannot be both"),
    ],
)
def test_contradictions(options, message):
    with pytest.raises(rsql.InputError, match=message):
        measured(**options)


def test_a_leak_is_pointed_out():
    data = DATA.select(["stars", "ratio", "d"])
    with rsql.table(data.append_column("refund", data["d"]), "d") as table:
        assert "refund determines d by itself" in repr(table.analyze())
        assert table.analyze(ignore="refund").leaks == ()


def test_zoos_animal_is_set_aside():
    with rsql.table(shared("data/zoo.csv"), "type") as table:
        assert [c.name for c in table.analyze().columns if c.role == "ignored"] == ["animal"]


@pytest.mark.parametrize(
    ("name", "decision", "continuous"),
    [
        ("adult", "class", {"age", "fnlwgt", "capital-gain", "hours-per-week"}),
        ("kddcup99-10pct", "label", {"duration", "src_bytes", "count", "same_srv_rate"}),
    ],
)
def test_real_continuous_columns_are_binned(name, decision, continuous):
    with rsql.table(shared(f"data/{name}.csv.gz"), decision) as table:
        assert continuous <= {c.name for c in table.measure().columns if c.role == "binned"}


@pytest.mark.parametrize(
    ("name", "decision", "rows"),
    [
        ("Immunotherapy.xlsx", "Result_of_Treatment", 90),
        ("breast.w.arff", "Class", 699),
        ("glass.arff", "Type", 214),
        ("vote.arff", "Class", 435),
        ("car.data", "column7", 1728),
    ],
)
def test_files_as_people_store_them_are_analyzed(name, decision, rows):
    with rsql.table(shared(f"formats/{name}"), decision, header=name != "car.data") as table:
        result = table.analyze()
    assert result.rows == rows and result.reduct and result.rules
