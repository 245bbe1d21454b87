"""What a source or a query reads, so that no result is written over it."""

from collections.abc import Iterable
from typing import NamedTuple


class Reads(NamedTuple):
    paths: frozenset[str] = frozenset()  # files, folders and globs: absolute, or URLs
    tables: frozenset[str] = frozenset()  # tables and views, in a form that only their backend need understand
    unknown: str = ""  # why there may be more tables than these, if there may
    unknown_files: bool = False  # whether, for that reason, there may also be more files
    random: bool = False  # whether it draws a sample or random values


def combined(all_reads: Iterable[Reads]) -> Reads:
    parts = list(all_reads)
    return Reads(
        frozenset(path for part in parts for path in part.paths),
        frozenset(table for part in parts for table in part.tables),
        max((part.unknown for part in parts), default=""),
        any(part.unknown_files for part in parts),
        any(part.random for part in parts),
    )
