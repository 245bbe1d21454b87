"""What a query reads on Spark, from the text of its plans, and the lakes among its paths."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from pyspark.errors import PySparkException

from rsql.engines import lakes
from rsql.engines.reads import Reads

_RANDOM = re.compile(r"^[ :+-]*Sample |\b(rand|randn|random|uuid|shuffle|uniform|randstr)\(", re.MULTILINE)


def plain_roots(plans: str) -> list[str]:
    """The files and folders that are read as they lie, with no table format's log to say which files count."""
    listed = re.findall(r"(?:InMemory|Catalog)FileIndex\(\d+ paths\)\[(.*?)\](?:, [A-Z]|$)", plans, re.MULTILINE)
    return [place(root) for roots in listed for root in re.split(r", (?=\w+:/)", roots) if root]


def named_paths(select: str) -> list[str]:
    """The paths in names such as parquet.`sales/*`. A plan shows only what such a glob matches today."""
    return [place(path) for path in re.findall(r"(?i)\b(?:parquet|csv|json|orc|text)`?\s*\.\s*`([^`]+)`", select)]


def tables(plans: str) -> set[str]:
    """The qualified names of the tables and views in a plan."""
    return {name.lower() for name in re.findall(r"SubqueryAlias ((?:`[^`]+`|\w+)(?:\.(?:`[^`]+`|\w+))+)", plans)}


def is_random(plans: str) -> bool:
    return bool(_RANDOM.search(plans))


def place(path: str) -> str:
    """A URL as it is, and a local path as an absolute one."""
    local = re.sub(r"^file:/+", "/", path)
    return local.rstrip("/") if re.match(r"\w+:/", local) else os.path.abspath(local)


def under(roots: Iterable[str]) -> Reads:
    """Spark reads every file in a folder, whatever its extension, unless its name starts with _ or a dot."""
    paths = set()
    for root in roots:
        paths |= {root, f"{glob.escape(root) if os.path.exists(root) else root}/**/[!_.]*"}
    return Reads(frozenset(paths))


def refuse_lakes(session: Any, path: str) -> None:
    """Looks for a table format's files in, above and just below a path, wherever it is that Spark reads."""
    if os.path.isabs(place(path)):
        lakes.refuse_lakes_under(place(path))
    start, rest = re.findall(r"^(\w+://[^/]*/|\w+:/|/|)(.*?)/*$", path)[0]
    parts = rest.split("/")
    # A bucket can be a table's folder.
    folders = [start + "/".join(parts[:depth]) for depth in range(0 if "//" in start else 1, len(parts) + 1)]
    markers = "{" + ",".join(lakes.MARKERS.values()) + "}"
    for folder in (*folders, f"{folders[-1]}/*"):
        try:
            found = session.read.format("binaryFile").load(f"{folder.rstrip('/')}/{markers}").inputFiles()
        except Exception as error:
            if isinstance(error, PySparkException) or type(error).__module__.startswith("py4j"):
                continue  # no such files, or a folder above that the user may not list
            raise
        for file in map(unquote, found):
            for format, marker in lakes.MARKERS.items():
                if fnmatchcase(file, f"*/{marker}"):
                    raise lakes.refusal(file.rsplit("/", 2)[0], format)
