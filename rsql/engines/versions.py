"""Refuses an engine that is older than rsql needs."""

import re

from rsql.errors import EngineError


def require_version(engine: str, found: str, oldest: str) -> None:
    if _numbers(found) < _numbers(oldest):
        raise EngineError(f"{engine} {found} is too old: rsql needs {oldest} or later")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
