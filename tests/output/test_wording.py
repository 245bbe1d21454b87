"""What results say in words."""

import pyarrow as pa
import pytest

import rsql

# The reducts are {a} and {b, c}, and with `twin` in use, that too.
ROWS = {"a": [0, 1, 1, 0], "twin": [5, 6, 6, 5], "b": [0, 0, 1, 1], "c": [0, 1, 0, 1], "d": list("pqqp")}


@pytest.mark.parametrize(
    ("options", "stopped_by", "words"),
    [
        ({}, (), "3 reducts; the list is complete."),
        ({"max_size": 1}, ("max_size",), "--max-size stopped the list. No reduct of 1 column or fewer was missed."),
        ({"limit": 1}, ("limit",), "1 reduct; there may be more, since --limit stopped the list."),
        ({"limit": 1, "max_size": 2}, ("limit",), "since --limit stopped"),
        ({"method": "genetic"}, (), "a genetic search cannot show"),
        ({"method": "genetic", "limit": 1}, ("limit",), "since --limit stopped"),
        ({"method": "genetic", "max_size": 0}, ("max_size",), "since --max-size stopped"),
        ({"method": "dynamic", "limit": 1, "share": 1, "subtables": 1}, ("limit",), "1 reduct that holds in"),
    ],
)
def test_reducts_names_the_limit_that_stopped_it(options, stopped_by, words):
    with rsql.table(pa.table(ROWS), "d") as table:
        found = table.reducts(**options)
    assert found.stopped_by == stopped_by
    assert words in found.summary()[0].text


@pytest.mark.parametrize("method", ["all", "genetic"])
def test_reducts_says_that_time_stopped_it(method, clock, monkeypatch):
    monkeypatch.setattr("rsql.commands.searches.SEARCH_SECONDS", 1e-9)
    with rsql.table(pa.table(ROWS), "d") as table:
        found = table.reducts(method=method)
    assert found.stopped_by == ("time_limit",)
    assert "--time-limit" in found.summary()[0].text


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"decision": "d", "ignore": "n"}, "a = 2 gives d = 0, but a = 1 gives d = 1"),
        ({"decision": "d", "id": "n"}, "a = 2 gives d = 0 (row y), but a = 1 gives d = 1 (row x)"),
        ({"decision": ["d", "n"]}, "a = 2 gives (d, n) = (0, y), but a = 1 gives (d, n) = (1, x)"),
        ({"decision": "d", "ignore": "n", "cuts": {"a": [2, 5]}}, "a in [2, 5) gives d = 0, but a < 2 gives d = 1"),
        ({"ignore": ["d", "n"]}, "a = 2 in one row, but a = 1 in another"),
    ],
)
def test_a_witness_names_its_columns(options, sentence):
    with rsql.table(pa.table({"n": ["x", "y"], "a": [1, 2], "d": [1, 0]}), **options) as table:
        found = table.reduct()
    assert str(found.witnesses[0]) == sentence == found.to_arrow()["witness"][0].as_py()


def test_a_witness_with_the_same_decisions_on_both_sides_says_what_differs():
    with rsql.table(pa.table({"a": [1, 1, 2, 2, 2], "d": list("pqpqq")}), "d") as table:
        assert table.reduct(measure="entropy").to_arrow()["witness"][0].as_py().endswith("in other proportions")


def test_one_of_a_thing_is_singular():
    with rsql.table(pa.table({"a": [0, 1] * 20, "d": list("pq") * 20}), "d", threads=1) as table:
        assert "1 rule covers" in repr(table.evaluate(method="reduct", class_="p", folds=2))
        assert "a splits the rows" in repr(table.measure())
