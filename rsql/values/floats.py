"""A 32-bit float stands for its shortest decimal, which is what was typed and what every tool prints.

Engines compare a float32 as its exact binary value. Both readings put values in the same order, so only the values
that leave the engine and the constants that enter it need converting.
"""

import math

_LARGEST = 3.4028235e38  # of any finite float32


def _nearest(number: float) -> tuple[float, float]:
    """The nearest float32: its exact value, and its shortest decimal."""
    import numpy as np

    single = np.float32(number)
    return float(single), float(str(single))


def shortest_decimal(single: float) -> float:
    return _nearest(single)[1]


def float32_constant(number: float) -> float:
    """A double that float32 values compare with as their shortest decimals compare with `number`."""
    if abs(number) > _LARGEST:
        return number
    exact, shortest = _nearest(number)
    # A number such as 0.30000001192092896 can only have come from a float32, so it names that one too.
    if number in (exact, shortest):
        return exact
    if number == math.nextafter(exact, math.inf):  # and this, only from a cut just above one
        return number
    return math.nextafter(exact, math.copysign(math.inf, number - shortest))
