"""Which state of the data a source shows, so that a later change is noticed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Version:
    """Of data that cannot change while the source is open: a copy, or a table in the engine's snapshot."""

    def has_changed(self) -> bool:
        return False


@dataclass(frozen=True)
class FileVersion(Version):
    """Of local files, by their time stamps and sizes."""

    stamps: tuple[tuple[str, tuple[int, int] | None], ...]

    @classmethod
    def of(cls, paths: Iterable[str]) -> "FileVersion":
        return cls(tuple((path, _stamp(path)) for path in paths))

    def has_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self.stamps)


def _stamp(path: str) -> tuple[int, int] | None:
    if not os.path.isfile(path):
        return None
    stat = os.stat(path)
    return stat.st_mtime_ns, stat.st_size
