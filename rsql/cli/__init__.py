"""The command line."""

import gc
import io
import sys
from contextlib import suppress
from typing import NoReturn

import click

from rsql.cli.commands import cli
from rsql.engines.duckdb.interrupts import stop_like_ctrl_c
from rsql.errors import RsqlError
from rsql.output.trace import print_message

INTERRUPTED = 130


def run(arguments: list[str] | None = None) -> int:
    """The exit status. Every expected failure is one line on standard error."""
    try:
        # A glob is one source, which rsql expands itself. On Windows click would make it many arguments.
        return int(cli.main(arguments, "rsql", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        print_message("error", " ".join(error.format_message().split()))
        return 2
    except RsqlError as error:
        print_message("error", str(error))
        return error.exit_status
    except (click.Abort, KeyboardInterrupt):
        with suppress(OSError):  # after a hangup there is no terminal
            print_message("stopped", "interrupted")
        return INTERRUPTED


def main() -> NoReturn:
    gc.set_threshold(100_000)  # results are many small objects with no cycles; collecting them is wasted time
    stop_like_ctrl_c()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run())
