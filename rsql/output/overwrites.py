"""The one check that a result is never written over, or into, anything that it was computed from."""

import os
from collections.abc import Iterable

from rsql.engines.reads import Reads
from rsql.errors import InputError, require
from rsql.sources import paths

# Among a result's input paths, this starts the reason why there may be others. No path has a NUL.
_UNKNOWN = "\0"


def input_paths(reads: Reads) -> tuple[str, ...]:
    """The files, folders and globs for `require_not_input`."""
    return (*sorted(reads.paths), *([_UNKNOWN + reads.unknown] if reads.unknown_files else []))


def require_not_input(path: str, inputs: Iterable[str]) -> None:
    exists = os.path.exists(path)
    for source in sorted(inputs, reverse=True):  # a certain reason before an unknown one
        if source.startswith(_UNKNOWN):
            require(not exists, _cannot_tell(path, source.removeprefix(_UNKNOWN)))
        elif paths.covers(source, path):
            require(not exists, f"will not write over {path}: it is an input")
            folder = source.partition("/**/[!")[0]
            raise InputError(f"will not write {path}: the next run would read it as part of the source {folder}")


def require_not_source(table: str, replace: bool, occupied: Reads, reads: Reads) -> None:
    """`occupied` is what the table takes up, and `reads` is what its new rows come from."""
    overlaps = any(_inside(a, b) or _inside(b, a) for a in occupied.paths for b in reads.paths)
    if replace:
        shared = overlaps or occupied.tables & reads.tables
        require(not shared, f"will not replace {table}: it is the source, or shares its data with the source")
        require(not (reads.unknown and occupied.tables), _cannot_tell(table, reads.unknown))
    elif not occupied.tables:
        require(not overlaps, f"will not write {table}: its folder overlaps the source")


def _cannot_tell(target: str, reason: str) -> str:
    return f"will not replace {target}: it may be an input, since {reason}; remove it first, or choose a new name"


def _inside(path: str, folder: str) -> bool:
    path, folder = (os.path.realpath(each) if os.path.isabs(each) else each for each in (path, folder))
    return path == folder or path.startswith((folder + "/", folder + os.sep))
