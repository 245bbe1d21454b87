"""The parts that only HTML can show. As in a document, all text in them is plain."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from rsql.output.document import Block, Grid, Text
from rsql.values.wording import plural

SERIES = ("s1", "s2", "s3", "s4", "s5", "s6")  # tones for categories; the style sheet has the colours


class Bar(NamedTuple):
    """A cell drawn as a stacked bar: the share of its width in each tone."""

    shares: Mapping[str, Fraction | float]


class Dot(NamedTuple):
    """A cell of a matrix that is filled."""

    tone: str


class Legend(NamedTuple):
    labels: Mapping[str, str]  # by tone


class HtmlTable(NamedTuple):
    grid: Grid
    layout: str = ""  # "cards" folds each row on a narrow screen; "matrix" packs the cells
    marked: Collection[int] = ()  # the rows to highlight
    keys: Sequence[Sequence[float | None]] | None = None  # makes it sortable; None sorts a cell by its text


Point = tuple[float, float]


class Axis(NamedTuple):
    title: str = ""
    ticks: Literal["plain", "count", "percent"] = "plain"  # counts are whole; percentages are of shares, 0 to 1
    span: tuple[float, float] | None = None  # by default, that of what is drawn


class Line(NamedTuple):
    tone: str
    points: Sequence[Point]
    dots: bool = True


class Mark(NamedTuple):
    """A vertical rule, with its label above the plot."""

    x: float
    label: str


class LineChart(NamedTuple):
    description: str  # for screen readers
    x: Axis
    y: Axis
    lines: Sequence[Line]
    mark: Mark | None = None
    reference: Literal["diagonal"] | float | None = None  # a dashed line at y = x, or at this level of y


class Tile(NamedTuple):
    figure: str
    meaning: str
    term: str


class Tiles(NamedTuple):
    tiles: Sequence[Tile]


class Sql(NamedTuple):
    purpose: str
    text: str


class Group(NamedTuple):
    parts: Sequence[Part]
    layout: str = "panel"  # "beside" puts its parts side by side where there is room


class Section(NamedTuple):
    title: str
    term: str  # what rough-set theory calls it
    parts: Sequence[Part]


Part = Block | HtmlTable | Legend | LineChart | Tiles | Sql | Group | Section


def omitted(shown: int, total: int, noun: str) -> list[Part]:
    """The note under a picture that leaves some things out."""
    note = f"Showing {shown:,} of {plural(total, noun)}; --format json has them all."
    return [Text(note, "note")] if total > shown else []
