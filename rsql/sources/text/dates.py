"""Which columns are dates, and whether the day or the month comes first."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from rsql.engines.base import Backend
from rsql.engines.duckdb.dialect import DuckDB
from rsql.errors import InputError
from rsql.queries.steps import steps
from rsql.sources.text.forms import CellForms
from rsql.sources.text.grid import PADDING, CellTable
from rsql.sources.text.numbers import Reading
from rsql.values.kinds import Kind

FORMS = frozenset(("iso date", "iso timestamp", "iso instant", "date"))
_string = DuckDB().string


class _Candidates(NamedTuple):
    readings: dict[bool, Reading]  # those that fit every cell, by whether the day comes first
    example: str | None  # a cell that they read differently; or, if none fits, one that is no date


def read_dates(
    backend: Backend,
    grid: CellTable,
    columns: Mapping[int, frozenset[str]],
    names: list[str],
    profiles: list[CellForms],
    given: str | None,
    notices: list[str],
) -> dict[int, Reading]:
    """The reading of each column of dates. One that shows no order follows the rest of the file."""
    found: dict[int, _Candidates] = {}
    for place, forms in columns.items():
        if not forms or not (given or forms <= FORMS):
            continue
        cell = profiles[place].cleaned(grid.cell(place), is_text=False)
        cells = f"(SELECT DISTINCT {cell} AS v FROM {grid.table} WHERE v IS NOT NULL)"
        if given and _parses(profiles[place].spellings[min(forms)][0].strip(PADDING), given):
            found[place] = _check(backend, cells, dict.fromkeys((True, False), _by_formats([given])))
        elif "iso instant" in forms and len(forms) > 1:
            if forms <= FORMS:
                notices.append(f"column {names[place]!r} is read as text: only some times have a time zone")
        elif forms <= FORMS:
            found[place] = _check(backend, cells, _guesses(backend, cells, forms))
    shown = {order for readings, _ in found.values() if len(readings) == 1 for order in readings}
    if given and "%d" in given and "%m" in given and not given.startswith("%Y"):
        shown = {given.index("%d") < given.index("%m")}
    elif given and not found:
        notices.append(f"no column has dates like {given!r}")
    chosen = {}
    for place, (readings, example) in found.items():
        if not readings:
            notices.append(f"column {names[place]!r} is not read as dates, because of {example!r}")
        elif len(readings) == 1 or example is None:
            chosen[place] = next(iter(readings.values()))
        elif len(shown) == 1:
            chosen[place] = readings[next(iter(shown))]
        else:
            day, month = (_format_of(example, order) for order in (True, False))
            raise InputError(
                f"column {names[place]!r}: {example!r} could be day first or month first; "
                f"add --date-format '{day}' or --date-format '{month}'"
            )
    return chosen


def _parses(cell: str, pattern: str) -> bool:
    try:
        datetime.strptime(cell, pattern)
    except (ValueError, re.error):
        return False
    return True


def _guesses(backend: Backend, cells: str, forms: frozenset[str]) -> dict[bool, Reading]:
    if "date" not in forms:
        kind: Kind = "instant" if "iso instant" in forms else "timestamp" if "iso timestamp" in forms else "date"
        sql_type = "TIMESTAMPTZ" if kind == "instant" else kind.upper()
        return dict.fromkeys((True, False), Reading(kind, lambda cell: f"TRY_CAST({cell} AS {sql_type})", None))
    shape = "regexp_replace(translate(v, '123456789', '000000000'), '[A-Za-z]', 'a', 'g')"
    examples = [
        cell for (cell,) in backend.query(f"SELECT min(v) FROM {cells} GROUP BY {shape}", "find a date of each shape")
    ]
    return {order: _by_formats(sorted({_format_of(e, order) for e in examples})) for order in (True, False)}


def _format_of(cell: str, day_first: bool) -> str:
    """The strptime format of a cell that has a date's form."""
    parts = re.split(r"(\d+|[A-Za-z]{2,})", cell)
    first, second, third, *clock = parts[1::2]
    year = "%Y" if len(third) == 4 else "%y"
    if first.isalpha():
        codes = ["%b" if len(first) == 3 else "%B", "%d", year]
    elif second.isalpha():
        codes = ["%d", "%b" if len(second) == 3 else "%B", year]
    elif len(first) == 4:
        codes = ["%Y", "%m", "%d"]
    else:
        # No country writes month.day.year.
        codes = ["%d", "%m", year] if day_first or parts[2] == "." else ["%m", "%d", year]
    twelve_hours = cell[-2:].upper() in ("AM", "PM")
    codes += ["%I" if twelve_hours else "%H", "%M", "%S", "%f"][: len(clock) - twelve_hours]
    codes += ["%p"] * twelve_hours
    parts[1 : 2 * len(codes) : 2] = codes
    return "".join(parts)


def _by_formats(formats: list[str]) -> Reading:
    # A two-digit year is tried first, because %Y would take 26 for the year 26.
    listed = ", ".join(map(_string, sorted(formats, key=lambda pattern: "%y" not in pattern)))
    codes = set(re.findall("%-?(.)", "".join(formats)))
    kind: Kind = "instant" if codes & set("zZ") else "timestamp" if codes & set("HIMScX") else "date"
    cast = "::DATE" if kind == "date" else ""
    return Reading(kind, lambda cell: f"try_strptime({cell}, [{listed}]){cast}", None)


def _check(backend: Backend, cells: str, readings: dict[bool, Reading]) -> _Candidates:
    day, month = readings[True].sql("v"), readings[False].sql("v")
    [(not_day, not_month, neither, differs)] = backend.query(
        steps(
            parsed=f"SELECT v, {day} AS d, {month} AS m FROM {cells}",
            result="SELECT min(v) FILTER (d IS NULL), min(v) FILTER (m IS NULL), "
            "min(v) FILTER (coalesce(d, m) IS NULL), min(v) FILTER (d <> m) FROM parsed",
        ),
        "try the dates with the day first, and with the month first",
    )
    fitting = {order: readings[order] for order, bad in ((True, not_day), (False, not_month)) if bad is None}
    return _Candidates(fitting, differs if fitting else neither or not_day)
