"""Sorts every cell of a grid into a form, such as integer or date, in one query."""

import re
from typing import NamedTuple

from rsql.engines.base import Backend
from rsql.queries.steps import steps
from rsql.sources.source import FEW_VALUES
from rsql.sources.text.grid import PADDING, CellTable, trimmed
from rsql.values.missing import ALWAYS_MISSING, MISSING_WORDS

_SIGN = "[-+−]?"
_WHOLE = r"(0|[1-9]\d{0,14})"  # a DOUBLE holds 15 digits exactly
_LEAD = rf"{_SIGN}[1-9]\d{{0,2}}"
_POWER = r"([eE][-+]?\d{1,3})?"
GROUP_MARKS = " '’\xa0\u202f"
_SPACE = f"[{GROUP_MARKS}]"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d",
    rf"\d\d?[- /]{_MONTH},?[- /](\d\d|\d{{4}})",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_TIME = r"(,? |T)\d\d?:\d\d(:\d\d(\.\d{1,6})?)?( ?[AaPp][Mm])?"

# The form of each cell that is missing in any column.
MISSING_FORMS = {spelling: spelling or "empty" for spelling in ALWAYS_MISSING}
# A cell has the first form that it matches; "word" if none does. The commonest come first, for speed.
_PATTERNS = {
    "integer": rf"[-+]?{_WHOLE}",
    "1.234": rf"{_LEAD}\.\d{{3}}",
    "1.5": rf"[-+]?({_WHOLE}(\.\d*)?|\.\d+){_POWER}",
    **{form: re.escape(spelling) for spelling, form in MISSING_FORMS.items()},
    "marker": f"(?i:{'|'.join(MISSING_WORDS)})",
    "infinity": "[-+]?(?i:inf|infinity)",
    "16 digits": r"[-+]?[1-9]\d{15,17}",
    "1,234": rf"{_LEAD},\d{{3}}",
    "1 234": rf"{_LEAD}({_SPACE}\d{{3}}){{1,4}}|−{_WHOLE}",
    "1,5": rf"{_SIGN}{_WHOLE},\d+{_POWER}",
    "1,234,567": rf"{_LEAD}((,\d{{3}}){{2,4}}|(,\d\d){{1,5}},\d{{3}})",
    "1.234.567": rf"{_LEAD}(\.\d{{3}}){{2,4}}",
    "1,234.5": rf"{_LEAD}(((,|{_SPACE})\d{{3}}){{1,4}}|(,\d\d){{1,5}},\d{{3}})\.\d+|−{_WHOLE}\.\d+{_POWER}",
    "1.234,5": rf"{_LEAD}((\.|{_SPACE})\d{{3}}){{1,4}},\d+",
    "iso date": _ISO_DAY,
    "iso timestamp": _ISO_DAY + _ISO_TIME,
    "iso instant": rf"{_ISO_DAY}{_ISO_TIME}(Z| UTC|[-+]\d\d(:?\d\d)?)",
    "date": f"({'|'.join(_DAYS)})({_TIME})?",
    "amount": r"-?[$€£¥₹] ?-?\d[\d.,]*|-?\d[\d.,]*[ \xa0]?[$€£¥₹%]",
}
_PAD = r"[\s\xa0]"
# A plus sign, an exponent with no sign, a point with no digit after it, or more digits than a double keeps.
_ODD_NUMBER = (
    "starts_with(ltrim(v), '+') OR "
    r"CASE WHEN form = '1.5' THEN regexp_matches(v, '\d[eE]\d|\.\s*$|[1-9][\d.]{18}') END"
)
# Room for a few values and their several spellings.
_KEPT = 2 * FEW_VALUES
# Up to this many rows, planning a branch for each column takes longer than it saves.
_FEW_ROWS = 12_000
# Beyond this many, a hash table of cells that all differ is large enough to be worth a query to avoid.
_MANY_ROWS = 1_000_000
# A column's cells are taken to be nearly all different if three in four of its first ones are.
_HEAD_ROWS, _MOSTLY_DISTINCT = 20_000, 15_000


