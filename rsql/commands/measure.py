"""measure: how far a set of columns determines the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.commands.classes import MAX_CLASSES
from rsql.errors import require
from rsql.output.document import Block, Grid, Text, count, number, percent, shortened
from rsql.output.visuals import Bar, HtmlTable, Legend, Part, omitted
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.relations.measures import DECISIONS, DEPENDENCY, ENTROPY, GRANULARITY, KNOWLEDGE_GRANULARITY, MEASURES
from rsql.relations.registry import relation_on
from rsql.session import printable
from rsql.session.job import Job
from rsql.session.outline import Outline, PrintableResult
from rsql.values.names import Names
from rsql.values.spelling import show
from rsql.values.wording import agreeing, listing, plural

_SHOWN_CLASSES = 30  # about a screenful


class DecisionClass(NamedTuple):
    decision: Any
    size: int
    lower: int
    upper: int
    accuracy: Fraction


@dataclass(frozen=True, kw_only=True, repr=False)
class Measures(PrintableResult):
    """Without a decision, only the first three are defined. Under tolerance, entropy is not."""

    title = "Measures"
    attributes: Names
    blocks: int
    granularity: Fraction
    relative_granularity: Fraction | None = None
    dependency: Fraction | None = None
    decisions: Fraction | None = None
    entropy: float | None = None
    accuracy: Fraction | None = None
    quality: Fraction | None = None
    beta: Fraction = Fraction(1)
    classes: tuple[DecisionClass, ...] = ()

    def _figures(self) -> list[tuple[str, Any, str]]:
        figures = [
            ("granularity", self.granularity, "the chance that two rows look alike"),
            ("dependency", self.dependency, "the share of rows whose decision is certain"),
            (
                "quality",
                None if self.beta == 1 else self.quality,
                f"the same, allowing for errors: beta = {float(self.beta):g}",
            ),
            ("accuracy", self.accuracy, "certain over possible, summed over the classes"),
            ("decisions", self.decisions, "the mean number of decisions that a row could have"),
            ("entropy", self.entropy, "bits of doubt left about the decision"),
            (
                "relative_granularity",
                self.relative_granularity,
                "the chance that two rows look alike but differ in decision",
            ),
        ]
        return [figure for figure in figures if figure[1] is not None]

    def summary(self) -> list[Block]:
        subject = f"{listing(self.attributes, 12)} {agreeing('split', len(self.attributes))} the rows into"
        opening = f"{subject if self.attributes else 'With no column, the rows form'} {plural(self.blocks, 'block')}."
        figures = Grid(["measure", "value", "meaning"], [[n, number(v), meaning] for n, v, meaning in self._figures()])
        return [
            Text(opening),
            figures,
            *(
                shortened(class_grid(self.classes), _SHOWN_CLASSES, complete_in="the JSON form has")
                if self.classes
                else []
            ),
        ]

    def grid(self) -> Grid:
        figures = {"rows": self.rows, "blocks": self.blocks} | {name: value for name, value, _ in self._figures()}
        return Grid(list(figures), [list(figures.values())])

    def parts(self) -> Sequence[Part]:
        return self.illustrated(class_picture(self.classes, self.rows), tables_kept=1) if self.classes else self.shown()

    def select(self, table: Prepared) -> Select:
        return printable.measures(table)


def measure(job: Job, attributes: Sequence[str] | None, beta: Fraction) -> Measures:
    require_beta(beta)
    return measures_of(job, Encoding(job.prepared.only(attributes)), beta)


def require_beta(beta: Fraction) -> None:
    require(Fraction(1, 2) < beta <= 1, "--beta must be above 0.5 and at most 1")


def measures_of(job: Job, encoding: Encoding, beta: Fraction = Fraction(1)) -> Measures:
    """For all the encoded conditions."""
    prepared, total = encoding.prepared, encoding.rows.total
    if isinstance(encoding.target, Classes):
        encoding.target.require_at_most(MAX_CLASSES, "the limit is")
    relation = relation_on(encoding)
    counts = relation.counts()
    without_decision = Measures(
        attributes=Names(prepared.names),
        blocks=counts.blocks,
        granularity=KNOWLEDGE_GRANULARITY.of(counts),
        outline=Outline.of(prepared),
        context=job.context(prepared),
    )
    if relation.keys_only:
        return without_decision
    sizes, entropy_loss = relation.approximations(beta), relation.entropy_loss()
    decisions = encoding.target.decode([each.decision for each in sizes])
    classes = tuple(
        DecisionClass(decisions[c.decision], c.size, c.lower, c.upper, _accuracy(c.lower, c.upper)) for c in sizes
    )
    lower, upper = sum(c.lower for c in classes), sum(c.upper for c in classes)
    return replace(
        without_decision,
        relative_granularity=GRANULARITY.of(counts),
        dependency=DEPENDENCY.of(counts),
        decisions=DECISIONS.of(counts),
        entropy=None if entropy_loss is None else float(ENTROPY.value(entropy_loss, total)),
        accuracy=_accuracy(lower, upper),
        quality=Fraction(lower, total),
        beta=beta,
        classes=classes,
        context=job.context(prepared),
    )


def _accuracy(lower: int, upper: int) -> Fraction:
    return Fraction(lower, upper) if upper else Fraction(1)


def single_measure(job: Job, attributes: Sequence[str] | None, name: str) -> Fraction:
    job.prepared.need_decision("this measure")
    relation = relation_on(Encoding(job.prepared.only(attributes)), MEASURES[name])
    [loss] = relation.losses([relation.table.everything])
    return Fraction(relation.measure.value(loss, relation.table.total))


def granularity(job: Job, attributes: Sequence[str] | None, more: Sequence[str] = ()) -> Fraction:
    """GP of some columns together with `more`. Either may name decisions too."""
    prepared = job.prepared
    given = [*(prepared.names if attributes is None else attributes), *more]
    wanted = [column.name for column in prepared.rows.source.named(given)]
    outcomes = tuple(a for a in prepared.decisions if a.name in wanted)
    listed = [name for name in wanted if name not in {a.name for a in outcomes}]
    table = replace(prepared, conditions=prepared.only(listed).conditions + outcomes, decisions=())
    return KNOWLEDGE_GRANULARITY.of(relation_on(Encoding(table)).counts())


def class_grid(classes: Sequence[DecisionClass]) -> Grid:
    headers = ["decision", "rows", "certain (lower)", "possible (upper)", "accuracy"]
    return Grid(headers, [[show(c.decision), *map(count, c[1:4]), percent(c.accuracy)] for c in classes])


def class_picture(found: Sequence[DecisionClass], total: int) -> list[Part]:
    rows = []
    for c in sorted(found, key=lambda c: -c.size)[:_SHOWN_CLASSES]:
        shares = [Fraction(size, total) for size in (c.lower, c.upper - c.lower, total - c.upper)]
        bar = Bar(dict(zip(("main", "doubt", "rest"), shares, strict=True)))
        rows.append([show(c.decision), count(c.size), bar, *map(percent, [*shares, c.accuracy])])
    headers = ["class", "rows", "share of all rows", "certain", "ambiguous", "excluded", "accuracy"]
    legend = {
        "main": "certainly this class (lower approximation)",
        "doubt": "ambiguous (boundary)",
        "rest": "excluded (negative region)",
    }
    return [Legend(legend), HtmlTable(Grid(headers, rows), "cards"), *omitted(len(rows), len(found), "class")]
