"""measure, partition, approximate and significance."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any

from rsql.backends.base import Row
from rsql.coded import scores
from rsql.coded.encoding import Encoding
from rsql.coded.layout import members, set_of
from rsql.coded.tolerance import Tolerance
from rsql.commands import standalone
from rsql.commands.classes import MAX_CLASSES, find_class, has_decision
from rsql.commands.job import Job
from rsql.errors import require
from rsql.output.data import Names
from rsql.prepare import values
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.text import aliased, equal, numbered
from rsql.reducts.search import Search
from rsql.results.measures import (
    Approximation,
    AttributeSignificance,
    DecisionClass,
    Measures,
    Partition,
    PartitionBlock,
    Significance,
)
from rsql.sources.source import Column
from rsql.values.kinds import Kind

MAX_IDS = 1_000_000


def _require_beta(beta: Fraction) -> None:
    require(Fraction(1, 2) < beta <= 1, "--beta must be above 0.5 and at most 1")


def figures(encoding: Encoding, beta: Fraction = Fraction(1)) -> dict[str, Any]:
    """The fields of `Measures` for all the encoded conditions."""
    prepared, total = encoding.prepared, encoding.rows.total
    decided = bool(prepared.decisions)
    if decided:
        encoding.require_classes(MAX_CLASSES, "the limit is")
    table = encoding.table
    tolerance = Tolerance(table, not decided) if prepared.tolerant else None
    counts = tolerance.counts(table.layout.everything) if tolerance else scores.counts(table)
    found: dict[str, Any] = {"blocks": counts.blocks, "granularity": Fraction(counts.squares, total**2)}
    if not decided:
        return found
    everything, entropy = table.layout.everything, None
    if tolerance:
        sizes = [found[:4] for found in tolerance.classes(everything, beta)]
    else:
        mixed = table.mixed(everything) if counts.conflicts else None
        sizes = scores.classes(table, mixed, beta)
        entropy = scores.value("entropy", scores.losses(mixed, [everything], "entropy")[0] if mixed else 0, total)
    decisions = encoding.decisions([code for code, *_ in sizes])
    classes = [
        DecisionClass(decisions[d], n, lower, upper, Fraction(lower, upper) if upper else Fraction(1))
        for d, n, lower, upper in sizes
    ]
    lower, upper = sum(c.lower for c in classes), sum(c.upper for c in classes)
    return found | {
        "relative_granularity": Fraction(counts.conflicts, total**2),
        "dependency": Fraction(counts.positive, total),
        "decisions": Fraction(counts.possible, total),
        "entropy": entropy,
        "accuracy": Fraction(lower, upper) if upper else Fraction(1),
        "quality": Fraction(lower, total),
        "beta": beta,
        "classes": tuple(classes),
    }


def measure(job: Job, attributes: Sequence[str] | None, beta: Fraction) -> Measures:
    _require_beta(beta)
    prepared = job.prepared.only(attributes)
    found = figures(Encoding(prepared), beta)
    printer = job.printer(lambda printed: standalone.measures(printed.only(attributes)))
    return Measures(attributes=Names(prepared.names), **found, context=job.context(prepared), printer=printer)


def single_measure(job: Job, attributes: Sequence[str] | None, name: str) -> Fraction:
    job.prepared.need_decision("this measure")
    search = job.search(Encoding(job.prepared.only(attributes)))
    return Fraction(scores.value(name, search.losses([search.everything], name)[0], search.table.total))


def granularity(job: Job, attributes: Sequence[str] | None, more: Sequence[str] = ()) -> Fraction:
    """GP of some columns together with `more`. Either may name decisions too."""
    prepared = job.prepared
    given = [*(prepared.names if attributes is None else attributes), *more]
    wanted = [column.name for column in prepared.rows.source.named(given)]
    outcomes = tuple(a for a in prepared.decisions if a.name in wanted)
    listed = [name for name in wanted if name not in {a.name for a in outcomes}]
    table = replace(prepared, conditions=prepared.only(listed).conditions + outcomes, decisions=())
    return Fraction(figures(Encoding(table))["granularity"])


def _labelled_rows(
    rows: Rows,
    attributes: Sequence[Attribute],
    labels: Sequence[str],
    more: Sequence[tuple[str, Kind | None]],
    tail: str,
) -> list[Row]:
    """Like `Rows.fetch`, where the first columns hold the attributes' labelled values."""
    # A bin's label is text, and so is a long decimal once it is fit to show.
    long = [at for at, attribute in enumerate(attributes) if attribute.kind == "long decimal"]
    kinds = [None if attribute.bins or at in long else attribute.kind for at, attribute in enumerate(attributes)]
    found = rows.fetch([*zip(labels, kinds, strict=False), *more], tail)
    return (
        [tuple(Decimal(v) if v and at in long else v for at, v in enumerate(row)) for row in found] if long else found
    )


