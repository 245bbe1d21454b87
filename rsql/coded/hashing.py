"""A hash of BIGINTs that is the same on every engine. It picks samples and slices; it never decides equality."""

from collections.abc import Sequence

from rsql.queries.text import batches, chained

# Two primes just under 2^31, so that a residue times a multiplier stays under 2^61.
HASH_RANGE = 2_038_074_743
_OTHER_PRIME = 1_999_999_973
_PRODUCTS_PER_BIGINT = 4  # four such products add up to under 2^63


def _multiplier(seed: int, place: int) -> int:
    """A number from 2^29 to 2^30 that looks unrelated to those of other seeds and places."""
    # A step of Park and Miller's generator; the other constants only keep seeds and places from meeting.
    return 2**29 + pow(48_271, 7919 * seed + 101 * place + 1000, HASH_RANGE) % 2**29


def row_hash(keys: Sequence[str], seed: int = 0) -> str:
    """In [0, HASH_RANGE): a sum of the keys times multipliers, modulo a prime."""
    terms = [f"{key} % {HASH_RANGE} * {_multiplier(seed, at)}" for at, key in enumerate(keys)]
    # The second modulus breaks up the lattice that one alone would leave.
    sums = [f"({' + '.join(batch)}) % {_OTHER_PRIME}" for batch in batches(terms, _PRODUCTS_PER_BIGINT)]
    total = f"{chained('+', sums)} % {_OTHER_PRIME}" if len(sums) > 1 else sums[0]
    return f"(({total} + {_multiplier(seed, -1)}) * {_multiplier(seed, -2)} % {HASH_RANGE})"


def uniform(hashed: str, seed: int, double_type: str) -> str:
    """A number strictly between 0 and 1. `row_hash` is nearly linear; squaring it makes rows' draws independent."""
    squared = f"{hashed} * ({hashed} + {_multiplier(seed, -3)}) % {_OTHER_PRIME}"
    return f"CAST({squared} * {_multiplier(seed, -4)} % {HASH_RANGE} + 1 AS {double_type}) / {HASH_RANGE + 1}"


def in_slice(keys: Sequence[str], start: float, end: float, seed: int = 0) -> str:
    """A condition that keeps whole blocks of `keys`: those whose hash lies in this part of its range, from 0 to 1."""
    if start == 0 and end >= 1:
        return "TRUE"
    return f"{row_hash(keys, seed)} BETWEEN {int(start * HASH_RANGE)} AND {int(min(end, 1) * HASH_RANGE) - 1}"
