"""Runs one command: opens the table, calls its method, and delivers the result."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rsql
from rsql.cli.options import cuts_and_labels, is_cuts_file
from rsql.engines.base import Backend
from rsql.errors import InputError, require
from rsql.output import files, text
from rsql.output.document import visible
from rsql.output.result import Result, format_of
from rsql.output.trace import print_message

Action = Callable[..., Result]

PIPE_CLOSED = 141  # as if ended by SIGPIPE
_READING = ("sheet", "encoding", "delimiter", "decimal", "date_format", "decision", "id", "ignore", "weight")


def run(action: Action, source: str, given: dict[str, Any]) -> int:
    """Calls `action(table, **options)` with the options that are neither about the engine nor the output."""
    output, format = given.pop("output"), given.pop("format")
    into, replace, quiet = given.pop("into", None), given.pop("replace", False), given.pop("quiet")
    printing = {name: given.pop(name, None) for name in ("table", "dialect")}
    named = [
        source,
        *filter(is_cuts_file, given.get("cuts", ())),
        *(given.get(n) for n in ("model", "test", "connect")),
    ]
    # Plain cases fail before the work. The result knows everything that was read, and checks again.
    inputs = [name for name in named if name and os.path.isfile(name)]
    targets = [path for path in (output, given.get("save")) if path]
    for path in targets:
        files.require_writable(path, inputs)
    require(len(set(map(os.path.realpath, targets))) == len(targets), "-o and --save name the same file")
    require(bool(into) or not replace, "--replace needs --into")
    require(not (output and format and format_of(output) != format), f"--format {format} does not match {output}")
    format = format_of(output) if output else format or "table"
    if "cuts" in given:
        given |= cuts_and_labels(given["cuts"], given["labels"])
    engine = {name: given.pop(name) for name in ("memory_limit", "threads", "show_sql")}
    reading = {"header": not given.pop("no_header"), **{name: given.pop(name, None) for name in _READING}}
    with (
        rsql.connect(given.pop("connect"), **engine) as database,
        database.snapshot(),
        database.session.backend.interruptible(),
    ):
        with _progress(database.session.backend, quiet or engine["show_sql"]):
            table = database.table(source, **reading)
            result = action(table, **{name: value for name, value in given.items() if value is not None})
            if output:
                files.require_writable(output, result.context.files)  # before anything is stored
            if into:
                result.into(into, replace)
            if output:
                result.write(output, **printing)
        delivered = output or into or _print(result, format, printing)
        if not quiet:
            unsaid = result.context.choices() if format in ("csv", "parquet", "sql") else []
            for notice in (*result.notices, *unsaid):
                print_message("note", notice)
            for target in filter(None, [into, *targets]):
                print_message("wrote", target)
    if not delivered:
        return PIPE_CLOSED
    return 0 if getattr(result, "preserves", True) or format == "sql" else 1


def _print(result: Result, format: str, printing: dict[str, Any]) -> bool:
    """False if the reader, such as head, stopped reading."""
    try:
        if format == "table" and sys.stdout.isatty():
            text.print_terminal(result.document(), sys.stdout)
        else:
            result.dump(format, sys.stdout.buffer, **printing)
        sys.stdout.flush()
    except OSError as error:
        # Or Python would try the unwritten rest again on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return False
        raise InputError(f"cannot write the result: {error.strerror or error}") from error
    return True


@contextmanager
def _progress(backend: Backend, silent: bool) -> Iterator[None]:
    if silent or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("starting")
        backend.on_progress = lambda message: progress.update(task, description=visible(message))
        try:
            yield
        finally:
            backend.on_progress = None
