"""Small builders of portable SQL text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

# A parser nests a chain one level for each term, and DuckDB stops at 1,000 levels.
_LONGEST_CHAIN = 32
# With so few bounds, a search in halves saves a comparison or two, and is harder to read.
_MOST_LINEAR_BOUNDS = 4


def aliased(expressions: Mapping[str, str]) -> str:
    return ", ".join(sql if sql == alias else f"{sql} AS {alias}" for alias, sql in expressions.items())


def numbered(prefix: str, expressions: Iterable[str]) -> dict[str, str]:
    """Expressions under the aliases prefix0, prefix1…; one constant if there are none, to group by."""
    return {f"{prefix}{at}": sql for at, sql in enumerate(expressions)} or {f"{prefix}0": "0"}


def chained(operator: str, terms: Sequence[str]) -> str:
    """Terms joined by an associative operator, nested so that no parser meets its depth limit."""
    if len(terms) <= _LONGEST_CHAIN:
        return "(" + f" {operator} ".join(terms) + ")"
    return chained(operator, [chained(operator, batch) for batch in batches(terms, _LONGEST_CHAIN)])


def pick(value: str, bounds: Sequence[str], outcomes: Sequence[str]) -> str:
    """outcomes[i], where i is how many of the rising `bounds` are <= value: a binary search in CASE."""
    if not bounds:
        return outcomes[0]
    if len(bounds) <= _MOST_LINEAR_BOUNDS:
        cases = " ".join(f"WHEN {value} < {b} THEN {o}" for b, o in zip(bounds, outcomes, strict=False))
        return f"CASE {cases} ELSE {outcomes[-1]} END"
    half = len(bounds) // 2
    below = pick(value, bounds[:half], outcomes[: half + 1])
    above = pick(value, bounds[half + 1 :], outcomes[half + 1 :])
    return f"CASE WHEN {value} < {bounds[half]} THEN {below} ELSE {above} END"


def union(selects: Sequence[str]) -> str:
    if len(selects) == 1:
        return selects[0]
    return "\nUNION ALL\n".join(f"SELECT * FROM ({select}) AS branch" for select in selects)


def equal(left: Iterable[str], right: Iterable[str]) -> str:
    return chained("AND", [f"{a} = {b}" for a, b in zip(left, right, strict=True)])


def prefixed(table: str, columns: Iterable[str]) -> list[str]:
    return [f"{table}.{column}" for column in columns]


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
