"""The command line."""

import gc
import io
import re
import signal
import sys
from typing import NoReturn

import click

from rsql.cli.commands import cli
from rsql.errors import RsqlError
from rsql.output.trace import print_message

INTERRUPTED = 130


def run(arguments: list[str] | None = None) -> int:
    """The exit status. Every expected failure is one line on standard error."""
    try:
        return int(cli.main(arguments, "rsql", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        print_message("error", _without_passwords(" ".join(error.format_message().split())))
        return 2
    except RsqlError as error:
        print_message("error", _without_passwords(str(error)))
        return error.exit_status
    except (click.Abort, KeyboardInterrupt):
        print_message("stopped", "interrupted")
        return INTERRUPTED


def _without_passwords(message: str) -> str:
    """A URL given in the wrong place gets quoted back."""
    return re.sub(r"(?i)(://[^\s:/]*:)\S*(?=@)|((?:password|token)=)[^\s&;'\"]*", r"\1\2***", message)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # results are many small objects with no cycles; collecting them is wasted time
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run())
