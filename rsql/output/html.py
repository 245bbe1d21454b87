"""Documents as HTML: a page that needs no other file, or a fragment for a notebook."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from rsql.output import charts
from rsql.output.document import Grid, cell, is_figure, visible
from rsql.output.visuals import Bar, Dot, HtmlTable, Part

_FOLDER = Path(__file__).parent / "templates"


def page(title: str, parts: Sequence[Part]) -> str:
    digest = base64.b64encode(hashlib.sha256(_asset("report.js").encode()).digest()).decode()
    return _environment().get_template("page.html").render(title=title, parts=parts, script_digest=digest)


def fragment(parts: Sequence[Part]) -> str:
    return _environment().get_template("fragment.html").render(parts=parts)


@cache
def _asset(name: str) -> Markup:
    return Markup((_FOLDER / name).read_text(encoding="utf-8"))


def _column_kinds(grid: Grid) -> list[str]:
    def kind(values: list[Any]) -> str:
        if any(isinstance(value, Bar) for value in values):
            return "bar"
        if values and all(map(is_figure, values)):
            return "figure"
        return "long" if any(not isinstance(v, Dot) and len(cell(v)) > 24 for v in values) else "short"

    return [kind([row[at] for row in grid.rows if row[at] != ""]) for at in range(len(grid.headers))]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Every value passes through here, so no template can forget about control characters.
        finalize=lambda value: value if isinstance(value, Markup) else cell(value),
    )
    environment.globals.update(asset=_asset, HtmlTable=HtmlTable)
    environment.filters.update(
        kind=lambda part: type(part).__name__,
        column_kinds=_column_kinds,
        drawing=charts.drawing,
        lines=lambda text: Markup("\n").join(map(visible, text.split("\n"))),
        # Spelling out a control character changes SQL, which must be copied exactly.
        is_altered=lambda text: any(visible(line) != line for line in text.split("\n")),
    )
    return environment
