"""Findings as pictures, for the report and for notebooks. Each says what it leaves out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from rsql.output.document import Grid, Text, count, number, percent
from rsql.output.visuals import SERIES, Bar, Curves, Dot, Group, Legend, Part, Table
from rsql.results.measures import AttributeSignificance, Bin, DecisionClass, bin_grid
from rsql.results.reducts import CurvePoint, curve_grid
from rsql.values.names import Names
from rsql.values.spelling import show
from rsql.values.wording import plural

_CLASSES = 30
_COLUMNS = 60
_REDUCTS = 20
_BINNED = 50


def omitted(shown: int, total: int, noun: str) -> list[Part]:
    note = f"Showing {shown:,} of {plural(total, noun)}; --format json has them all."
    return [Text(note, "note")] if total > shown else []


def classes(found: Sequence[DecisionClass], total: int) -> list[Part]:
    rows = []
    for c in sorted(found, key=lambda c: -c.size)[:_CLASSES]:
        shares = [Fraction(size, total) for size in (c.lower, c.upper - c.lower, total - c.upper)]
        bar = Bar(dict(zip(("main", "doubt", "rest"), shares, strict=True)))
        rows.append([show(c.decision), count(c.size), bar, *map(percent, [*shares, c.accuracy])])
    headers = ["class", "rows", "share of all rows", "certain", "ambiguous", "excluded", "accuracy"]
    legend = {
        "main": "certainly this class (lower approximation)",
        "doubt": "ambiguous (boundary)",
        "rest": "excluded (negative region)",
    }
    return [Legend(legend), Table(Grid(headers, rows), "cards"), *omitted(len(rows), len(found), "class")]


def curve(points: Sequence[CurvePoint], robust: int) -> list[Part]:
    """`robust` says how many of the columns, from the first, are the robust ones."""
    grid = curve_grid(points)
    numbered = Grid(["", *grid.headers], [[step, *row] for step, row in enumerate(grid.rows)])
    lines = {
        "doubt": [float(point.in_sample) for point in points],
        "main": [float(point.held_out) for point in points],
    }
    chart = Curves(
        "How often the columns are right, as each is added",
        "columns used",
        lines,
        robust,
        "robust columns end" if robust else "no column is robust",
    )
    legend = Legend({"doubt": "right on the rows seen (in sample)", "main": "on rows not seen (held out)"})
    return [Group([Group([legend, chart]), Table(numbered, marked=range(1, robust + 1))], "beside")]


def significance(attributes: Sequence[AttributeSignificance]) -> list[Part]:
    parts: list[Part] = []
    for header, tone, amounts in (
        ("lost without it (inner)", "main", {a.name: a.inner for a in attributes if a.inner is not None}),
        ("gained with it (outer)", "doubt", {a.name: a.outer for a in attributes if a.outer is not None}),
    ):
        if ranked := sorted(amounts.items(), key=lambda item: -item[1])[:_COLUMNS]:
            largest = ranked[0][1] or 1
            rows = [[name, Bar({tone: amount / largest}), number(float(amount))] for name, amount in ranked]
            parts += [Table(Grid(["column", "", header], rows)), *omitted(len(rows), len(amounts), "column")]
    return parts


def matrix(reducts: Sequence[Names], core: Sequence[str]) -> list[Part]:
    """A reduct is a column of the matrix, so that long names need not be turned on their side."""
    shown = sorted(reducts, key=len)[:_REDUCTS]
    uses = Counter(name for reduct in shown for name in reduct)
    rows: list[list[object]] = [
        [name, *(Dot("minor" if core and name not in core else "main") if name in reduct else "" for reduct in shown)]
        for name, _ in uses.most_common(_COLUMNS)
    ]
    headers = ["reduct", *(str(at) for at in range(1, len(shown) + 1))]
    sizes = ["columns in all", *map(len, shown)]
    return [
        *([Legend({"main": "in every reduct (the core)", "minor": "replaceable"})] if core else []),
        Table(Grid(headers, [*rows, sizes]), "matrix", marked=[len(rows)]),
        *omitted(len(shown), len(reducts), "reduct"),
        *omitted(len(rows), len(uses), "column"),
    ]


def bins(columns: Mapping[str, Sequence[Bin]]) -> list[Part]:
    """A bar's length is the bin's rows, and its colours are their decisions."""
    shown = {name: [b for b in found if b.size or b.label] for name, found in list(columns.items())[:_BINNED]}
    sizes: Counter[str] = Counter()
    for found in next(iter(shown.values()), ()):
        sizes.update(found.decisions)
    tones = dict(zip(SERIES, (decision for decision, _ in sizes.most_common()), strict=False))

    def panel(name: str, found: Sequence[Bin]) -> Part:
        largest, grid = max(b.size for b in found) or 1, bin_grid(name, found[:_COLUMNS])
        rows = []
        for b, (label, size, mix) in zip(found, grid.rows, strict=False):
            split = {tone: b.decisions.get(decision, 0) for tone, decision in tones.items()}
            split["minor"] = b.size - sum(split.values())
            rows.append([label, size, Bar({tone: n / largest for tone, n in split.items()}), mix])
        headers = [*grid.headers[:2], "", *(grid.headers[2:] if tones else [])]
        table = Table(Grid(["bin", *headers[1:]], [row[: len(headers)] for row in rows]), "bins")
        return Group([Text(name, "heading"), table, *omitted(len(rows), len(found), "bin")])

    others = {"minor": "other decisions"} if len(sizes) > len(tones) else {}
    return [
        *([Legend(tones | others)] if tones else []),
        *(panel(name, found) for name, found in shown.items()),
        *omitted(len(shown), len(columns), "binned column"),
    ]
