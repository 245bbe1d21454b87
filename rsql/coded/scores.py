"""Exact values of the measures, for many attribute sets at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from rsql.backends.base import Row
from rsql.coded.table import Coded, Fan
from rsql.queries.text import aliased, numbered

# A loss is a measure as a whole number that falls as attributes are added, and is 0 in a pure block.
LOSSES = {"dependency": "total - positive", "decisions": "possible - total", "granularity": "conflicts"}
_ENTROPY_UNIT = 10**30


@cache
def _m_log_m(m: int) -> int:
    precise = Context(prec=80)
    bits = precise.divide(precise.ln(m), precise.ln(2))
    return int(precise.multiply(bits, Decimal(m * 10**60)))


def entropy_loss(terms: Iterable[Sequence[int]]) -> int:
    """N * H in units of 10^-30 bits, from the rows (m, times) of entropy.sql. Equal entropies come out equal."""
    return round(Fraction(sum(int(times) * _m_log_m(int(m)) for m, times in terms), 10**60 // _ENTROPY_UNIT))


def change(measure: str, loss: int, total: int) -> Fraction | float:
    """A difference between two losses, on the measure's own scale."""
    if measure == "entropy":
        return loss / (_ENTROPY_UNIT * total)
    return Fraction(loss, total * total if measure == "granularity" else total)


def value(measure: str, loss: int, total: int) -> Fraction | float:
    amount = change(measure, loss, total)
    return 1 - amount if measure == "dependency" else 1 + amount if measure == "decisions" else amount


def losses(table: Coded, sets: Sequence[int], measure: str) -> list[int]:
    def build(fan: Fan) -> str:
        select, keys = fan.select("b", {"decision": "d", "weight": "w"})
        if measure == "entropy":
            return table.bind("entropy", select, attrs=keys)
        return f"SELECT candidate, {LOSSES[measure]} AS loss FROM ({table.bind('measures', select, attrs=keys)}) AS m"

    found: dict[int, list[Row]] = defaultdict(list)
    for row in table.fan_out(sets, build) if table.size else []:
        found[row[0]].append(row[1:])
    if measure == "entropy":
        return [entropy_loss(found[at]) for at in range(len(sets))]
    return [sum(int(loss) for (loss,) in found[at]) for at in range(len(sets))]


class Counts(NamedTuple):
    """The columns of measures.sql."""

    blocks: int
    squares: int
    conflicts: int
    positive: int
    possible: int


def _whole(table: Coded, template: str, beta: Fraction = Fraction(1)) -> str:
    words = table.layout.words
    select = f"SELECT 0 AS candidate, {', '.join(words)}, d AS decision, w AS weight FROM {table.relation} AS t"
    return table.bind(template, select, beta, attrs=words)


def counts(table: Coded) -> Counts:
    found = table.backend.query(f"SELECT {', '.join(Counts._fields)} FROM ({_whole(table, 'measures')}) AS t")
    return Counts(*map(int, found[0]))


def classes(table: Coded, mixed: Coded | None, beta: Fraction) -> list[tuple[int, int, int, int]]:
    """Each decision's code, size, and lower and upper approximations' sizes. `mixed` is the inconsistent rows."""
    found = table.backend.query(_whole(mixed, "classes", beta)) if mixed else []
    unsure = {code: tuple(map(int, sizes)) for code, *sizes in found}

    def counted(code: int, size: int) -> tuple[int, int, int, int]:
        own, lower, upper = unsure.get(code, (0, 0, 0))
        return code, size, size - own + lower, size - own + upper

    return [counted(code, size) for code, size in class_sizes(table).items()]


def repeated_rows(table: Coded, attributes: int) -> int:
    """How many rows equal another on the attributes."""
    keys = numbered("b", table.layout.keys(attributes))
    keyed = f"SELECT {aliased(keys)}, w FROM {table.relation} AS t"
    blocks = f"SELECT SUM(w) AS n FROM ({keyed}) AS t GROUP BY {', '.join(keys)}"
    return int(table.backend.query(f"SELECT SUM(n) FROM ({blocks}) AS t WHERE n > 1")[0][0] or 0)


def class_sizes(table: Coded) -> Counter[int]:
    found = table.backend.query(f"SELECT d, SUM(w) FROM {table.relation} AS t GROUP BY d ORDER BY d")
    return Counter({decision: int(size) for decision, size in found})
