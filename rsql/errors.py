"""The errors that rsql raises. Each message is one line that a user can act on."""

from collections.abc import Iterable


class RsqlError(Exception):
    """The root of every rsql error. `sql` is the statement that failed, if one did."""

    exit_status = 2

    def __init__(self, message: str, sql: str | None = None) -> None:
        super().__init__(message)
        self.sql = sql


class InputError(RsqlError):
    """The request or the data cannot be used as given."""


class EngineError(RsqlError):
    """The engine failed, refused or could not be reached."""

    exit_status = 3


class TimeLimitError(EngineError):
    """The time limit ran out before there was an answer."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    import difflib

    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"unknown {what} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    options = list(by_folded.values())
    listed = ", ".join(options[:12]) + (", …" if len(options) > 12 else "")
    return InputError(f"unknown {what} {name!r}; choose from {listed}")


def choose(what: str, name: str, known: Iterable[str]) -> str:
    """`name`, if it is one of `known`."""
    options = list(known)
    if name not in options:
        raise unknown(what, name, options)
    return name


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)
