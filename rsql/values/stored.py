"""Reads the JSON files that rsql saves: cuts and models."""

import json
import os
from typing import Any

from rsql.errors import InputError, require

CUTS_VERSION = 1
MODEL_FORMAT, MODEL_VERSION = "rsql-model", 2


def load(path: str | os.PathLike[str], what: str) -> dict[str, Any]:
    name = os.fspath(path)
    try:
        with open(name, encoding="utf-8-sig") as file:
            document = json.load(file)
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell half a character, which SQL cannot
    except OSError as error:
        raise InputError(f"cannot read the {what} file {name}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the {what} file {name} is damaged: {error}") from error
    require(isinstance(document, dict), f"{name} is not a {what} file")
    version = document.get("version", 1)
    require(type(version) is int and version >= 1, f"the {what} file {name} is damaged: bad version")
    newest = MODEL_VERSION if document.get("format") == MODEL_FORMAT else CUTS_VERSION
    require(version <= newest, f"{name} has format version {version}, newer than this rsql reads; upgrade rsql")
    return dict(document)


def load_cuts(path: str | os.PathLike[str]) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
    """The cuts and the labels of each column, from a file that discretize saved or from a model."""
    return cuts_and_labels(load(path, "cuts"), os.fspath(path))


def cuts_and_labels(document: dict[str, Any], name: str) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
    cuts, labels = document.get("cuts"), document.get("labels", {})
    for part in (cuts, labels):
        shaped = isinstance(part, dict) and all(isinstance(listed, list) for listed in part.values())
        require(shaped, f"{name} holds no cuts: save some with discretize --save")
    return dict(cuts or {}), dict(labels)
