"""Answers from other programs on public tables, which cannot be shipped with the project."""

import json
from fractions import Fraction

import pytest

import rsql
from tests.support.paths import SHARED

DATA = SHARED / "data"
if not (DATA / "reference.json").exists():
    pytest.skip("the reference tables are not in ../shared/data", allow_module_level=True)
REFERENCE = json.loads((DATA / "reference.json").read_text())


@pytest.mark.parametrize("name", REFERENCE)
def test_counts_core_and_reducts(name):
    known = REFERENCE[name]
    with rsql.table(DATA / name, known["decision"], ignore=known.get("ignore"), as_is=True) as table:
        found, rows = table.measure(), known["rows"]
        assert (found.rows, found.blocks) == (rows, known["blocks"])
        assert found.dependency == Fraction(known["positive_region"], rows)
        assert found.granularity == Fraction(known["granularity_numerator"], rows**2)
        assert found.relative_granularity == Fraction(known["relative_granularity_numerator"], rows**2)

        expected = known["reducts"]
        assert table.core().core == expected["core"]
        shortest = table.reduct(method="shortest")
        assert (len(shortest), shortest.optimal) == (expected["shortest"], True)
        reducts = table.reducts()
        assert (len(reducts), reducts.complete, reducts.core) == (expected["count"], True, expected["core"])
        assert sum(len(reduct) == len(shortest) for reduct in reducts) == expected["shortest_count"]
        assert shortest.attributes in reducts.reducts


def test_vote_under_tolerance():
    with rsql.table(DATA / "vote.csv", "Class", as_is=True, missing="any", measure="granularity") as table:
        found = table.reducts()
        assert ([len(reduct) for reduct in found], found.complete) == ([13], True)
        assert table.reduct().attributes == found.reducts[0]
