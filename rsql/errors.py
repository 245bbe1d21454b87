"""The errors that rsql raises. Each message is one line that a user can act on."""

import re
import sys
from collections.abc import Iterable

_MOST_LISTED = 12  # a message is one line
# In each, the group is the text before the secret.
_SECRETS = (
    r"""(:/+[^\s:/'"]*:)(?:\S*|(?!\d+\b)[^\n@'"]*)(?=@)""",  # scheme://user:secret@host; a path has one slash
    r"""([\w.%-]:)(?![/:])[^\s'"]+(?=@[\w\[/%])""",  # user:secret@host
    r"""((?<!/)(?:(?:password|passwd|pwd)\s*=\s*|(?:token|secret)=))"""
    r"""(?:\\'.*?\\'|''[^']+''|'(?:\\.|[^'\n])*'|"[^"\n]*"|[^\s&;]*[^\s&;'"),])""",
)


def without_passwords(text: str) -> str:
    """`text` with *** for the password or token of any URL or connection string in it."""
    if "@" not in text and "=" not in text:
        return text
    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text, flags=re.IGNORECASE)
    return text


def _mask_chain(error: BaseException | None) -> None:
    """A traceback also prints the errors that led to ours, and those quote what they were given."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if without_passwords(str(error)) != str(error):
            error.args = tuple(without_passwords(part) if isinstance(part, str) else part for part in error.args)
            for name in (*vars(error), "filename", "filename2"):
                if isinstance(value := getattr(error, name, None), str):
                    setattr(error, name, without_passwords(value))
        error = error.__cause__ or error.__context__


class RsqlError(Exception):
    """The root of every rsql error. `sql` is the statement that failed, if one did."""

    exit_status = 2

    def __init__(self, message: str, sql: str | None = None) -> None:
        super().__init__(without_passwords(message))
        self.sql = sql and without_passwords(sql)
        _mask_chain(sys.exception())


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
    listed = ", ".join(options[:_MOST_LISTED]) + (", …" if len(options) > _MOST_LISTED else "")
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
