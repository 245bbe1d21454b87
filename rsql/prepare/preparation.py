"""Prepares a source as the options ask, choosing roles where they are silent. Binning then finds any bins not given."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from rsql.engines.base import Backend
from rsql.errors import InputError, require
from rsql.prepare import roles as defaults
from rsql.prepare.bins import Bins, in_units
from rsql.prepare.counting import check_weight, complete_rows
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.options import Preparation
from rsql.prepare.roles import IGNORED, Role
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.sources.column import Column
from rsql.sources.source import Source
from rsql.values.kinds import NUMBERS, ORDERED

MAX_COLUMNS = 20_000  # statements grow with the columns, so a wider table is refused before any is built


def stated_roles(source: Source, options: Preparation) -> dict[str, Role]:
    """The roles that the user gave. Raises for a name that the source lacks."""
    require(len(source.columns) <= MAX_COLUMNS, f"{source.name} has more than {MAX_COLUMNS:,} columns, the limit")
    stated: dict[str, Role] = {}
    for role, listed, reason in (
        ("decision", source.named(options.decision), "the outcome"),
        ("id", [source.column(options.id)] if options.id else [], "names the rows"),
        ("weight", [source.column(options.weight)] if options.weight else [], "counts the rows"),
        ("ignored", source.named(options.ignore), IGNORED),
    ):
        for column in listed:
            earlier = stated.setdefault(column.name, Role(column.name, role, reason)).role
            harmless = earlier == role or (role == "ignored" and earlier != "decision")
            require(harmless, f"column {column.name!r} cannot be both {earlier} and {role}")
    return stated


def filtered(backend: Backend, source: Source, options: Preparation) -> Rows:
    rows = Rows(backend, source, weight=source.column(options.weight) if options.weight else None)
    if options.where:
        rows.check_predicate(options.where)
    rows = replace(rows, where=options.where)
    check_weight(rows)
    return rows


def prepare(backend: Backend, source: Source, options: Preparation, bin_all: bool = False) -> Prepared:
    """`bin_all` bins small integer codes too, and everything ordered under --as-is."""
    roles = stated_roles(source, options)
    decisions = source.named(options.decision)
    rows, left_out = complete_rows(filtered(backend, source, options), decisions)
    _require_rows(rows, left_out, "a decision")
    facts, notices = ColumnFacts(rows), list(source.notices)
    given = _given_bins(source, options)
    categories = {column.name for column in source.named(options.category)}
    binned = {*given, *_asked_to_bin(source, options, categories)}
    unsettled = [column for column in decisions if not options.as_is and column.name not in categories]
    may_be_number = len(decisions) == 1 and decisions[0].kind in NUMBERS and decisions[0].name not in binned
    is_numeric = options.takes_number and may_be_number and any(defaults.is_continuous(facts, c) for c in unsettled)
    for column in () if is_numeric else unsettled:
        _require_classes(facts, column, column.name in binned, may_be_number)

    others = [column for column in source.columns if column.name not in roles]
    roles |= _condition_roles(facts, others, options, categories, binned)
    for column in others if bin_all else ():
        if roles[column.name].role == "condition" and column.kind in ORDERED and column.name not in categories:
            roles[column.name] = Role(column.name, "binned", "ordered")
    conditions = [column for column in others if roles[column.name].role != "ignored"]
    if not options.as_is:
        notices += defaults.spelling_notices(facts, [*conditions, *decisions])
    if options.missing == "drop":
        rows, incomplete = complete_rows(rows, conditions)
        _require_rows(rows, incomplete, "every condition")
        facts, left_out = ColumnFacts(rows) if incomplete else facts, left_out + incomplete

    return Prepared(
        rows,
        facts,
        conditions=tuple(map(Attribute, conditions)),
        decisions=tuple(map(Attribute, decisions)),
        id=source.column(options.id) if options.id else None,
        missing=options.missing,
        roles=tuple(roles[column.name] for column in source.columns),
        left_out=left_out,
        notices=tuple(notices),
        is_numeric=is_numeric,
    ).with_bins(given)


def _asked_to_bin(source: Source, options: Preparation, categories: Collection[str]) -> list[str]:
    columns = source.named(options.bin)
    for column in columns:
        require(column.name not in categories, f"column {column.name!r} cannot be both a category and binned")
        require(column.kind in ORDERED, f"cannot bin {column.name!r}: it holds {column.kind} values")
    return [column.name for column in columns]


def _require_classes(facts: ColumnFacts, decision: Column, is_binned: bool, may_be_number: bool) -> None:
    """Refuses a decision whose values are too many to be classes."""
    name = decision.name
    if not is_binned and defaults.is_continuous(facts, decision):
        raise InputError(
            f"the decision {name!r} is continuous: cut it into classes with --cuts {name}=A,B "
            f"or --bin {name}, or take each value as a class with --category {name}"
            + "; rules --method scorecard predicts it as a number"
            * may_be_number
        )
    if defaults.is_scattered(facts, decision):
        raise InputError(
            f"the decision {name!r} is text that differs in most rows; "
            f"to take each value as a class all the same, add --category {name}"
        )


def _condition_roles(
    facts: ColumnFacts,
    columns: Sequence[Column],
    options: Preparation,
    categories: Collection[str],
    binned: Collection[str],
) -> dict[str, Role]:
    """Whether each column is binned, taken as it is, or set aside: as the options ask, and else by its values."""
    roles = {}
    for column in columns:
        if column.name in binned:
            roles[column.name] = Role(column.name, "binned", "asked for")
        elif options.as_is or column.name in categories:
            roles[column.name] = Role(column.name, "condition", "as is")
    facts.rows.backend.progress("looking at the columns")
    for role in defaults.default_roles(facts, [column for column in columns if column.name not in roles]):
        stands = role.role != "ignored" or options.set_aside
        roles[role.name] = role if stands else Role(role.name, "condition", "as is")
    return roles


def _require_rows(rows: Rows, left_out: int, lacking: str) -> None:
    cause = f"none has {lacking}" if left_out else "none meets --where" if rows.where else "it is empty"
    require(rows.total > 0, f"{rows.source.name} has no rows to analyze: {cause}")


def _given_bins(source: Source, options: Preparation) -> dict[str, Bins]:
    labels = {source.column(name).name: listed for name, listed in options.labels.items()}
    given = {}
    for name, cuts in options.cuts.items():
        column = source.column(name)
        given[column.name] = Bins.given(
            column.name, column.kind, in_units(cuts, column.unit), labels.pop(column.name, None)
        )
    require(not labels, f"labels for {next(iter(labels), '')!r} need cuts for it too")
    return given
