"""AttributeSet, against frozenset."""

import itertools
import operator

import pytest

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone, set_bits

POSITIONS = (0, 1, 63, 64, 5000)
SETS = [frozenset(chosen) for size in range(len(POSITIONS) + 1) for chosen in itertools.combinations(POSITIONS, size)]


def test_members_come_once_each_in_table_order():
    for members in SETS:
        made = AttributeSet.of([*members, *sorted(members, reverse=True)])
        assert (list(made), len(made), bool(made)) == (sorted(members), len(members), bool(members))
        assert [at for at in (*POSITIONS, 2, 9000) if at in made] == sorted(members)
        assert list(set_bits(made.bits)) == sorted(members)


@pytest.mark.parametrize("operation", [operator.or_, operator.and_, operator.sub])
def test_operators(operation):
    for left, right in itertools.product(SETS, repeat=2):
        assert list(operation(AttributeSet.of(left), AttributeSet.of(right))) == sorted(operation(left, right))


def test_plus_and_minus_make_new_sets():
    for members, at in itertools.product(SETS, POSITIONS):
        made = AttributeSet.of(members)
        assert (set(made.plus(at)), set(made.minus(at)), set(made)) == (members | {at}, members - {at}, members)


def test_equal_sets_are_one_key():
    places = {AttributeSet.of(members): at for at, members in enumerate(SETS)}
    assert [places[AttributeSet.of(sorted(members, reverse=True))] for members in SETS] == list(range(len(SETS)))


def test_other_ways_to_make_sets():
    assert [list(AttributeSet.first(count)) for count in (0, 1, 70)] == [[], [0], list(range(70))]
    assert AttributeSet.of([]) == EMPTY
    assert [list(alone) for alone in each_alone([64, 0])] == [[64], [0]]
    assert repr(AttributeSet.of([3, 1])) == "AttributeSet.of([1, 3])"
