"""SQL that runs without rsql: the files in sql/, and printed SELECTs."""

import json
import random

import pyarrow as pa
import pyarrow.csv
import pytest

import rsql
from rsql.queries.templates import FOLDER
from rsql.relations.measures import MEASURES
from tests.support.mixed_tables import KINDS, NAN, awkward, continuous

BY_HAND = {
    "partition": [("x", 2), ("y", 3), ("z", 2)],
    "measures": [(0, 7, 3, 17, 4, 4, 10, 1.909543)],
    "entropy": [(0, 1, -1), (0, 2, -1), (0, 3, 1)],
    "classes": [(0, 3, 2, 5), (1, 4, 2, 5)],
    "regions": [("x", 2, 0, "negative"), ("y", 3, 0.666667, "boundary"), ("z", 2, 1, "positive")],
    "labels": [("y", -1, -1, -1, -1)],
    "check": [("x", 2, 0, 0, 0, 0), ("y", 3, 1, 1, 1, 1), ("z", 2, 0, 0, 0, 0)],
    "signal": [(0, 500_000, 500_000, 250_000, 2, 3)],
}


def rounded(rows):
    return sorted(tuple(v if isinstance(v, str) else round(float(v), 6) for v in row) for row in rows)


def test_every_file_runs_by_hand(engine):
    assert {path.stem for path in FOLDER.glob("*.sql")} == {*BY_HAND, "example"}
    engine.run((FOLDER / "example.sql").read_text())
    try:
        for name, expected in BY_HAND.items():
            assert rounded(engine.run((FOLDER / f"{name}.sql").read_text())) == expected, name
    finally:
        engine.run("DROP VIEW decision_table")


def test_printed_selects_agree_with_python(engine):
    data, chosen = awkward(), list(KINDS)[:4]
    name = engine.load(data)
    with rsql.table(data, "decision", weight="w", as_is=True, where='"select" IS NULL OR w <> 2') as table:
        measured = table.measure(chosen)
        [row] = engine.run(measured.to_sql(name, engine.name))
        keys = ("rows", "blocks", "granularity", "relative_granularity", "dependency", "decisions", "entropy")
        assert [float(value) for value in row] == pytest.approx([float(getattr(measured, key)) for key in keys])

        found = table.approximate("x", attributes=chosen, beta=0.7)
        [row] = engine.run(found.to_sql(name, engine.name))
        assert list(row[:4]) == [found.lower, found.upper, found.boundary, found.negative]
        rows = engine.run(found.every_row().to_sql(name, engine.name))
        assert sum(row[-3] for row in rows if row[-2] == "positive") == found.lower


@pytest.mark.parametrize("measure", MEASURES)
def test_printed_check_returns_rows_exactly_when_it_fails(engine, measure):
    data = pa.csv.read_csv(FOLDER.parent / "datasets" / "four-measures.csv")
    name = engine.load(data)
    with rsql.table(data, "d", id="U", measure=measure) as table:
        reduct = table.reduct().attributes
        assert not engine.run(table.check(reduct).to_sql(name, engine.name))
        assert engine.run(table.check(reduct[:-1]).to_sql(name, engine.name))


def random_model(count, path):
    """Rules over awkward values, with cuts that rows sit exactly on."""
    rng, one = random.Random(count), {"numerator": 1, "denominator": 1}
    texts = ["it's", "back\\slash", "A", "a", "a ", "${x}", None]

    def rule(number):
        conditions = [
            {"attribute": "text", "operator": rng.choice(["in", "not in"]), "value": rng.sample(texts, 2)},
            {"attribute": "x", "operator": rng.choice(["<", ">="]), "value": rng.choice([0.1, 0.3])},
            {"attribute": "k", "operator": "=", "value": number % 1500},
        ]
        share = {"numerator": number % 7 + 1, "denominator": 7}
        counts = {
            "support": number % 7 + 1,
            "matches": 7,
            "confidence": share,
            "coverage": one,
            "strength": one,
            "lift": one,
        }
        return {"conditions": conditions[: 3 if count > 1 else 2], "decision": rng.choice(texts[:-1]), **counts}

    model = {"format": "rsql-model", "version": 1, "columns": {"text": "text", "x": "float", "k": "integer"}}
    model |= {"decisions": {"d": "text"}, "cuts": {}, "labels": {}, "kinds": {}, "conflicts": "first rule"}
    path.write_text(json.dumps(model | {"default": "o'k", "rules": [rule(number) for number in range(count)]}))
    xs = [0.1, 0.3, 0.09999999999999999, 0.2, NAN, None]
    columns = {
        "text": rng.choices([*texts, "unseen"], k=300),
        "x": rng.choices(xs, k=300),
        "k": rng.choices(range(1500), k=300),
    }
    return pa.table({"row": range(300), **columns})


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_printed_rules_equal_predict(engine, count, tmp_path):
    data = random_model(count, tmp_path / "model.json")
    name = engine.load(data)
    with rsql.table(data) as table:
        result = table.predict(tmp_path / "model.json")
        predicted = result.to_arrow()
        kept = [0, *range(4, predicted.num_columns)]
        expected = sorted(tuple(row.values()) for row in predicted.select(kept).to_pylist())
        assert sorted((row[0], *row[4:]) for row in engine.run(result.to_sql(name, engine.name))) == expected
    assert len({rule for *_, rule in expected}) > min(count, 50)
    if count < 5000:
        with rsql.connect(engine.target) as database:
            inside = database.table(name).predict(tmp_path / "model.json").to_arrow().select(kept)
        assert sorted(tuple(row.values()) for row in inside.to_pylist()) == expected


def test_learned_rules_and_cuts_deploy(engine):
    data = continuous(300)
    data = data.append_column("row", pa.array(range(300)))
    name = engine.load(data)
    with rsql.table(data, "d", id="row") as table:
        rules, bins = table.rules(), table.discretize()
        for sql, here in (
            (rules.to_sql(name, engine.name), table.predict(rules)),
            (bins.to_sql(name, engine.name), bins),
        ):
            start = 4 if here is not bins else 0
            expected = {tuple(row.values())[start:] for row in here.to_arrow().to_pylist()}
            assert {row[start:] for row in engine.run(sql)} == expected
