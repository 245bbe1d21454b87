"""Prepares a source as the options ask, choosing roles where they are silent. Binning then finds any bins not given."""

from dataclasses import replace

from rsql.engines.base import Backend
from rsql.errors import InputError, require
from rsql.prepare import roles as defaults
from rsql.prepare.bins import Bins, in_units
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.options import Preparation
from rsql.prepare.roles import IGNORED, Role
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.sources.source import Source
from rsql.values.kinds import ORDERED

MAX_COLUMNS = 20_000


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
    rows.check_weight()
    return rows


def prepare(backend: Backend, source: Source, options: Preparation, bin_all: bool = False) -> Prepared:
    """`bin_all` bins small integer codes too, and everything ordered under --as-is."""
    roles = stated_roles(source, options)
    decisions = source.named(options.decision)
    rows, left_out = filtered(backend, source, options).requiring(decisions)
    _require_rows(rows, left_out, "a decision")
    facts, notices = ColumnFacts(rows), list(source.notices)
    given = _given_bins(source, options)
    categories, to_bin = ({c.name for c in source.named(listed)} for listed in (options.category, options.bin))
    for column in source.named(options.bin):
        require(column.name not in categories, f"column {column.name!r} cannot be both a category and binned")
        require(column.kind in ORDERED, f"cannot bin {column.name!r}: it holds {column.kind} values")
    for column in decisions:
        if not (options.as_is or column.name in {*given, *to_bin, *categories}) and defaults.is_continuous(
            facts, column
        ):
            raise InputError(
                f"the decision {column.name!r} is continuous: cut it into classes with --cuts {column.name}=A,B "
                f"or --bin {column.name}, or take each value as a class with --category {column.name}"
            )
        if not (options.as_is or column.name in categories) and defaults.is_scattered(facts, column):
            raise InputError(
                f"the decision {column.name!r} is text that differs in most rows; "
                f"to take each value as a class all the same, add --category {column.name}"
            )

    open_columns = [column for column in source.columns if column.name not in roles]
    for column in open_columns:
        if column.name in given or column.name in to_bin:
            roles[column.name] = Role(column.name, "binned", "asked for")
        elif options.as_is or column.name in categories:
            roles[column.name] = Role(column.name, "condition", "as is")
    backend.progress("looking at the columns")
    roles |= {r.name: r for r in defaults.default_roles(facts, [c for c in open_columns if c.name not in roles])}
    if not options.set_aside:
        roles |= {c.name: Role(c.name, "condition", "as is") for c in open_columns if roles[c.name].role == "ignored"}
    for column in open_columns if bin_all else ():
        if roles[column.name].role == "condition" and column.kind in ORDERED and column.name not in categories:
            roles[column.name] = Role(column.name, "binned", "ordered")
    conditions = [column for column in open_columns if roles[column.name].role != "ignored"]
    if not options.as_is:
        notices += defaults.spelling_notices(facts, [*conditions, *decisions])
    if options.missing == "drop":
        rows, incomplete = rows.requiring(conditions)
        _require_rows(rows, incomplete, "every condition")
        facts, left_out = ColumnFacts(rows) if incomplete else facts, left_out + incomplete

    return Prepared(
        rows,
        facts,
        tuple(map(Attribute, conditions)),
        tuple(map(Attribute, decisions)),
        source.column(options.id) if options.id else None,
        options.missing,
        tuple(roles[column.name] for column in source.columns),
        left_out,
        tuple(notices),
    ).with_bins(given)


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
