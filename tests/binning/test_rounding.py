import math
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest

from rsql.binning.rounding import roundest


@pytest.mark.parametrize(
    ("low", "high", "kind", "expected"),
    [
        (9987.2, 10117.185, "float", 10000),
        (-0.3, 812.0, "float", 0),
        (0.1, 0.2, "float", 0.2),
        (-10117.1, -9987.2, "float", -10000),
        (1.1e-9, 1.7e-9, "float", 1.5e-9),
        (17, 18, "integer", 18),
        (2**62 + 1, 2**62 + 2, "integer", 2**62 + 2),
        (Decimal("99.99"), Decimal("100.01"), "decimal", 100),
        (date(2023, 12, 20), date(2024, 2, 9), "date", date(2024, 1, 1)),
        (date(2024, 2, 3), date(2024, 2, 4), "date", date(2024, 2, 4)),
        (datetime(2024, 2, 3, 22, 10), datetime(2024, 2, 4, 7), "timestamp", datetime(2024, 2, 4)),
        (time(8, 41), time(9, 17), "time", time(9)),
        (timedelta(minutes=22), timedelta(minutes=41), "duration", timedelta(minutes=30)),
    ],
)
def test_the_roundest_value_in_a_gap(low, high, kind, expected):
    assert roundest(low, high, kind) == expected


def test_no_whole_number_in_the_gap_is_a_multiple_of_a_greater_step():
    def roundness(number):
        return max(step for step in (1, 5, 10, 50, 100, 500, 1000, 5000) if number % step == 0) if number else math.inf

    rng = random.Random(0)
    for _ in range(500):
        low = rng.randrange(-3000, 3000)
        high = low + rng.choice([1, 3, 20, 700])
        found = roundest(low, high, "integer")
        assert low < found <= high
        assert roundness(found) == max(map(roundness, range(low + 1, high + 1)))


@pytest.mark.parametrize("low", [0.1, 1e300, -1e-300, 0.0, 2.0**53, -math.inf])
def test_neighbouring_doubles_stay_apart(low):
    high = math.nextafter(low, math.inf)
    assert roundest(low, high, "float") == high


def test_of_equally_round_values_the_preferred_one_stays():
    assert roundest(105, 139, "integer", preferred=110) == 110
    assert roundest(105, 139, "integer", preferred=111) == 120
