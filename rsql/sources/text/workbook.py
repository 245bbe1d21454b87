"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from datetime import date, time

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rsql.engines.base import first_line
from rsql.errors import InputError, choose
from rsql.sources.source import ReadOptions
from rsql.sources.text.grid import Sheet
from rsql.sources.text.header import HEAD_ROWS, find_header


def read_workbook(path: str, label: str, options: ReadOptions) -> Sheet:
    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name, notices = _choose_sheet(book, label, options.sheet)
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
    except CalamineError as error:
        raise InputError(f"cannot read {label} as a workbook: {first_line(error)}") from error

    def rows(start: int, stop: int | None = None) -> Iterator[list[str]]:
        return ([_spelled(cell, options.decimal or ".") for cell in row] for row in cells[start:stop])

    header = find_header(list(rows(0, HEAD_ROWS)), label, options.header)
    return Sheet(header.names, rows(header.skip), notices + header.notices, has_spacers=True)


def _choose_sheet(book: CalamineWorkbook, label: str, wanted: str | None) -> tuple[str, list[str]]:
    if wanted is not None:
        alike = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
        return choose("sheet", alike[0] if alike else wanted, book.sheet_names), []
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) > 1:
        # A sheet of notes often comes first: prefer one that could be a table.
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        extent = {sheet.name: min(sheet.height, sheet.width, 2) for sheet in sheets}
        shown = sorted((name for name in shown if extent[name]), key=lambda name: -extent[name])
    if not shown:
        raise InputError(f"{label} has no rows")
    others = ", ".join(map(repr, shown[1:]))
    return shown[0], [f"read sheet {shown[0]!r} of {label}; --sheet chooses another: {others}"] if others else []


def _spelled(cell: object, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # A workbook stores every number as a float.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else _float(cell).replace(".", decimal)
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else str(cell)


def _float(number: float) -> str:
    """A spelling that can only be read as this float."""
    return f"{number:.16e}" if abs(number) >= 1e15 else repr(number)
