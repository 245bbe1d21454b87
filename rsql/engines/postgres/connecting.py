"""Opens a PostgreSQL connection from a URL, and keeps its password out of every error."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from rsql.engines.base import first_line
from rsql.errors import EngineError, InputError


def open_connection(url: str) -> psycopg.Connection[Any]:
    given = _parse(url)
    if given is None:
        raise InputError(
            "malformed URL: use postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "and percent-encode any @, /, ?, & or % inside a part"
        )
    defaults: dict[str, Any] = {"fallback_application_name": "rsql"}
    if "connect_timeout" not in given and "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = 10
    try:
        return psycopg.connect(url, autocommit=True, **defaults)
    except psycopg.Error as error:
        reason = " ".join(first_line(error).removeprefix("connection failed: ").split())
    # Raised out here, so that the driver's error, which holds the password, is not chained to it.
    raise EngineError(f"cannot connect to PostgreSQL: {reason}")


def _parse(url: str) -> dict[str, Any] | None:
    """The URL's parts; None if a piece of a password may be taken for a part that errors quote."""
    try:
        parts: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        return None
    after_user = re.sub(r"^[^@/]*@", "", url.partition("://")[2])
    strayed = (
        "@" in after_user.partition("?")[0]
        or "?" in parts.get("user", "")
        or not re.fullmatch(r"[\d,]*", parts.get("port", ""))
    )
    return None if strayed else parts
