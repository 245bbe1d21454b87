"""Line charts as inline SVG. Colours and fonts are left to the style sheet."""

import math
from xml.etree import ElementTree

import leather

from rsql.output.document import visible
from rsql.output.visuals import Curves

# About a phone's width, so that the text is never scaled down by much.
_WIDTH, _HEIGHT = 400, 300


def svg(curves: Curves) -> str:
    last = max(map(len, curves.lines.values())) - 1
    ticks = _percent_ticks(min(map(min, curves.lines.values())), max(map(max, curves.lines.values())))
    chart = leather.Chart()
    chart.add_x_scale(0, max(last, 1))
    chart.add_y_scale(ticks[0], ticks[-1])
    steps = list(range(0, last + 1, last // 11 + 1))
    chart.add_x_axis(steps, lambda step, *_: str(step), visible(curves.axis))
    chart.add_y_axis(ticks, lambda share, *_: f"{share}%")
    chart.add_line([(curves.mark, ticks[0]), (curves.mark, ticks[-1])], name=" ")
    for shares in curves.lines.values():
        points = [(step, 100 * share) for step, share in enumerate(shares)]
        chart.add_line(points, name=" ")
        chart.add_dots(points, name=" ")

    drawing = chart.to_svg_group(_WIDTH, _HEIGHT)
    # The page has its own background, and a legend that wraps.
    background, frame = drawing
    drawing.remove(background)
    frame.remove(frame[0])
    mark, *series = (g for g in drawing.iter("g") if g.get("class", "").startswith("series"))
    for at, tone in enumerate(curves.lines):
        for group in series[2 * at : 2 * at + 2]:
            group.set("class", f"series rsql-{tone}")
    mark.set("class", "rsql-mark")
    _, x, _ = mark[0].attrib["d"].split(maxsplit=2)
    anchor = ("start", "middle", "end")[min(3 * curves.mark // max(last, 1), 2)]
    label = ElementTree.SubElement(mark, "text", {"x": x, "y": "-10", "text-anchor": anchor})
    label.text = visible(curves.mark_label)

    described = {"role": "img", "aria-label": visible(curves.description)}
    root = ElementTree.Element("svg", described, viewBox=f"10 8 {_WIDTH - 10} {_HEIGHT - 8}")
    root.append(drawing)
    return ElementTree.tostring(root, encoding="unicode")


def _percent_ticks(low: float, high: float) -> list[int]:
    """Round percentages that span the two shares."""
    step = next(step for step in (1, 2, 5, 10, 20) if 100 * (high - low) <= 5 * step)
    bottom = min(math.floor(100 * low / step) * step, 100 - step)
    return list(range(bottom, max(math.ceil(100 * high / step) * step, bottom + step) + 1, step))
