"""Rules as they are searched for: conjunctions of terms on the codes of a coded table."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Layout
from rsql.rules.models.rule import Condition, among

Operator = Literal["<", ">=", "in", "not in"]
_OPPOSITES: dict[Operator, Operator] = {"<": ">=", ">=": "<", "in": "not in", "not in": "in"}


class Term(NamedTuple):
    """One condition. A threshold has one code, and is never met by code 0, which is missing."""

    attribute: int
    operator: Operator
    codes: tuple[int, ...]
    # The logarithm of how many terms like this one the search could have picked, on all attributes together.
    log_choices: float

    @property
    def is_threshold(self) -> bool:
        return self.operator in ("<", ">=")

    def sql(self, layout: Layout) -> str:
        code = layout.code(self.attribute)
        if self.operator == "<":
            return f"{code} BETWEEN 1 AND {self.codes[0] - 1}"
        if self.operator == ">=":
            return f"{code} >= {self.codes[0]}"
        return f"{code} {self.operator.upper()} ({', '.join(map(str, self.codes))})"


Conjunction = tuple[Term, ...]  # sorted; the empty one matches every row


def identity(conjunction: Conjunction) -> tuple[object, ...]:
    """Equal for conjunctions with the same terms, however each was arrived at."""
    return tuple(term[:3] for term in conjunction)


def distinct(conjunctions: Iterable[Conjunction]) -> list[Conjunction]:
    first: dict[object, Conjunction] = {}
    for conjunction in conjunctions:
        first.setdefault(identity(conjunction), conjunction)
    return list(first.values())


def log_choices(conjunction: Conjunction) -> float:
    """The logarithm of how many conjunctions like this one there are. The order of the terms does not count."""
    return sum(term.log_choices for term in conjunction) - math.lgamma(len(conjunction) + 1)


def without(conjunction: Conjunction, place: int) -> Conjunction:
    return conjunction[:place] + conjunction[place + 1 :]


def narrowed(conjunction: Conjunction, term: Term) -> Conjunction:
    """With a term that was chosen among the conjunction's own rows, merged with any that it overlaps."""
    kept = []
    for earlier in conjunction:
        if earlier.attribute != term.attribute:
            kept.append(earlier)
        elif term.operator == "not in" and not earlier.is_threshold:
            merged = set(earlier.codes) - set(term.codes) if earlier.operator == "in" else {*earlier.codes, *term.codes}
            choices = max(earlier.log_choices, term.log_choices)
            term = Term(term.attribute, earlier.operator, tuple(sorted(merged)), choices)
        elif term.operator not in ("in", earlier.operator):
            kept.append(earlier)
    return tuple(sorted([*kept, term]))


def test_sql(conjunction: Conjunction, layout: Layout) -> str:
    return " AND ".join(term.sql(layout) for term in conjunction) or "TRUE"


def spelled_out(conjunction: Conjunction, encoding: Encoding) -> tuple[Condition, ...]:
    """In the user's own names and values, with a lower bound before an upper one."""
    conditions = []
    for term in sorted(conjunction, key=lambda term: (term.attribute, term.operator == "<")):
        book = encoding.books[term.attribute]
        name, bins = book.attribute.name, book.attribute.bins
        if term.is_threshold and bins:
            conditions.append(Condition(name, term.operator, bins.cuts[term.codes[0] - 2]))
        elif term.is_threshold:
            # With few values, the last one that is in reads better than the first that is out.
            code = term.codes[0] - (term.operator == "<")
            conditions.append(
                Condition(name, "<=" if term.operator == "<" else ">=", book.decode(encoding.rows, [code])[code])
            )
        else:
            conditions.append(
                among(name, book.decode(encoding.rows, term.codes).values(), wanted=term.operator == "in")
            )
    return tuple(conditions)


def attributes_of(conjunctions: Iterable[Conjunction]) -> AttributeSet:
    return AttributeSet.of(term.attribute for conjunction in conjunctions for term in conjunction)


def opposite(conjunction: Conjunction) -> Conjunction:
    """Of a single term. Missing values meet neither side of a threshold."""
    [term] = conjunction
    return (term._replace(operator=_OPPOSITES[term.operator]),)