def partition(job: Job, attributes: Sequence[str] | None, limit: int) -> Partition:
    require(isinstance(limit, int) and limit > 0, "--limit must be positive")
    prepared = job.prepared.only(attributes)
    backend, rows = prepared.backend, prepared.rows
    sql, _ = standalone.bound(prepared, "partition", prepared.conditions)
    stored = backend.materialize(sql)
    keys = list(numbered("b", prepared.names))
    order = ", ".join(["size DESC", *(f"{key} NULLS LAST" for key in keys)])
    largest = f"FROM {stored} AS t ORDER BY {order} LIMIT {limit}"
    found = {
        tuple(block): int(size)
        for *block, size in _labelled_rows(rows, prepared.conditions, keys, [("size", None)], largest)
    }
    ids: dict[tuple[Any, ...], list[Any]] = {block: [] for block in found}
    if prepared.id and rows.count <= MAX_IDS:
        origin = standalone.beside_blocks(prepared, f"SELECT * {largest}", ["size"], only=["rsql_size IS NOT NULL"])
        labelled = [rows.value(attribute, labelled=True) for attribute in prepared.conditions]
        row_ids = [(rows.comparable(prepared.id), prepared.id.kind)]
        for *block, row_id in _labelled_rows(rows, prepared.conditions, labelled, row_ids, origin):
            ids[tuple(block)].append(row_id)
    blocks = tuple(
        PartitionBlock(
            MappingProxyType(dict(zip(prepared.names, block, strict=True))),
            size,
            tuple(sorted(ids[block], key=values.order)) if ids[block] else None,
        )
        for block, size in found.items()
    )
    count = backend.query(f"SELECT COUNT(*) FROM {stored} AS t")[0][0] if len(blocks) == limit else len(blocks)
    notices = [f"listing the largest {limit:,} of {count:,} blocks; CSV and Parquet output have them all"] * (
        count > limit
    )
    notices += [f"ids are listed for up to {MAX_IDS:,} rows; CSV and Parquet output have them all"] * bool(
        prepared.id and rows.count > MAX_IDS
    )

    def build(table: Prepared) -> Select:
        table = table.only(attributes)
        if table.id is None:
            return standalone.partition(table)
        sizes, _ = standalone.bound(table, "partition", table.conditions)
        return standalone.with_block_figures(table, sizes, {"size": "CAST(rsql_size AS BIGINT)"}, only_id=True)

    return Partition(
        attributes=Names(prepared.names),
        blocks=blocks,
        count=count,
        complete=count <= limit,
        context=job.context(prepared, notices),
        stream=job.stream(build),
        printer=job.printer(build),
    )


