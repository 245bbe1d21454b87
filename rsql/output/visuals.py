"""The parts that only HTML can show. As in a document, all text in them is plain."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from rsql.output.document import Block, Grid

SERIES = ("s1", "s2", "s3", "s4", "s5", "s6")  # tones for categories; the style sheet has the colours


class Bar(NamedTuple):
    """A cell drawn as a stacked bar: the share of its width in each tone."""

    shares: Mapping[str, Fraction | float]


class Dot(NamedTuple):
    """A cell of a matrix that is filled."""

    tone: str


class Legend(NamedTuple):
    labels: Mapping[str, str]  # by tone


class Table(NamedTuple):
    grid: Grid
    layout: str = ""  # "cards" folds each row on a narrow screen; "matrix" packs the cells
    marked: Collection[int] = ()  # the rows to highlight
    keys: Sequence[Sequence[float | None]] | None = None  # makes it sortable; None sorts a cell by its text


class Curves(NamedTuple):
    """Shares at steps 0, 1, 2…, with a labelled rule at the step `mark`."""

    description: str
    axis: str
    lines: Mapping[str, Sequence[float]]  # by tone
    mark: int
    mark_label: str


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


Part = Block | Table | Legend | Curves | Tiles | Sql | Group | Section
