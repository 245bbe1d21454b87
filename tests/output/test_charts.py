"""Line charts: round ticks, and everything where its values say."""

from xml.etree import ElementTree

import pytest

from rsql.output import html
from rsql.output.charts import axis_ticks
from rsql.output.visuals import Axis, Line, LineChart, Mark


def drawn(chart):
    fragment = html.fragment([chart])
    return ElementTree.fromstring(fragment[fragment.index("<svg") : fragment.index("</svg>") + len("</svg>")])


@pytest.mark.parametrize(
    ("axis", "values", "labels"),
    [
        (Axis(ticks="percent"), [0.44, 0.99], "40% 50% 60% 70% 80% 90% 100%"),
        (Axis(ticks="percent"), [0.995, 1], "99.5% 99.6% 99.7% 99.8% 99.9% 100.0%"),
        (Axis(ticks="percent"), [1, 1], "99.0% 99.2% 99.4% 99.6% 99.8% 100.0%"),
        (Axis(ticks="percent", span=(0, 1)), [0.5], "0% 20% 40% 60% 80% 100%"),
        (Axis(ticks="count"), [0, 3], "0 1 2 3"),
        (Axis(ticks="count"), [0], "0 1"),
        (Axis(), [-900, 2500], "-1,000 0 1,000 2,000 3,000"),
        (Axis(), [0.1, 0.3], "0.10 0.15 0.20 0.25 0.30"),
    ],
)
def test_ticks_are_round_and_span_the_values(axis, values, labels):
    (low, high), ticks = axis_ticks(axis, values)
    assert " ".join(tick.label for tick in ticks) == labels
    assert low - 1e-9 <= min(values) <= max(values) <= high + 1e-9


def test_lines_references_and_marks_share_the_scales():
    share = Axis("<b>", "percent", (0, 1))
    lines = [Line("main", [(0, 0), (0.2, 0.6), (1, 1)]), Line("doubt", [(0, 0), (1, 0.5)], dots=False)]
    chart = LineChart("gains", share, share, lines, Mark(0.2, "a & b"), "diagonal")
    svg = drawn(chart)
    first, middle, last = ((dot.get("cx"), dot.get("cy")) for dot in svg.iter("circle"))
    diagonal = svg.find("line[@class='rsql-reference']")
    assert [diagonal.get(name) for name in ("x1", "y1", "x2", "y2")] == [*first, *last]
    assert svg.find("g[@class='rsql-mark']/line").get("x1") == middle[0]
    assert {"a & b", "<b>"} <= {text.text for text in svg.iter("text")}
    level = drawn(chart._replace(reference=0.6)).find("line[@class='rsql-reference']")
    assert level.get("y1") == level.get("y2") == middle[1]
