"""Opens files of any format, and pipes."""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pkgutil import resolve_name

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.engines.duckdb.trials import every_value
from rsql.engines.reads import Reads
from rsql.errors import InputError, require
from rsql.sources import paths
from rsql.sources.source import ReadOptions, Source
from rsql.sources.versions import FileVersion


def open_files(backend: DuckDBBackend, given: list[str], options: ReadOptions) -> Source:
    require(bool(given), "the list of files is empty")
    require(options.decimal in (None, ".", ","), "--decimal must be . or ,")
    try:
        found = list({file.path: file for text in given for file in paths.find(text)}.values())
        pipes = {file.path for file in found if file.path == paths.STDIN or not os.path.isfile(file.path)}
        with ExitStack() as stack:
            readable = [_copied(file, stack) if file.path in pipes else file for file in found]
            source = _open(backend, readable, options, paths.stem(given[0]))
            if backend.guarding and not source.relation.isidentifier():
                # Damage deep in a file shows now, in a query that can be tried outside the transaction.
                backend.query(every_value(f"FROM {source.relation}"), "check that the files can be read to the end")
            if pipes:
                source = replace(source, standalone=None)
                if not source.relation.isidentifier():
                    source = replace(
                        source, relation=backend.materialize(f"FROM {source.relation}", "keep what was piped in")
                    )
    except OSError as error:
        raise InputError(f"cannot read {error.filename or given[0]}: {error.strerror or error}") from error
    files = tuple(file.path for file in found if file.path not in pipes)
    # Standard input may be a file, by way of the shell's <.
    named = ("/dev/stdin" if text == paths.STDIN else os.path.abspath(os.path.expanduser(text)) for text in given)
    backend.consulted.add(Reads(frozenset([*named, *files])))
    return replace(source, files=files, version=FileVersion.of(files), is_live=not source.relation.isidentifier())


def _open(backend: DuckDBBackend, found: list[paths.DataFile], options: ReadOptions, title: str) -> Source:
    formats = {paths.format_of(file.path): file.label for file in found}
    require(len(formats) == 1, f"cannot read files of different formats together: {', '.join(formats.values())}")
    [(format, label)] = formats.items()
    require(options.sheet is None or format.has_sheets, f"--sheet is for workbooks, and {label} is not one")
    source: Source = resolve_name(format.opener)(backend, found, options, title)
    return source


def _copied(pipe: paths.DataFile, stack: ExitStack) -> paths.DataFile:
    """A file with what a pipe holds, since readers go over their input more than once."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rsql-"))
    path = os.path.join(folder, "piped" + paths.extension(pipe.path) + paths.compression(pipe.path))
    with open(path, "wb") as copy:
        source = sys.stdin.buffer if pipe.path == paths.STDIN else stack.enter_context(open(pipe.path, "rb"))  # noqa: SIM115
        shutil.copyfileobj(source, copy)
    return pipe._replace(path=path)