def approximate(
    job: Job, decision: Any, concept: str | None, attributes: Sequence[str] | None, beta: Fraction
) -> Approximation:
    _require_beta(beta)
    require(decision is not None or concept is not None, "say what to approximate, with --class VALUE or --concept SQL")
    require(decision is None or concept is None, "give --class or --concept, not both")
    prepared = job.prepared.only(attributes)
    if concept is None:
        decision = find_class(prepared, decision)
    else:
        prepared.rows.check_predicate(concept)

    def predicate(table: Prepared) -> str:
        return has_decision(table, decision) if concept is None else table.rows.predicate(concept)

    def encoded(table: Prepared) -> Encoding:
        inside = Column("rsql concept", f"CASE WHEN {predicate(table)} THEN 1 ELSE 0 END", "integer")
        return Encoding(replace(table.only(attributes), decisions=(Attribute(inside),)))

    def every_row(table: Prepared) -> Select:
        if table.tolerant and not table.rows.printed:
            return _tolerant_regions(encoded(table), beta)
        return standalone.regions(table.only(attributes), predicate(table), beta)

    empty = DecisionClass(1, 0, 0, 0, Fraction(1))
    found = next((c for c in figures(encoded(prepared), beta)["classes"] if c.decision == 1), empty)
    return Approximation(
        concept=concept or f"{', '.join(a.name for a in prepared.decisions)} = {values.show(decision)}",
        attributes=Names(prepared.names),
        beta=beta,
        size=found.size,
        lower=found.lower,
        upper=found.upper,
        boundary=found.upper - found.lower,
        negative=prepared.rows.total - found.upper,
        accuracy=found.accuracy,
        context=job.context(prepared),
        stream=job.stream(every_row),
        printer=job.printer(lambda table: standalone.region_counts(table.only(attributes), predicate(table), beta)),
        row_printer=job.printer(every_row),
    )


def _tolerant_regions(encoding: Encoding, beta: Fraction) -> Select:
    """regions.sql over each block's neighbourhood in place of its own rows."""
    table, words = encoding.table, encoding.layout.words
    inside = next((code for code, value in encoding.decisions(scores.class_sizes(table)).items() if value == 1), -1)
    neighbours = Tolerance(table, False).neighbours(table.layout.everything)
    stand_in = (
        f"SELECT {', '.join(words)}, CASE WHEN d = {inside} THEN 1 ELSE 0 END AS decision, c AS weight "
        f"FROM ({neighbours}) AS t"
    )
    regions = table.bind("regions", stand_in, beta, attrs=words)
    keys, joins = encoding.key_sql()
    renamed = aliased({f"rsql_{name}": name for name in (*words, "region", "membership")})
    same = equal(keys.values(), (f"rsql_{word}" for word in words))
    origin = encoding.rows.origin([*joins, f"LEFT JOIN (SELECT {renamed} FROM ({regions}) AS t) AS f ON {same}"])
    return Select.of(encoding.rows.all_columns(), {"region": "rsql_region", "membership": "rsql_membership"}, origin)


def significances(
    search: Search, names: Sequence[str], chosen: int, of: Sequence[int]
) -> tuple[AttributeSignificance, ...]:
    def loss_of_mixed_rows(attributes: int) -> int:
        with search.backend.scope():
            return search.losses([attributes], table=search.table.mixed(attributes))[0]

    sets = [chosen, *(chosen ^ 1 << attribute for attribute in of)]
    # Nearly all of C leaves few rows mixed, and finding them is cheaper than scoring every block.
    sparse = chosen == search.everything and not search.tolerance and search.table.size > 5 * search.backend.query_cost
    base, *changed = map(loss_of_mixed_rows, sets) if sparse else search.losses(sets)
    amounts = (scores.change(search.measure, abs(loss - base), search.table.total) for loss in changed)
    return tuple(
        AttributeSignificance(names[at], *((amount, None) if chosen >> at & 1 else (None, amount)))
        for at, amount in zip(of, amounts, strict=True)
    )


def significance(job: Job, attributes: Sequence[str] | None) -> Significance:
    prepared = job.prepared.including(attributes or ())
    search, names = job.search(Encoding(prepared)), prepared.names
    chosen = search.everything if attributes is None else set_of(prepared.positions(attributes))
    # Only the core has inner significance in C, and finding it is cheaper than scoring every column.
    scored = list(members(search.core() if chosen == search.everything else search.everything))
    found = {a.name: a for a in significances(search, names, chosen, scored)}
    nothing = scores.change(search.measure, 0, 1)
    listed = tuple(found.get(name, AttributeSignificance(name, nothing, None)) for name in names)
    return Significance(measure=search.measure, attributes=listed, context=job.context(prepared))