class CellForms(NamedTuple):
    """What one column holds."""

    rows: dict[str, int]  # how many cells have each form; "null" is the form of NULL
    spellings: dict[str, list[str]]  # some cells of each form, as stored
    padded: bool
    complete: bool  # whether `spellings` has every distinct cell
    oddly_spelled: bool = False  # some number is written as no program would print it: +49, 12E3, 5.
    decimals: frozenset[int] = frozenset()  # the fewest and the most digits after a point
    trailing_zero: bool = False  # as in 3.10

    @property
    def numbers_respelled(self) -> bool:
        """Whether printing the cells as numbers would lose something. Zeros that fill a fixed width are no loss."""
        return self.oddly_spelled or (self.trailing_zero and len(self.decimals) > 1)

    def marks(self, is_text: bool) -> tuple[str, ...]:
        """The cells, other than NULL, that `cleaned` makes missing."""
        forms = [*MISSING_FORMS.values(), *([] if is_text else ["marker"])]
        return tuple(sorted({cell.strip(PADDING) for form in forms for cell in self.spellings.get(form, ())}))

    def cleaned(self, cell: str, is_text: bool) -> str:
        """An expression for a cell without its padding, and NULL if it is missing."""
        # TRY_CAST would be shorter, but DuckDB pushes it into read_csv, where it fails like CAST.
        cell = trimmed(cell) if self.padded else cell
        missing = [spelling for spelling, form in MISSING_FORMS.items() if form in self.rows]
        if "marker" in self.rows and not is_text:
            return f"CASE WHEN lower({cell}) NOT IN {(*missing, *MISSING_WORDS)} THEN {cell} END"
        for spelling in missing:
            cell = f"NULLIF({cell}, '{spelling}')"
        return cell


def profile(backend: Backend, grid: CellTable) -> list[CellForms]:
    """A profile of each column, from all rows. There are none if there are no rows."""
    string = backend.dialect.string
    cases = " ".join(
        f"WHEN regexp_full_match(v, {string(f'{_PAD}*({pattern}){_PAD}*')}) THEN {string(form)}"
        for form, pattern in _PATTERNS.items()
    )
    [(count,)] = backend.query(f"SELECT count(*) FROM {grid.table}", "count the rows")
    kept = "list(v)" if count <= _KEPT else f"min(v, {_KEPT})"
    formed = (
        f"SELECT *, CASE WHEN v IS NULL THEN 'null' {cases} ELSE 'word' END AS form, "
        "CASE WHEN form IN ('1.5', '1.234') THEN length(rtrim(v)) - instr(v, '.') END AS decimals "
        f"FROM ({_cells(backend, grid, count)}) AS cells(place, v, n)"
    )
    summary = (
        f"SELECT place, form, sum(n)::BIGINT, {kept}, count(*) <= {_KEPT}, "
        f"bool_or(regexp_matches(v, '^{_PAD}|{_PAD}$')), bool_or({_ODD_NUMBER}), min(decimals), max(decimals), "
        f"bool_or(decimals > 1 AND ends_with(rtrim(v), '0') AND NOT contains(lower(v), 'e')) "
        "FROM formed GROUP BY ALL"
    )
    found = backend.query(
        steps(formed=formed, result=summary), "sort each column's cells into numbers, dates and words"
    )
    profiles = [CellForms({}, {}, False, True) for _ in range(grid.width if count else 0)]
    for place, form, rows, spellings, complete, padded, odd, fewest, most, trailing_zero in found:
        column = profiles[place]
        column.rows[form] = rows
        column.spellings[form] = [] if form == "null" else sorted(spellings)
        if padded or odd or most is not None or not complete:
            profiles[place] = column._replace(
                padded=column.padded or bool(padded),
                complete=column.complete and complete,
                oddly_spelled=column.oddly_spelled or bool(odd),
                decimals=column.decimals | ({fewest, most} - {None}),
                trailing_zero=column.trailing_zero or bool(trailing_zero),
            )
    return profiles


def _cells(backend: Backend, grid: CellTable, count: int) -> str:
    """Each column's distinct cells with their counts, so that a spelling is matched once."""
    if grid.wide or count <= _FEW_ROWS:
        # Slower for each cell than a branch for each column, but far quicker to plan.
        cells = "cells" if grid.wide else "list_value(*COLUMNS(*))"
        long = f"SELECT unnest(range({grid.width})) AS place, unnest({cells}) AS v FROM {grid.table}"
        return f"SELECT place, v, count(*) FROM ({long}) GROUP BY ALL"
    # Where nearly every cell is new, grouping saves nothing and fills memory.
    distinct = [0] * grid.width
    if count > _MANY_ROWS:
        sample = f"(FROM {grid.table} LIMIT {_HEAD_ROWS})"
        estimates = f"SELECT approx_count_distinct(COLUMNS(*)) FROM {sample}"
        distinct = list(backend.query(estimates, "find the columns whose cells seldom repeat")[0])
    return " UNION ALL ".join(
        f"SELECT {place}, c{place}, 1 FROM {grid.table}"
        if seen > _MOSTLY_DISTINCT
        else f"SELECT {place}, c{place}, count(*) FROM {grid.table} GROUP BY 2"
        for place, seen in enumerate(distinct)
    )
