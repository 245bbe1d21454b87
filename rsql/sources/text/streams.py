"""A file's lines, whatever its compression."""

import importlib
import sys
from collections.abc import Generator

from rsql.errors import InputError
from rsql.sources import paths

_LIBRARIES = {
    "": "io",
    ".gz": "gzip",
    ".bz2": "bz2",
    ".xz": "lzma",
    ".zst": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}


def lines(path: str, label: str, encoding: str | None) -> Generator[str, None, None]:
    """Each line with its ending. `label` names the file in messages."""
    library = importlib.import_module(_LIBRARIES[paths.compression(path)])
    try:
        with library.open(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            first = file.readline().removeprefix("\ufeff")
            if "\0" in first:
                raise UnicodeError
            yield first
            yield from file
    except UnicodeError as error:
        raise InputError(
            f"{label} is not {encoding or 'UTF-8'} text; name its encoding with --encoding, such as cp1252 or utf-16"
        ) from error
    except LookupError as error:
        raise InputError(f"unknown --encoding {encoding!r}; try one such as cp1252 or utf-16") from error
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"cannot read {label}: {getattr(error, 'strerror', None) or error}") from error
