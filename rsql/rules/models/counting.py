"""Counts the rows that each rule of a list decides: those that match it and no earlier rule."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rsql.coded.targets import Classes
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import numbered
from rsql.rules.models.model import ClassCounts
from rsql.rules.models.rule import Rule, premise_sql

Decided = tuple[int, int, int]  # a rule's place from 0, a class's code, and the rows of that class that it decides


class CountedList(NamedTuple):
    rules: tuple[Rule, ...]  # with `decides` and `right`
    decided: tuple[ClassCounts, ...]  # by each rule, and last by the default
    classes: ClassCounts

    @classmethod
    def of(
        cls, rules: Sequence[Rule], found: Iterable[Decided], sizes: Counter[int], decisions: Mapping[int, Any]
    ) -> "CountedList":
        """`sizes` and `decisions` are those of each class's code."""
        decided: list[dict[Any, int]] = [{} for _ in rules]
        left = sizes.copy()
        for at, code, size in sorted(found):
            decided[at][decisions[code]] = size
            left[code] -= size
        counted = tuple(
            rule._replace(decides=sum(counts.values()), right=counts.get(rule.decision, 0))
            for rule, counts in zip(rules, decided, strict=True)
        )
        rest, classes = ({decisions[code]: n for code, n in sorted(each.items()) if n} for each in (left, sizes))
        return cls(counted, (*decided, rest), classes)

    @property
    def best_default(self) -> Any:
        """The commonest class among the rows that no rule matches, or else in the table."""
        rest = self.decided[-1] or self.classes
        return max(rest, key=rest.__getitem__)

    @property
    def most_right(self) -> int:
        """The rows that the list gets right, with its best default."""
        return sum(rule.right for rule in self.rules) + max(self.decided[-1].values(), default=0)


def counted_list(prepared: Prepared, rules: Sequence[Rule]) -> CountedList:
    """In one pass over the table, which tries the rules in turn on each row. So it is for short lists."""
    rows, target = prepared.rows, Classes.of(prepared)
    columns = rows.source.named(list(dict.fromkeys(c.attribute for rule in rules for c in rule.conditions)))
    values, code = numbered("v", map(rows.comparable, columns)), target.code()
    compared = {column.name: (alias, column.kind) for column, alias in zip(columns, values, strict=False)}
    branches = [(premise_sql(rule.conditions, compared, rows.dialect), str(at)) for at, rule in enumerate(rules)]
    select = steps(
        compared=rows.select({**values, "d": code.sql, "w": rows.weight_sql}, code.joins),
        decided=f"SELECT {rows.dialect.first_of(branches, str(len(rules)))} AS place, d, w FROM compared",
        result="SELECT place, d, SUM(w) FROM decided GROUP BY place, d",
    )
    found = [(at, d, int(size)) for at, d, size in rows.backend.query(select, "count the rows that each rule decides")]
    sizes: Counter[int] = Counter()
    for _, d, size in found:
        sizes[d] += size
    return CountedList.of(rules, (each for each in found if each[0] < len(rules)), sizes, target.decode(sizes))
