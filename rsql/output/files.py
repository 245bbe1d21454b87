"""Writes a file whole or not at all, and never over the source."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from rsql.errors import InputError, require
from rsql.output.overwrites import require_not_input

Path = str | os.PathLike[str]


def require_writable(path: Path, sources: Iterable[str]) -> None:
    name = os.fspath(path)
    require(os.path.isfile(name) or not os.path.exists(name), f"cannot write {name}: it is not a regular file")
    require(os.path.isdir(os.path.dirname(name) or "."), f"cannot write {name}: no such folder")
    require_not_input(name, sources)


@contextmanager
def replacing(path: Path, sources: Iterable[str]) -> Iterator[IO[bytes]]:
    require_writable(path, sources)
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".rsql-{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, os.stat(target).st_mode)
            yield file
        os.replace(partial, target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
