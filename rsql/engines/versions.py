"""The oldest engines that rsql works on."""

import re

from rsql.errors import EngineError

OLDEST_POSTGRES = "14"  # the first with bit_count
OLDEST_SPARK = "4.2"  # the first whose to_arrow_schema takes a time zone; pyproject.toml says the same


def require_version(engine: str, found: str, oldest: str) -> None:
    if _numbers(found) < _numbers(oldest):
        raise EngineError(f"{engine} {found} is too old: rsql needs {oldest} or later")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
