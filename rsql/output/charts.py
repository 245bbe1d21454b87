"""Where each part of a line chart goes. templates/chart.svg draws it, and the style sheet colours it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rsql.output.visuals import Axis, Line, LineChart, Point

# About the width of a phone's page, so that the text is never scaled down by much.
_WIDTH, _HEIGHT = 360, 280
_CHARACTER, _TEXT_LINE = 8, 20  # generous for a digit, and for a line, of the style sheet's 13 px text
_GAP = 8  # between a tick's label and the plot
_MOST_STEPS = 6  # between an axis's ticks; more labels would crowd
_MOST_COUNTS = 11  # the same for counts, whose labels are short, and best all shown


class Tick(NamedTuple):
    at: float
    label: str


class Scale(NamedTuple):
    """From values to pixels."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


class Drawing(NamedTuple):
    """A chart in pixels, from the top left."""

    width: int
    height: int
    x: Scale
    y: Scale
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[Line]
    reference: tuple[Point, Point] | None
    mark_anchor: str  # the end of its label that is at the mark, so that the label stays inside


def drawing(chart: LineChart) -> Drawing:
    points = [point for line in chart.lines for point in line.points]
    marked = [chart.mark.x] if chart.mark else []
    level = [chart.reference] if isinstance(chart.reference, int | float) else []
    x_span, x_ticks = axis_ticks(chart.x, [*(x for x, _ in points), *marked])
    y_span, y_ticks = axis_ticks(chart.y, [*(y for _, y in points), *level])
    left = _widest(y_ticks) + _GAP + (_TEXT_LINE if chart.y.title else 0)
    top = _TEXT_LINE + _GAP if chart.mark else _TEXT_LINE / 2
    x = Scale(*x_span, left, _WIDTH - _widest(x_ticks) / 2 - _GAP / 2)
    y = Scale(*y_span, _HEIGHT - _TEXT_LINE * (2 if chart.x.title else 1) - _GAP, top)
    labels_that_fit = (x.end - x.start) // (_widest(x_ticks) + _GAP) + 1
    third = int(3 * (marked[0] - x.low) / (x.high - x.low)) if marked else 0
    return Drawing(
        width=_WIDTH,
        height=_HEIGHT,
        x=x,
        y=y,
        x_ticks=[Tick(x(at), label) for at, label in x_ticks[:: math.ceil(len(x_ticks) / labels_that_fit)]],
        y_ticks=[Tick(y(at), label) for at, label in y_ticks],
        lines=[line._replace(points=[(x(across), y(up)) for across, up in line.points]) for line in chart.lines],
        reference=_reference(chart, x, y),
        mark_anchor=("start", "middle", "end")[min(third, 2)],
    )


def axis_ticks(axis: Axis, values: Sequence[float]) -> tuple[tuple[float, float], list[Tick]]:
    """An axis's ends, and its ticks: round numbers, 1, 2 or 5 times a power of ten apart."""
    low, high = axis.span or (min(values, default=0), max(values, default=1))
    if low == high and axis.ticks == "percent":
        low, high = max(low - 0.01, 0), min(high + 0.01, 1)
    elif low == high:
        high += 1
    least = max((high - low) / _MOST_COUNTS, 1) if axis.ticks == "count" else (high - low) / _MOST_STEPS
    power = math.floor(math.log10(least))
    step = next(multiple * 10.0**power for multiple in (1, 2, 5, 10) if multiple * 10.0**power >= least)
    first, last = round(low / step, 9), round(high / step, 9)  # or 0.3 / 0.1 would fall short of 3
    if axis.span or axis.ticks == "count":
        numbers = range(math.ceil(first), math.floor(last) + 1)
    else:
        numbers = range(math.floor(first), math.ceil(last) + 1)
        low, high = numbers[0] * step, numbers[-1] * step
    is_percent = axis.ticks == "percent"
    places = max(-math.floor(round(math.log10(step), 9)) - (2 if is_percent else 0), 0)
    spelling = f",.{places}{'%' if is_percent else 'f'}"
    return (low, high), [Tick(number * step, format(number * step, spelling)) for number in numbers]


def _widest(ticks: Sequence[Tick]) -> int:
    return _CHARACTER * max(len(tick.label) + tick.label.count("%") for tick in ticks)  # a % is about two digits wide


def _reference(chart: LineChart, x: Scale, y: Scale) -> tuple[Point, Point] | None:
    if chart.reference is None:
        return None
    if chart.reference != "diagonal":
        return (x.start, y(chart.reference)), (x.end, y(chart.reference))
    low, high = max(x.low, y.low), min(x.high, y.high)
    return ((x(low), y(low)), (x(high), y(high))) if low < high else None
