"""Turns a grid of text into typed columns. The rules are the same for every text format."""

from collections.abc import Mapping
from typing import Any

from rsql.engines.base import Backend
from rsql.errors import require
from rsql.sources.cells import Cells
from rsql.sources.column import Column
from rsql.sources.names import at_most_three, distinct_names, fit_for_sql
from rsql.sources.source import FEW_VALUES, ReadOptions, Source
from rsql.sources.text import dates, numbers
from rsql.sources.text.forms import MISSING_FORMS, CellForms, profile
from rsql.sources.text.grid import PADDING, CellTable, Sheet, trimmed
from rsql.sources.text.numbers import Reading
from rsql.values.kinds import NUMBERS, Kind

_EMPTY = frozenset(("null", "empty"))
_MISSING = _EMPTY | set(MISSING_FORMS.values())
_GAPS = _MISSING | {"marker"}  # missing among numbers and dates
# With a larger share of other cells, a column is plainly text, and no notice need say why.
_STRAY_SHARE = 0.2


def typed_source(
    backend: Backend, grid: CellTable, sheet: Sheet, options: ReadOptions, title: str, scan: str | None = None
) -> Source:
    """`scan` gives the grid's rows straight from the files, if any SQL does."""
    notices = list(sheet.notices)
    profiles = profile(backend, grid)
    if sheet.has_spacers and profiles and not any(_EMPTY.isdisjoint(column.rows) for column in profiles):
        [(removed,)] = backend.query(f"DELETE FROM {grid.table} WHERE NOT {grid.has_content()}", "skip the empty rows")
        if removed:
            notices.append(f"skipped {removed:,} empty row{'s' * (removed > 1)}")
            profiles = profile(backend, grid)
            scan = scan and f"{scan} WHERE {grid.has_content()}"
    require(bool(profiles), f"{title} has no rows")

    # A column with neither a name nor a value is a margin, or the effect of a delimiter that ends each line.
    places = [place for place, name in enumerate(sheet.names) if name or not profiles[place].rows.keys() <= _EMPTY]
    names = [""] * grid.width
    kept_names, renamed = distinct_names([sheet.names[place] for place in places])
    for place, name in zip(places, kept_names, strict=True):
        names[place] = name
    as_text = sheet.text | sheet.nested
    if options.text_columns:
        untyped = Source(grid.table, tuple(Column(name, "", "text") for name in kept_names), title)
        as_text |= {untyped.column(name).name for name in options.text_columns}

    remarks: list[str] = []
    forms = {p: frozenset(profiles[p].rows) - _GAPS for p in places if names[p] not in as_text}
    readings = _readings(backend, grid, forms, names, profiles, options, sheet.delimiter, remarks)
    columns, spellings, outputs = [], [], []
    for place in places:
        column, is_text, name = profiles[place], place not in readings, backend.dialect.identifier(names[place])
        reading = readings.get(place) or Reading("nested" if names[place] in sheet.nested else "text", str, str)
        values, by_spelling = _values(backend, column, reading)
        respelled = not is_text and _is_respelled(column, reading.kind)
        value = reading.sql(column.cleaned(grid.cell(place), is_text))
        columns.append(
            Column(
                names[place],
                value,
                reading.kind,
                values,
                marks=column.marks(is_text),
                padded=column.padded,
                respelled=respelled,
                stored=f"NULLIF({grid.cell(place)}, '')" if grid.wide else grid.cell(place),
                standalone=reading.sql(column.cleaned(name, is_text)) if respelled else None,
            )
        )
        spellings.append(by_spelling)
        outputs.append(f"{grid.cell(place) if respelled else value} AS {name}")

    standalone = None
    if scan and not grid.wide and fit_for_sql(kept_names):
        standalone = f"(SELECT {', '.join(outputs)} FROM {scan})"
    texts = "cells" if len(places) == grid.width else f"list_select(cells, {[place + 1 for place in places]})"
    cells = Cells("row_id", texts, spellings) if grid.wide else None
    return Source(
        grid.table,
        tuple(columns),
        title,
        standalone,
        (),
        (*notices, *renamed, *at_most_three(remarks)),
        cells,
    )


def _is_respelled(column: CellForms, kind: Kind) -> bool:
    forms = column.rows.keys() - _GAPS
    if kind in NUMBERS:
        return column.numbers_respelled or not forms <= numbers.PLAIN
    return not forms <= dates.FORMS - {"date"}  # which leaves those of ISO 8601


def _readings(
    backend: Backend,
    grid: CellTable,
    forms: Mapping[int, frozenset[str]],
    names: list[str],
    profiles: list[CellForms],
    options: ReadOptions,
    delimiter: str | None,
    notices: list[str],
) -> dict[int, Reading]:
    """The reading of each column that is not text."""
    readings = dates.read_dates(backend, grid, forms, names, profiles, options.date_format, notices)
    rest = {place: found for place, found in forms.items() if place not in readings}
    marks = numbers.choose_marks(rest, names, profiles, options.decimal, delimiter, notices)
    for place, found in rest.items():
        if place in marks:
            readings[place] = numbers.reading(found, marks[place])
        elif reason := _why_text(profiles[place], found):
            notices.append(f"column {names[place]!r} is read as text: {reason}")
    return readings


def _why_text(column: CellForms, forms: frozenset[str]) -> str | None:
    """What keeps a column that is mostly numbers or dates from being read so."""

    def example(form: str) -> str:
        return repr(column.spellings[form][0].strip(PADDING)[:40])

    if "amount" in forms and forms - {"amount"} <= numbers.FORMS:
        return f"{example('amount')} has a currency or percent sign"
    total = sum(column.rows[form] for form in forms)
    for family, noun in ((numbers.FORMS, "a plain number"), (dates.FORMS, "a date")):
        strays = sum(column.rows[form] for form in forms - family)
        if 0 < strays <= max(_STRAY_SHARE * total, total > 2):
            others = f" ({strays:,} of {total:,} values are not)" if strays > 1 else ""
            return f"{example(min(forms - family))} is not {noun}{others}"
    if not forms or not forms <= numbers.FORMS:
        return None
    if "16 digits" in forms:
        return f"{example('16 digits')} would lose digits in a column with fractions"
    marked = sorted(form for form in forms if len(numbers.marks_that_fit(frozenset([form]))) == 1)
    return f"the decimal mark does not fit {' and '.join(map(example, marked))}"


def _values(
    backend: Backend, column: CellForms, reading: Reading
) -> tuple[frozenset[Any] | None, dict[str, Any] | None]:
    """A column's distinct values and the value of each spelling, if they are few."""
    # The text of an instant depends on the connection's time zone.
    if not column.complete or reading.kind == "instant":
        return None, None
    missing = _MISSING if reading.kind in ("text", "nested") else _GAPS
    by_spelling: dict[str, Any] = {}
    for form, cells in column.spellings.items():
        if form in missing:
            by_spelling.update(dict.fromkeys(cells))
        elif reading.value:
            for cell in cells:
                by_spelling[cell] = reading.value(cell.strip(PADDING))
        else:
            listed = ", ".join(map(backend.dialect.string, cells))
            dialect, kind = backend.dialect, reading.kind
            value = dialect.exported(reading.sql(trimmed("v")), kind)
            found = backend.query(
                f"SELECT v, {value} FROM unnest([{listed}]) AS spellings(v)", "find the value of each spelling"
            )
            by_spelling.update((cell, dialect.imported(fetched, kind)) for cell, fetched in found)
    values = frozenset(by_spelling.values())
    if "null" in column.rows:
        values |= {None}
    return (values, by_spelling) if len(values) <= FEW_VALUES else (None, None)
