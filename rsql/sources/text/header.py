"""Finds the header among the first rows of a delimited file or a worksheet."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rsql.errors import require
from rsql.sources.text.grid import PADDING

HEAD_ROWS = 50  # room for any titles, the header, and enough rows to compare it with
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,/:-]*")


class Header(NamedTuple):
    names: list[str]
    skip: int  # how many rows come before the data
    notices: list[str]


def find_header(head: Sequence[Sequence[str]], label: str, has_header: bool) -> Header:
    filled = [sum(map(bool, map(str.strip, row))) for row in head]
    used = [at for at, count in enumerate(filled) if count]
    require(bool(used), f"{label} has no rows")
    if not has_header:
        return Header([f"column{place + 1}" for place in range(len(head[used[0]]))], 0, [])
    at = _below_titles(head, filled, used)
    names = [name.strip(PADDING) for name in head[at]]
    body = [head[row] for row in used if row > at]
    # A delimiter at the end of the header alone.
    while body and not names[-1] and len(names) > max(map(len, body)):
        names.pop()
    notices = []
    if at != used[0]:
        title = next(cell.strip() for cell in head[used[0]] if cell.strip())
        notices.append(f"the header of {label} is row {at + 1}; what is above it is skipped: {title[:40]!r}")
    elif _looks_like_data(names[:HEAD_ROWS], body):
        notices.append(f"the first row of {label} looks like data; if it is not a header, add --no-header")
    return Header(names, at + 1, notices)


def _below_titles(head: Sequence[Sequence[str]], filled: list[int], used: list[int]) -> int:
    """The first row that is not a title. A title has one cell, or is in a narrow block above an empty row."""
    widest = max(filled)
    at = next(at for at in used if filled[at] > max(1, widest / 2) or widest == 1)
    # A header may leave most columns unnamed, and then starts a block that runs on into the data.
    gap = max((row for row in range(at) if not filled[row]), default=-1)
    at = next((row for row in range(gap + 1, at) if filled[row] > 1), at)
    if at == used[0]:
        # A title that holds the delimiter: "Sales, by region".
        gap = next((row for row in range(at, min(at + 5, used[-1])) if not filled[row]), at)
        below = next(row for row in used if row >= gap)
        is_narrow = all(filled[row] < filled[below] and len(head[row]) < len(head[below]) for row in range(at, gap))
        at = below if is_narrow else at
    cells = [cell.strip() for cell in head[at] if cell.strip()]
    is_index = len(head[used[0]]) == 2 and not head[used[0]][0].strip() and at == used[0] + 1
    apart = at > 0 and not filled[at - 1]
    plausible = not _NUMBER.fullmatch(cells[0]) and (apart or not _looks_like_data(cells, head[at + 1 :]))
    return at if plausible and at < used[-1] and not is_index else used[0]


def _looks_like_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether most cells are numbers, or come again further down their column."""
    like = sum(
        bool(_NUMBER.fullmatch(cell)) or any(cell == other[place].strip() for other in below if place < len(other))
        for place, cell in enumerate(row)
        if cell
    )
    return like > len(row) / 2
