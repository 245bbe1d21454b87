"""From what a user typed to the files that it means."""

import glob
import os
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import NamedTuple
from urllib.parse import unquote

from rsql.engines.duckdb.dialect import DuckDB
from rsql.engines.lakes import refuse_lakes
from rsql.errors import InputError
from rsql.sources.formats import BY_EXTENSION, CSV, FORMATS, PARQUET, FileFormat

STDIN = "-"
COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz")
# Writers keep markers, checksums and unfinished parts under names like _SUCCESS and .part.crc.
_HIDDEN_FILES = (".", "_", "~$")


class DataFile(NamedTuple):
    path: str  # absolute
    label: str  # for messages
    keys: dict[str, str]  # what folders named like year=2024 say of its rows; "" for missing


def compression(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    return suffix if suffix in COMPRESSIONS else ""


def extension(path: str) -> str:
    return os.path.splitext(path[: len(path) - len(compression(path))])[1].lower()


def format_of(path: str) -> FileFormat:
    """The format that a file's name says. If it says none, the one that its first bytes say, or CSV."""
    if extension(path) in BY_EXTENSION or not os.path.isfile(path):
        return BY_EXTENSION.get(extension(path), CSV)
    with open(path, "rb") as file:
        start = file.read(max(len(format.first_bytes or b"") for format in FORMATS))
    return next((format for format in FORMATS if format.first_bytes and start.startswith(format.first_bytes)), CSV)


def stem(text: str) -> str:
    """A title for a file, a folder or a glob."""
    if text == STDIN:
        return "stdin"
    name = os.path.basename(os.path.abspath(text if os.path.exists(text) else _fixed_part(text)))
    return name[: len(name) - len(compression(name)) - len(extension(name))]


def exists(text: str) -> bool:
    return text == STDIN or bool(_matches(text))


def looks_like_file(text: str) -> bool:
    return '"' not in text and ("/" in text or os.sep in text or extension(text) in BY_EXTENSION)


def find(text: str) -> list[DataFile]:
    if text == STDIN:
        return [DataFile(STDIN, "standard input", {})]
    matches = _matches(text)
    if not matches:
        raise _no_such_file(text)
    text = os.path.expanduser(text)
    root = text if matches == [text] else _fixed_part(text)
    files = [file for match in matches for file in (_in_folder(match) if os.path.isdir(match) else [match])]
    refuse_lakes(text, files)
    if not files:
        raise InputError(f"no Parquet, CSV or other data files in {text}")
    return [DataFile(os.path.abspath(file), file, _partition_keys(os.path.relpath(file, root))) for file in files]


def covers(pattern: str, path: str) -> bool:
    """Whether a file, folder or glob gives the file at `path`, or would once that is written."""
    matches = _matches(pattern)
    if os.path.exists(path) and any(os.path.exists(match) and os.path.samefile(match, path) for match in matches):
        return True
    # If it is a link, the file shows in two places.
    places = {os.path.split(os.path.realpath(path))}
    places.add((os.path.realpath(os.path.dirname(path)), os.path.basename(path)))
    if matches != [pattern] and glob.has_magic(pattern):
        folders, last = (pattern, "*") if pattern.endswith("**") else os.path.split(pattern)
        matched = {os.path.realpath(folder) for folder in glob.glob(folders + os.sep, recursive=True)}
        if any(folder in matched and fnmatch(name, last) for folder, name in places):
            return True
    return any(_would_list(match, *place) for match in filter(os.path.isdir, matches) for place in places)


def _would_list(root: str, folder: str, name: str) -> bool:
    """Whether a source folder would give a new file of this name in `folder`."""
    if name.startswith(_HIDDEN_FILES) or extension(name) not in BY_EXTENSION:
        return False
    if not any(os.path.realpath(parent) == folder for parent, _ in _walk(root)):
        return False
    return BY_EXTENSION[extension(name)] == PARQUET or all(format_of(file) != PARQUET for file in _in_folder(root))


def as_sql(files: list[str]) -> str:
    """An argument for DuckDB's readers, which would take a name like i[1].csv for a pattern."""
    names = [DuckDB().string(glob.escape(file)) for file in files]
    return names[0] if len(names) == 1 else f"[{', '.join(names)}]"


def _partition_keys(path: str) -> dict[str, str]:
    pairs = [folder.split("=", 1) for folder in path.split(os.sep)[:-1] if "=" in folder[1:]]
    nulls = ("__HIVE_DEFAULT_PARTITION__", "NULL")
    return {unquote(key): "" if value in nulls else unquote(value) for key, value in pairs}


def _matches(text: str) -> list[str]:
    text = os.path.expanduser(text)
    if os.path.exists(text):
        return [text]
    return sorted(glob.glob(text, recursive=True)) if glob.has_magic(text) else []


def _fixed_part(pattern: str) -> str:
    while glob.has_magic(pattern):
        pattern = os.path.dirname(pattern)
    return pattern or "."


def _walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = sorted(name for name in folders if "=" in name or not name.startswith((".", "_")))
        yield parent, [name for name in sorted(names) if not name.startswith(_HIDDEN_FILES)]


def _in_folder(folder: str) -> list[str]:
    """The data files in a folder; only its Parquet files if it has any."""
    files = [os.path.join(parent, name) for parent, names in _walk(folder) for name in names]
    parquet = [file for file in files if format_of(file) == PARQUET]
    return parquet or [file for file in files if extension(file) in BY_EXTENSION]


def _no_such_file(text: str) -> InputError:
    import difflib

    if glob.has_magic(text):
        return InputError(f"no such file: nothing matches {text!r}")
    folder, name = os.path.split(os.path.expanduser(text))
    nearest = difflib.get_close_matches(name, os.listdir(folder or ".") if os.path.isdir(folder or ".") else [])
    hint = f"; did you mean {os.path.join(folder, nearest[0])!r}?" if nearest else ""
    return InputError(f"no such file: {text!r}{hint}")
