"""The options that every command shares, checked once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, TypedDict

from rsql.errors import InputError, choose, require
from rsql.prepare.bins import MAX_BINS
from rsql.prepare.options import Preparation
from rsql.relations.measures import MEASURES
from rsql.sources.source import ReadOptions
from rsql.values import stored

MISSING = ("value", "any", "drop")
BINNINGS = ("auto", "width", "frequency", "kmeans", "mdl", "chimerge", "global")

Columns = str | Iterable[str]
Number = float | Fraction | str


class TableOptions(TypedDict, total=False):
    """What `rsql.table` takes beside the decision. None leaves an option as it was."""

    id: str | None
    ignore: Columns | None
    weight: str | None
    where: str | None
    measure: str | None
    missing: str | None
    as_is: bool | None
    category: Columns | None
    bin: Columns | None
    binning: str | None
    bins: int | None
    cuts: Mapping[str, Iterable[Any]] | str | os.PathLike[str] | None
    labels: Mapping[str, Iterable[Any]] | None
    seed: int | None
    time_limit: float | None
    header: bool | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    date_format: str | None
    text_columns: Columns | None


class CallOptions(TableOptions, total=False):
    """What every method of a table takes, for that call alone."""

    decision: Columns | None


def names(given: Columns | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def exact(value: Number, option: str) -> Fraction:
    """The number as it was typed: 0.7 is 7/10, not the double nearest to it."""
    try:
        return Fraction(str(value)).limit_denominator(10**12)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{option} must be a number, not {value!r}") from None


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
        bin_continuous = not how.bins_by_default and not how.bin
        return replace(self, preparation=replace(how, as_is=how.as_is or not bin_continuous, set_aside=False))

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """`given` has keys of `CallOptions`."""
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(path := given.get("cuts"), str | os.PathLike):
            given["cuts"], labels = stored.load_cuts(path)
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
