"""Which columns are numbers, and whether their decimal mark is a point or a comma."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from rsql.engines.registry import DIALECTS
from rsql.errors import InputError
from rsql.sources.text.forms import GROUP_MARKS, CellForms
from rsql.sources.text.grid import PADDING
from rsql.values.kinds import Kind

_EITHER: dict[str, Kind] = {
    "integer": "integer",
    "16 digits": "integer",
    "1 234": "integer",
    "infinity": "float",
}
# Under each decimal mark, what each form is.
_KINDS: dict[str, dict[str, Kind]] = {
    ".": _EITHER | {"1.234": "float", "1.5": "float", "1,234.5": "float", "1,234": "integer", "1,234,567": "integer"},
    ",": _EITHER | {"1,234": "float", "1,5": "float", "1.234,5": "float", "1.234": "integer", "1.234.567": "integer"},
}
FORMS = frozenset(_KINDS["."] | _KINDS[","])
PLAIN = frozenset(("integer", "16 digits", "infinity", "1.234", "1.5"))


class Reading(NamedTuple):
    """How a column's cells become values."""

    kind: Kind
    sql: Callable[[str], str]  # from an expression for the trimmed cell, NULL if missing
    value: Callable[[str], Any] | None  # the same from a trimmed cell in Python, if that is possible


@cache
def marks_that_fit(forms: frozenset[str]) -> str:
    """The decimal marks under which all these forms are numbers, and none loses a digit."""
    fitting = ""
    for mark, kinds in _KINDS.items():
        if forms and forms <= kinds.keys():
            rounds = "16 digits" in forms and any(kinds[form] == "float" for form in forms)
            fitting += "" if rounds else mark
    return fitting


def choose_marks(
    columns: Mapping[int, frozenset[str]],
    names: list[str],
    profiles: list[CellForms],
    given: str | None,
    delimiter: str | None,
    notices: list[str],
) -> dict[int, str]:
    """The decimal mark of each column of numbers. A column that shows none follows the rest of the file."""
    fits = {place: fit for place, forms in columns.items() if (fit := marks_that_fit(forms))}
    if given:
        return {place: given for place, fit in fits.items() if given in fit}
    shown = {fit for fit in fits.values() if len(fit) == 1}
    marks = {}
    for place, fit in fits.items():
        marks[place] = fit[0]
        doubts = [form for form in ("1,234", "1.234") if form in columns[place]] if len(fit) == 2 else []
        if fit == "," == delimiter:
            notices.append(f"the commas in column {names[place]!r} are read as decimal marks")
        # A format without a delimiter has numbers of its own, and they are spelled with a point.
        if not doubts or (delimiter is None and "1.234" in doubts):
            continue
        example = profiles[place].spellings[doubts[0]][0].strip(PADDING)
        # Those who write decimal commas separate with semicolons, or sometimes with tabs.
        usual = delimiter in (",", None) or (delimiter != ";" and doubts == ["1.234"])
        if len(shown) == 1 and not (delimiter == "," and "," in shown):
            (marks[place],) = shown
        elif not usual or "," in shown:
            raise InputError(
                f"column {names[place]!r}: {example!r} could have a decimal mark or a thousands separator; "
                "add --decimal . or --decimal , to name the decimal mark"
            )
        elif "1,234" in doubts:
            notices.append(f"column {names[place]!r}: the comma in {example!r} is read as a thousands separator")
    return marks


@cache
def reading(forms: frozenset[str], mark: str) -> Reading:
    is_float = any(_KINDS[mark][form] == "float" for form in forms)
    # translate() drops the characters that have no partner.
    old, new = f"−{mark}{',' if mark == '.' else '.'}{GROUP_MARKS}", "-."
    table = str.maketrans(old[:2], new, old[2:])
    plain = mark == "." and forms <= PLAIN

    def sql(cell: str) -> str:
        text = cell if plain else f"translate({cell}, {DIALECTS['duckdb'].string(old)}, '{new}')"
        return f"CAST({text} AS {'DOUBLE' if is_float else 'BIGINT'})"

    convert = float if is_float else int
    return Reading("float" if is_float else "integer", sql, lambda cell: convert(cell.translate(table)))
