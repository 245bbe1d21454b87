"""Results of measure, partition, approximate, significance and discretize."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from rsql.output import data, files
from rsql.output.document import Block, Figure, Grid, Text, count, number, percent, shortened
from rsql.output.result import Printer, Result, hidden
from rsql.session.rows import RowResult
from rsql.values import stored
from rsql.values.names import Names
from rsql.values.spelling import show
from rsql.values.wording import agreeing, listing, plural


class DecisionClass(NamedTuple):
    decision: Any
    size: int
    lower: int
    upper: int
    accuracy: Fraction


def class_grid(classes: Sequence[DecisionClass]) -> Grid:
    headers = ["decision", "rows", "certain (lower)", "possible (upper)", "accuracy"]
    return Grid(headers, [[show(c.decision), *map(count, c[1:4]), percent(c.accuracy)] for c in classes])


@dataclass(frozen=True, kw_only=True, repr=False)
class Measures(Result):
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
            *(shortened(class_grid(self.classes), 30, complete_in="the JSON form has") if self.classes else []),
        ]

    def grid(self) -> Grid:
        figures = {"rows": self.rows, "blocks": self.blocks} | {name: value for name, value, _ in self._figures()}
        return Grid(list(figures), [list(figures.values())])


class PartitionBlock(NamedTuple):
    values: Mapping[str, Any]
    size: int
    ids: tuple[Any, ...] | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Partition(Result):
    """`blocks` has the largest of the `count` blocks; `to_arrow` and files have all."""

    title = "Partition"
    attributes: Names
    blocks: tuple[PartitionBlock, ...]
    count: int
    complete: bool

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        for block in document["blocks"]:
            if block["ids"] is None:
                del block["ids"]
        return document

    def summary(self) -> list[Block]:
        named = self.blocks[0].ids is not None
        rows = [
            [
                *map(show, block.values.values()),
                count(block.size),
                *([listing(map(show, block.ids or ()), 12)] if named else []),
            ]
            for block in self.blocks[:30]
        ]
        grid = Grid([*self.attributes, "size", *(["ids"] if named else [])], rows)
        return [
            Text(f"{plural(self.count, 'block')} of rows that look alike."),
            *shortened(grid, 30, self.count, "the CSV and Parquet forms have"),
        ]


@dataclass(frozen=True, kw_only=True, repr=False)
class Approximation(Result):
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
    row_printer: Printer = hidden()

    def every_row(self) -> RowResult:
        """Each row with its region and membership."""
        assert self.stream
        return RowResult(context=self.context, stream=self.stream, printer=self.row_printer)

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


class AttributeSignificance(NamedTuple):
    name: str
    inner: Fraction | float | None
    outer: Fraction | float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Significance(Result):
    title = "Significance"
    measure: str
    attributes: tuple[AttributeSignificance, ...]

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        document["attributes"] = [{k: v for k, v in a.items() if v is not None} for a in document["attributes"]]
        return document

    def summary(self) -> list[Block]:
        ranked = sorted(self.attributes, key=lambda a: (a.inner is None, -(a.inner or a.outer or 0)))
        rows = [[a.name, *(Figure() if v is None else number(v) for v in a[1:])] for a in ranked]
        grid = Grid(["column", "lost without it (inner)", "gained with it (outer)"], rows)
        return [Text(f"What each column is worth, by {self.measure}:"), *shortened(grid, 60)]

    def grid(self) -> Grid:
        return Grid(AttributeSignificance._fields, self.attributes)


class Bin(NamedTuple):
    label: str | None  # None is the bin of missing values
    size: int
    decisions: Mapping[str, int]


def bin_grid(name: str, bins: Sequence[Bin]) -> Grid:
    def mix(found: Bin) -> str:
        commonest = sorted(found.decisions.items(), key=lambda item: -item[1])
        return listing((f"{decision} {percent(Fraction(size, found.size))}" for decision, size in commonest), 4)

    return Grid([name, "rows", "decisions"], [[b.label or "Missing", count(b.size), mix(b)] for b in bins])


@dataclass(frozen=True, kw_only=True, repr=False)
class Discretization(Result):
    title = "Discretization"
    method: str
    cuts: Mapping[str, Sequence[Any]]
    labels: Mapping[str, Sequence[str]]
    gridded: Names  # the columns whose candidate cuts came from a grid
    dependency_before: Fraction | None
    dependency_after: Fraction | None
    entropy_before: float | None
    entropy_after: float | None
    bins: Mapping[str, Sequence[Bin]]

    def save(self, path: files.Path) -> None:
        """Write the cuts as a file that `cuts=` reads."""
        document = {
            "format": "rsql-cuts",
            "version": stored.VERSION,
            "cuts": self.cuts,
            "labels": self.labels,
        }
        with files.replacing(path, self.context.files) as file:
            file.write(data.to_json(data.plain(document)).encode())

    def summary(self) -> list[Block]:
        blocks: list[Block] = [
            Text(f"{plural(sum(map(len, self.cuts.values())), 'cut')} in {plural(len(self.cuts), 'column')}.")
        ]
        if self.dependency_before is not None and self.dependency_after is not None:
            rows = [
                [
                    "rows whose decision is certain (dependency)",
                    percent(self.dependency_before),
                    percent(self.dependency_after),
                ],
                [
                    "bits of doubt (entropy)",
                    number(self.entropy_before or 0),
                    number(self.entropy_after or 0),
                ],
            ]
            blocks.append(Grid(["", "before", "after"], rows))
        blocks += [bin_grid(name, bins) for name, bins in list(self.bins.items())[:50]]
        return blocks + ([Text("The other columns are in --format json.", "note")] if len(self.bins) > 50 else [])
