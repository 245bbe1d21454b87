"""A relation is one class and one entry: a toy one, by brute force, that the commands then run on."""

import itertools
import random
from fractions import Fraction

import pytest

import rsql
from rsql.coded.attribute_sets import AttributeSet
from rsql.relations import registry
from rsql.relations.approximations import ClassSizes
from rsql.relations.base import Relation
from rsql.relations.conflicts import Conflict
from rsql.relations.measures import DEPENDENCY, GRANULARITY, Counts
from tests.support.oracle import Oracle, subsets
from tests.support.tables import Case

NAMES = ["a", "b", "c", "e", "f"]


class Nearness(Relation):
    """Rows look alike if no two codes are more than one apart. That is not transitive, so there are no blocks."""

    option = "nearness"
    measures = (DEPENDENCY, GRANULARITY)

    def __init__(self, table, measure=DEPENDENCY, keys_only=False):
        super().__init__(table, measure, keys_only)
        select = f"SELECT {', '.join(table.layout.words)}, d, w FROM {table.relation} AS coded"
        self.rows = [(tuple(key), d, w) for *key, d, w in sorted(table.backend.query(select, "fetch the rows"))]

    @classmethod
    def is_asked_for(cls, prepared):
        return prepared.names == NAMES

    def _apart(self, key, other):
        code = self.table.layout.unpack
        return AttributeSet.of(at for at in self.table.everything if abs(code(key, at) - code(other, at)) > 1)

    def _near(self, key, attributes):
        return [row for row in self.rows if not self._apart(key, row[0]) & attributes]

    def _counts(self, attributes):
        total = squares = conflicts = positive = possible = 0
        for key, d, w in self.rows:
            near = self._near(key, attributes)
            decisions = len({other for _, other, _ in near})
            total, positive, possible = total + w, positive + w * (decisions == 1), possible + w * decisions
            squares += w * sum(weight for *_, weight in near)
            conflicts += w * sum(weight for _, other, weight in near if other != d)
        return Counts(total, len({key for key, *_ in self.rows}), squares, conflicts, positive, possible)

    def counts(self):
        return self._counts(self.table.everything)

    def losses(self, sets, measure=None):
        return [(measure or self.measure).loss(self._counts(attributes)) for attributes in sets]

    def _needed(self):
        """Every pair of rows that the measure needs apart."""
        for key, d, _ in self.rows:
            if self.measure is GRANULARITY or all(row[1] == d for row in self._near(key, self.table.everything)):
                for other, other_d, _ in self.rows:
                    if other_d != d and (clause := self._apart(key, other)):
                        yield Conflict(clause, (key, other), None)

    def conflicts(self, sets, most):
        needed = sorted(self._needed(), key=lambda conflict: len(conflict.clause))
        return [[conflict for conflict in needed if not conflict.clause & chosen][:most] for chosen in sets]

    def all_clauses(self):
        layout = self.table.layout
        flags = {
            sum(1 << layout.fields[at].shift + layout.fields[at].width - 1 for at in c.clause) for c in self._needed()
        }
        return f"SELECT f0 FROM {layout.dialect.constants('clauses', {'f0': sorted(flags)})}"

    def approximations(self, beta):
        found = []
        for decision in sorted({d for _, d, _ in self.rows}):
            size = lower = upper = 0
            for key, d, w in self.rows:
                near = self._near(key, self.table.everything)
                share = Fraction(sum(row[2] for row in near if row[1] == decision), sum(row[2] for row in near))
                size, lower, upper = (
                    size + w * (d == decision),
                    lower + w * (share >= beta),
                    upper + w * (share > 1 - beta),
                )
            found.append(ClassSizes(decision, size, lower, upper))
        return found

    def repeated_rows(self, attributes):
        raise NotImplementedError("only for tables with no decision")

    def neighbours(self):
        raise NotImplementedError("only for results with a row for each of the user's")


class NearOracle(Oracle):
    def match(self, first, second):
        return abs(first - second) <= 1


@pytest.fixture(params=range(3))
def case(request, monkeypatch):
    monkeypatch.setattr(registry, "RELATIONS", (Nearness, *registry.RELATIONS))
    rng = random.Random(request.param)
    # Each column has all of 0 to 3, so values are as far apart as their codes.
    columns = {name: rng.sample([0, 1, 2, 3] * 3, 12) for name in NAMES}
    case = Case(columns | {"d": rng.choices("xy", k=12)}, NAMES)
    case.plain_oracle = case.oracle
    case.oracle = NearOracle(case.data.to_pylist(), NAMES, ["d"])
    return case


def test_measure(case):
    oracle = case.oracle
    with case.open() as table:
        found = table.measure()
    assert found.dependency == oracle.value("dependency", NAMES)
    assert found.granularity == oracle.granularity(NAMES) != case.plain_oracle.granularity(NAMES)
    assert found.entropy is None
    for decision, size, lower, upper, *_ in found.classes:
        members = oracle.members(decision)
        assert [size, lower, upper] == list(
            map(len, (members, oracle.lower(members, NAMES), oracle.upper(members, NAMES)))
        )


@pytest.mark.parametrize("measure", ["dependency", "granularity"])
def test_core_and_reducts(case, measure):
    with case.open(measure=measure) as table:
        assert tuple(table.core().core) == case.oracle.core(measure)
        for method in ("auto", "greedy", "quickreduct", "shortest", "genetic"):
            assert case.oracle.is_reduct(measure, table.reduct(method=method).attributes), method
        assert (
            list(map(tuple, table.reducts().reducts))
            == case.oracle.reducts(measure)
            != case.plain_oracle.reducts(measure)
        )


def test_check(case):
    with case.open() as table:
        for chosen in itertools.islice(subsets(NAMES), 1, None, 3):
            found = table.check(chosen)
            assert found.preserves == case.oracle.preserves("dependency", chosen)
            assert bool(found.minimal) == case.oracle.is_reduct("dependency", chosen)


def test_what_it_does_not_define_is_refused_by_its_name(case):
    with case.open() as table:
        for refused in (table.rules, table.partition, lambda: table.reduct(measure="entropy")):
            with pytest.raises(rsql.InputError, match="no definition under nearness"):
                refused()
