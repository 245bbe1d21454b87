"""The options that every command shares, checked once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from rsql.errors import choose, require
from rsql.prepare.bins import MAX_BINS
from rsql.prepare.options import Preparation
from rsql.relations.measures import MEASURES
from rsql.sources.source import ReadOptions
from rsql.values import stored

MISSING = ("value", "any", "drop")
BINNINGS = ("auto", "width", "frequency", "kmeans", "mdl", "chimerge", "global")

Names = str | Iterable[str]


def names(given: Names | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


@dataclass(frozen=True)
class Options:
    read: ReadOptions = field(default_factory=ReadOptions)
    preparation: Preparation = field(default_factory=Preparation)
    measure: str = "dependency"
    seed: int = 0
    time_limit: float | None = None

    def for_reducts(self) -> "Options":
        """With no decision, reducts are keys: no column is set aside, and none is binned unless that is asked for."""
        how = self.preparation
        if how.decision:
            return self
        # --binning and --bins are about the columns in --bin, if it names any, and else about every continuous one.
        bin_continuous = (how.binning != "auto" or how.bins is not None) and not how.bin
        return replace(self, preparation=replace(how, as_is=how.as_is or not bin_continuous, set_aside=False))

    def updated(self, given: Mapping[str, Any]) -> "Options":
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(path := given.get("cuts"), str | os.PathLike):
            given["cuts"], labels = stored.cuts_and_labels(stored.load(path, "cuts"), os.fspath(path))
            given["labels"] = labels | dict(given.get("labels", {}))
        if "cuts" in given:
            given.setdefault("labels", {})
        for name in given.keys() & {"decision", "ignore", "category", "bin", "text_columns"}:
            given[name] = names(given[name])
        for name in given.keys() & {"cuts", "labels"}:
            shaped = isinstance(given[name], Mapping) and all(isinstance(v, Iterable) for v in given[name].values())
            require(shaped, f"{name} must map each column's name to a list")
            given[name] = {column: list(listed) for column, listed in given[name].items()}
        homes = {f.name: home for home in (self, self.read, self.preparation) for f in fields(home)}
        del homes["read"], homes["preparation"], homes["set_aside"]
        for name in given:
            choose("option", name, homes)

        def changes(home: object) -> dict[str, Any]:
            return {name: value for name, value in given.items() if homes[name] is home}

        read, preparation = (
            replace(self.read, **changes(self.read)),
            replace(self.preparation, **changes(self.preparation)),
        )
        options = replace(self, read=read, preparation=preparation, **changes(self))
        require(preparation.where is None or isinstance(preparation.where, str), "where must be SQL text")
        choose("measure", options.measure, MEASURES)
        choose("missing-value policy", preparation.missing, MISSING)
        choose("binning method", preparation.binning, BINNINGS)
        require(
            preparation.bins is None or 2 <= preparation.bins <= MAX_BINS,
            f"--bins must be from 2 to {MAX_BINS:,}",
        )
        require(
            options.time_limit is None
            or (isinstance(options.time_limit, int | float) and 0 < options.time_limit < 1e6),
            "--time-limit must be a positive number of seconds",
        )
        require(isinstance(options.seed, int) and options.seed >= 0, "--seed must be a whole number, 0 or more")
        return options
