"""measure, partition, approximate and significance."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes, Concept
from rsql.commands.classes import MAX_CLASSES, find_class, has_decision
from rsql.engines.base import Row
from rsql.errors import require
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal, numbered
from rsql.reducts.search import Search
from rsql.relations.approximations import bind_with_precision
from rsql.relations.measures import DECISIONS, DEPENDENCY, ENTROPY, GRANULARITY, KNOWLEDGE_GRANULARITY, MEASURES
from rsql.relations.registry import relation_on
from rsql.results.measures import (
    Approximation,
    AttributeSignificance,
    DecisionClass,
    Measures,
    Partition,
    PartitionBlock,
    Significance,
)
from rsql.session import printable
from rsql.session.job import Job
from rsql.values import spelling
from rsql.values.kinds import Kind
from rsql.values.names import Names

MAX_IDS = 1_000_000


def _require_beta(beta: Fraction) -> None:
    require(Fraction(1, 2) < beta <= 1, "--beta must be above 0.5 and at most 1")


def figures(encoding: Encoding, beta: Fraction = Fraction(1)) -> dict[str, Any]:
    """The fields of `Measures` for all the encoded conditions."""
    total = encoding.rows.total
    if isinstance(encoding.target, Classes):
        encoding.target.require_at_most(MAX_CLASSES, "the limit is")
    relation = relation_on(encoding)
    counts = relation.counts()
    found: dict[str, Any] = {"blocks": counts.blocks, "granularity": KNOWLEDGE_GRANULARITY.of(counts)}
    if relation.keys_only:
        return found
    sizes, entropy_loss = relation.approximations(beta), relation.entropy_loss()
    decisions = encoding.target.decode([code for code, *_ in sizes])
    classes = [
        DecisionClass(decisions[d], n, lower, upper, Fraction(lower, upper) if upper else Fraction(1))
        for d, n, lower, upper in sizes
    ]
    lower, upper = sum(c.lower for c in classes), sum(c.upper for c in classes)
    return found | {
        "relative_granularity": GRANULARITY.of(counts),
        "dependency": DEPENDENCY.of(counts),
        "decisions": DECISIONS.of(counts),
        "entropy": None if entropy_loss is None else ENTROPY.value(entropy_loss, total),
        "accuracy": Fraction(lower, upper) if upper else Fraction(1),
        "quality": Fraction(lower, total),
        "beta": beta,
        "classes": tuple(classes),
    }


def measure(job: Job, attributes: Sequence[str] | None, beta: Fraction) -> Measures:
    _require_beta(beta)
    prepared = job.prepared.only(attributes)
    found = figures(Encoding(prepared), beta)
    printer = job.printer(lambda printed: printable.measures(printed.only(attributes)))
    return Measures(attributes=Names(prepared.names), **found, context=job.context(prepared), printer=printer)


def single_measure(job: Job, attributes: Sequence[str] | None, name: str) -> Fraction:
    job.prepared.need_decision("this measure")
    relation = relation_on(Encoding(job.prepared.only(attributes)), MEASURES[name])
    [loss] = relation.losses([relation.table.everything])
    return Fraction(relation.measure.value(loss, relation.table.total))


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
    sql, _ = printable.bound(prepared, "partition", prepared.conditions)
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
        origin = printable.beside_blocks(prepared, f"SELECT * {largest}", ["size"], only=["rsql_size IS NOT NULL"])
        labelled = [rows.value(attribute, labelled=True) for attribute in prepared.conditions]
        row_ids = [(rows.comparable(prepared.id), prepared.id.kind)]
        for *block, row_id in _labelled_rows(rows, prepared.conditions, labelled, row_ids, origin):
            ids[tuple(block)].append(row_id)
    blocks = tuple(
        PartitionBlock(
            MappingProxyType(dict(zip(prepared.names, block, strict=True))),
            size,
            tuple(sorted(ids[block], key=spelling.order)) if ids[block] else None,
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
            return printable.partition(table)
        sizes, _ = printable.bound(table, "partition", table.conditions)
        return printable.with_block_figures(table, sizes, {"size": "CAST(rsql_size AS BIGINT)"}, only_id=True)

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
        return Encoding(table.only(attributes), Concept(predicate(table)))

    def every_row(table: Prepared) -> Select:
        if table.rows.printed:
            return printable.regions(table.only(attributes), predicate(table), beta)
        return _regions(encoded(table), beta)

    empty = DecisionClass(1, 0, 0, 0, Fraction(1))
    found = next((c for c in figures(encoded(prepared), beta)["classes"] if c.decision == 1), empty)
    return Approximation(
        concept=concept or f"{', '.join(a.name for a in prepared.decisions)} = {spelling.show(decision)}",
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
        printer=job.printer(lambda table: printable.region_counts(table.only(attributes), predicate(table), beta)),
        row_printer=job.printer(every_row),
    )


def _regions(encoding: Encoding, beta: Fraction) -> Select:
    """Every row with its region: regions.sql over each distinct row's neighbours."""
    words = encoding.layout.words
    neighbours = steps(
        neighbours=relation_on(encoding).neighbours(),
        result=f"SELECT {', '.join(words)}, d AS decision, c AS weight FROM neighbours",
    )
    regions = bind_with_precision(
        "regions", encoding.rows.dialect, neighbours, {"attrs": words}, encoding.rows.total, beta
    )
    keys, joins = encoding.words()
    renamed = aliased({f"rsql_{name}": name for name in (*words, "region", "membership")})
    same = equal(keys.values(), (f"rsql_{word}" for word in words))
    origin = encoding.rows.origin([*joins, f"LEFT JOIN (SELECT {renamed} FROM ({regions}) AS t) AS f ON {same}"])
    return Select.of(encoding.rows.all_columns(), {"region": "rsql_region", "membership": "rsql_membership"}, origin)


def significances(
    search: Search, names: Sequence[str], chosen: AttributeSet, of: Sequence[int]
) -> tuple[AttributeSignificance, ...]:
    relation = search.relation

    def loss_of_mixed_rows(attributes: AttributeSet) -> int:
        with search.backend.scope():
            return relation.narrowed(attributes).losses([attributes])[0]

    sets = [chosen, *(chosen.minus(at) if at in chosen else chosen.plus(at) for at in of)]
    # Nearly all of C leaves few rows mixed, and finding them is cheaper than scoring every block.
    sparse = chosen == search.everything and search.budget.queries_worth(search.table.size) > 5
    base, *changed = map(loss_of_mixed_rows, sets) if sparse else relation.losses(sets)
    amounts = (relation.measure.change(abs(loss - base), search.table.total) for loss in changed)
    return tuple(
        AttributeSignificance(names[at], *((amount, None) if at in chosen else (None, amount)))
        for at, amount in zip(of, amounts, strict=True)
    )


def significance(job: Job, attributes: Sequence[str] | None) -> Significance:
    prepared = job.prepared.including(attributes or ())
    search, names = job.search(Encoding(prepared)), prepared.names
    chosen = search.everything if attributes is None else AttributeSet.of(prepared.positions(attributes))
    # Only the core has inner significance in C, and finding it is cheaper than scoring every column.
    scored = list(search.core() if chosen == search.everything else search.everything)
    found = {a.name: a for a in significances(search, names, chosen, scored)}
    measure = search.relation.measure
    listed = tuple(found.get(name, AttributeSignificance(name, measure.change(0, 1), None)) for name in names)
    return Significance(measure=measure.name, attributes=listed, context=job.context(prepared))
