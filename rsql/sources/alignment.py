"""Matches the columns of several files by name, and adds those that lie in folder names such as year=2024."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rsql.sources.names import at_most_three, distinct_names


class Alignment(NamedTuple):
    names: list[str]  # the files' columns, in the order in which they first appear
    places: list[dict[str, int]]  # for each header, where it has each of its names
    keys: list[str]  # the columns that only folder names give
    renamed: list[str]  # notices of blank or repeated names
    notices: list[str]  # of columns that some files lack, and of keys that are ignored


def align(headers: Iterable[Sequence[str]], folder_keys: Iterable[Iterable[str]]) -> Alignment:
    distinct = [distinct_names(header) for header in headers]
    places = [{name: place for place, name in enumerate(names)} for names, _ in distinct]
    names = dict.fromkeys(name for own in places for name in own)
    keys = dict.fromkeys(key for own in folder_keys for key in own)
    partial = [
        f"column {name!r} is not in every file; it is missing in those without it"
        for name in names
        if any(name not in own for own in places)
    ]
    ignored = [
        f"the values in folder names like {key}=… are ignored: the files have that column"
        for key in keys
        if key in names
    ]
    return Alignment(
        list(names),
        places,
        keys=[key for key in keys if key not in names],
        renamed=list(dict.fromkeys(notice for _, notices in distinct for notice in notices)),
        notices=at_most_three(partial) + ignored,
    )
