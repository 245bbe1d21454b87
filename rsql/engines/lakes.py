"""Refuses Delta, Iceberg and Hudi tables. Their folders keep dead files, which only their logs tell from live ones."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from rsql.errors import InputError

# For each format, the files that mark a table's folder.
MARKERS = {
    "a Delta": "_delta_log/*",
    "an Iceberg": "metadata/[v0-9]*.metadata.json*",
    "a Hudi": ".hoodie/*",
}


def refusal(folder: str, format: str) -> InputError:
    return InputError(
        f"{folder} is {format} table, which rsql cannot read yet: its files include rows that were deleted "
        "or replaced; export its current rows to Parquet"
    )


def refuse_lakes(pattern: str, files: Iterable[str] = ()) -> None:
    """Refuses a local folder or glob that is, holds or lies in such a table. `files` are those that it gave.

    A file that is named on its own is the user's choice, as when a lake's own library lists the live ones.
    """
    if os.path.isfile(pattern):
        return
    matches = [pattern] if os.path.isdir(pattern) else glob.glob(pattern, recursive=True)
    inner = {path if os.path.isdir(path) else os.path.dirname(path) for path in (*matches, *files)}
    places = {Path(resolve(folder)) for folder in inner for resolve in (os.path.abspath, os.path.realpath)}
    for folder in sorted({above for place in places for above in (place, *place.parents)}):
        for format, marker in MARKERS.items():
            if glob.glob(marker.removesuffix("/*"), root_dir=folder):
                raise refusal(str(folder), format)


def refuse_lakes_under(pattern: str) -> None:
    """The same, for an engine that lists the files itself."""
    roots = [pattern] if os.path.isdir(pattern) else filter(os.path.isdir, glob.glob(pattern, recursive=True))
    refuse_lakes(pattern, (folder for root in roots for folder, _, _ in os.walk(root)))
