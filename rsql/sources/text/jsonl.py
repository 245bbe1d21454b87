"""JSON Lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from typing import Any

from rsql.errors import InputError, require
from rsql.sources.source import ReadOptions
from rsql.sources.text import streams
from rsql.sources.text.grid import Sheet


def read_jsonl(path: str, label: str, options: ReadOptions) -> Sheet:
    # The last line can bring a new key, so the file is read twice.
    names: dict[str, Any] = {}
    nested: set[str] = set()
    for record in _records(path, label, options, json.JSONDecoder()):
        names.update(record)
        nested.update(key for key, value in record.items() if isinstance(value, list | dict))
    require(bool(names), f"{label} has no rows")
    # Numbers stay as spelled, so that the typing rules see every digit.
    mark = options.decimal or "."
    exact = json.JSONDecoder(parse_int=str, parse_float=lambda n: n.replace(".", mark), parse_constant=str)
    rows = ([_spelled(record.get(name)) for name in names] for record in _records(path, label, options, exact))
    return Sheet(list(names), rows, nested=frozenset(nested))


def _records(path: str, label: str, options: ReadOptions, decoder: json.JSONDecoder) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(streams.lines(path, label, options.encoding), 1):
        if not line.strip():
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            found = "an array" if line.lstrip().startswith("[") else "not a whole JSON object"
            raise InputError(f"{label}, line {number}: {found}; JSON Lines has one object on each line")
        yield record


def _spelled(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
