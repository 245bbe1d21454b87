"""How well the decision is predicted as columns are added: as data, as a table and as a chart."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rsql.output.document import Grid, percent
from rsql.output.visuals import Axis, Group, HtmlTable, Legend, Line, LineChart, Mark, Part
from rsql.prepare.table import Prepared
from rsql.reducts.curve import Curve


class CurvePoint(NamedTuple):
    attribute: str | None  # the one just added; None at the start
    dependency: Fraction
    in_sample: Fraction
    held_out: Fraction


def curve_points(prepared: Prepared, curve: Curve) -> tuple[CurvePoint, ...]:
    names = [None, *(prepared.names[at] for at in curve.order)]
    return tuple(CurvePoint(name, *point) for name, point in zip(names, curve.points, strict=True))


def curve_grid(curve: Sequence[CurvePoint]) -> Grid:
    rows = [[f"+ {p.attribute}" if p.attribute else "no column", *map(percent, p[1:])] for p in curve]
    return Grid(["columns", "rows certain", "right, in sample", "right, held out"], rows)


def curve_picture(points: Sequence[CurvePoint], robust: int) -> list[Part]:
    """`robust` says how many of the columns, from the first, are the robust ones."""
    grid = curve_grid(points)
    numbered = Grid(["", *grid.headers], [[step, *row] for step, row in enumerate(grid.rows)])
    chart = LineChart(
        description="How often the columns are right, as each is added",
        x=Axis("columns used", "count"),
        y=Axis(ticks="percent"),
        lines=[
            Line("doubt", [(step, float(point.in_sample)) for step, point in enumerate(points)]),
            Line("main", [(step, float(point.held_out)) for step, point in enumerate(points)]),
        ],
        mark=Mark(robust, "robust columns end" if robust else "no column is robust"),
    )
    legend = Legend({"doubt": "right on the rows seen (in sample)", "main": "on rows not seen (held out)"})
    return [Group([Group([legend, chart]), HtmlTable(numbered, marked=range(1, robust + 1))], "beside")]
