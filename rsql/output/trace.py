"""Messages on standard error."""

import sys

from rsql.errors import without_passwords
from rsql.output.document import visible


def print_query(sql: str, seconds: float) -> None:
    lines = "\n".join(map(visible, sql.split("\n")))
    print(f"-- {seconds * 1000:,.1f} ms\n{lines};", file=sys.stderr)


def print_message(kind: str, message: str) -> None:
    print(f"rsql: {kind}: {visible(without_passwords(message))}", file=sys.stderr)
