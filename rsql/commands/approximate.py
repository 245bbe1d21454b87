"""approximate: the rows that are certainly, possibly and certainly not in a class or a concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rsql.coded.encoding import Encoding
from rsql.coded.targets import Concept
from rsql.commands.classes import find_class, has_decision
from rsql.commands.measure import DecisionClass, measures_of, require_beta
from rsql.errors import require, without_passwords
from rsql.output.document import Block, Grid, Text, count, number, percent
from rsql.output.result import hidden
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal
from rsql.relations.approximations import bind_with_precision
from rsql.relations.registry import relation_on
from rsql.session import printable
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.session.rows import ResultWithRows, RowResult
from rsql.values import spelling
from rsql.values.names import Names
from rsql.values.wording import listing, plural


@dataclass(frozen=True, kw_only=True, repr=False)
class RegionRows(RowResult):
    """Each row with its region and membership."""

    class_: Any  # None for the outline's concept
    beta: Fraction

    def condition(self, table: Prepared) -> str:
        return _condition(table, self.class_, self.outline.concept)

    def select_rows(self, table: Prepared) -> Select:
        if table.rows.printed:
            return printable.regions(table, self.condition(table), self.beta)
        return _regions(Encoding(table, Concept(self.condition(table))), self.beta)


@dataclass(frozen=True, kw_only=True, repr=False)
class Approximation(ResultWithRows):
    title = "Approximation"
    concept: str
    attributes: Names
    beta: Fraction
    size: int
    lower: int
    upper: int
    boundary: int
    negative: int
    accuracy: Fraction
    class_: Any = hidden()  # None for a concept

    def every_row(self) -> RegionRows:
        """Each row with its region and membership."""
        return RegionRows(
            class_=self.class_, beta=self.beta, context=self.context, outline=self.outline, handle=self.handle
        )

    def grid(self) -> Grid:
        names = ["lower", "upper", "boundary", "negative", "accuracy"]
        return Grid(names, [[getattr(self, name) for name in names]])

    def summary(self) -> list[Block]:
        regions = [
            ("certainly in", "positive (lower approximation)", self.lower),
            ("cannot tell", "boundary", self.boundary),
            ("certainly out", "negative", self.negative),
        ]
        precision = "" if self.beta == 1 else f", where {percent(self.beta)} of a block counts as certain"
        return [
            Text(
                f"{self.concept} holds in {plural(self.size, 'row')}. "
                f"Judging by {listing(self.attributes, 12) or 'no column'}{precision}:"
            ),
            Grid(
                ["rows that are", "region", "rows", "share"],
                [[*r[:2], count(r[2]), percent(Fraction(r[2], self.rows))] for r in regions],
            ),
            Text(
                f"Accuracy is {number(self.accuracy)}: "
                f"{self.lower:,} certain of {self.upper:,} possible (the upper approximation)."
            ),
        ]

    def select(self, table: Prepared) -> Select:
        return printable.region_counts(table, self.every_row().condition(table), self.beta)

    def select_rows(self, table: Prepared) -> Select:
        return self.every_row().select_rows(table)


def approximate(
    job: Job, attributes: Sequence[str] | None, *, class_: Any, concept: str | None, beta: Fraction
) -> Approximation:
    require_beta(beta)
    require(class_ is not None or concept is not None, "say what to approximate, with --class VALUE or --concept SQL")
    require(class_ is None or concept is None, "give --class or --concept, not both")
    prepared = job.prepared.only(attributes)
    if concept is None:
        class_ = find_class(prepared, class_)
        described = f"{', '.join(a.name for a in prepared.decisions)} = {spelling.show(class_)}"
    else:
        prepared.rows.check_predicate(concept)
        described = without_passwords(concept)
    classes = measures_of(job, Encoding(prepared, Concept(_condition(prepared, class_, concept))), beta).classes
    found = next((c for c in classes if c.decision == 1), DecisionClass(1, 0, 0, 0, Fraction(1)))
    return Approximation(
        concept=described,
        attributes=Names(prepared.names),
        beta=beta,
        size=found.size,
        lower=found.lower,
        upper=found.upper,
        boundary=found.upper - found.lower,
        negative=prepared.rows.total - found.upper,
        accuracy=found.accuracy,
        class_=class_,
        context=job.context(prepared),
        outline=Outline.of(prepared, concept),
        handle=job.handle(attributes),
    )


def _condition(table: Prepared, class_: Any, concept: str | None) -> str:
    return has_decision(table, class_) if concept is None else table.rows.predicate(concept)


def _regions(encoding: Encoding, beta: Fraction) -> Select:
    """Every row with its region: regions.sql over each distinct row's neighbours."""
    words = encoding.layout.words
    neighbours = steps(
        neighbours=relation_on(encoding).neighbours(),
        result=f"SELECT {', '.join(words)}, d AS decision, c AS weight FROM neighbours",
    )
    regions = bind_with_precision(
        "regions", encoding.rows.dialect, neighbours, {"attrs": words}, encoding.rows.total, beta
    )
    keys, joins = encoding.words()
    renamed = aliased({f"rsql_{name}": name for name in (*words, "region", "membership")})
    same = equal(keys.values(), (f"rsql_{word}" for word in words))
    join = f"LEFT JOIN (SELECT {renamed} FROM ({regions}) AS regions) AS rsql_regions ON {same}"
    origin = encoding.rows.origin([*joins, join])
    return Select.of(encoding.rows.all_columns(), {"region": "rsql_region", "membership": "rsql_membership"}, origin)
