"""discretize: the bins, and what they cost."""

from collections import defaultdict
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from rsql.coded.attribute_sets import each_alone
from rsql.coded.candidates import CandidateRows, query_each
from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.errors import require
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.queries import templates
from rsql.queries.select import Select
from rsql.queries.text import equal, numbered, prefixed
from rsql.relations.equality import Equality
from rsql.relations.measures import DEPENDENCY, ENTROPY
from rsql.results.measures import Bin, Discretization
from rsql.session.job import Job
from rsql.values.names import Names
from rsql.values.spelling import show

_SCREENING_COLUMNS = 3


def bin_tables(encoding: Encoding) -> dict[str, tuple[Bin, ...]]:
    """For each binned condition, the rows and decisions in every bin, and last those with no value."""
    prepared, layout = encoding.prepared, encoding.layout
    binned = [(at, a.name, a.bins) for at, a in enumerate(prepared.conditions) if a.bins]

    def build(rows: CandidateRows) -> str:
        select, keys = rows.select("b", {"d": "d" if prepared.decisions else "0", "w": "w"})
        bits = layout.dialect.bit_or(*keys)
        groups = ", ".join(["candidate", *keys, "d"])
        return f"SELECT candidate, {bits} AS bits, d, SUM(w) AS c FROM ({select}) AS t GROUP BY {groups}"

    found = sorted(query_each(encoding.table, each_alone(at for at, *_ in binned), build, "count the rows in each bin"))
    decisions = encoding.target.decode({d for _, _, d, _ in found}) if prepared.decisions else {}
    counts: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    for number, bits, decision, size in found:
        counts[number, bits >> layout.fields[binned[number][0]].shift][decision] = int(size)

    def described(label: str | None, sizes: dict[int, int]) -> Bin:
        return Bin(
            label,
            sum(sizes.values()),
            MappingProxyType({show(decisions[d]): n for d, n in sizes.items() if decisions}),
        )

    return {
        name: (
            *(described(label, counts[number, code]) for code, label in enumerate(bins.labels, 1)),
            described(None, counts[number, 0]),
        )
        for number, (_, name, bins) in enumerate(binned)
    }


def _unbinned_losses(prepared: Prepared) -> tuple[int, int]:
    """The dependency and entropy losses on raw values.

    Coding every continuous value would cost more than the binning. Rows that conflict agree on the most
    varied columns too, and few rows do, so only those are grouped by all the columns.
    """
    rows, columns = prepared.rows, [attribute.column for attribute in prepared.conditions]
    keys = numbered("b", map(rows.comparable, columns))
    decision, joins = Classes.of(prepared).code()
    select = rows.select({"candidate": "0", **keys, "decision": decision, "weight": rows.weight_sql}, joins)
    if rows.backend.budget.queries_worth(rows.count) > 1 and columns:
        variety = dict(zip(keys, prepared.facts.distinct(columns), strict=True))
        varied = sorted(keys, key=lambda key: -variety[key])[:_SCREENING_COLUMNS]
        listed = ", ".join(varied)
        mixed = rows.backend.materialize(
            f"SELECT {listed} FROM ({select}) AS t GROUP BY {listed} HAVING MIN(decision) <> MAX(decision)"
        )
        gaps = " OR ".join(f"t.{key} IS NULL" for key in varied)
        select = (
            f"SELECT t.* FROM ({select}) AS t "
            f"LEFT JOIN {mixed} AS m ON {equal(prefixed('t', varied), prefixed('m', varied))} "
            f"WHERE m.{varied[0]} IS NOT NULL OR {gaps}"
        )
    stand_in = f"SELECT * FROM {rows.backend.materialize(select)} AS t"
    measures, entropy = (
        templates.bind(name, rows.dialect, stand_in, {"attrs": list(keys)}, rows.total)
        for name in ("measures", "entropy")
    )
    unsure = sum(int(loss) for (loss,) in rows.backend.query(f"SELECT {DEPENDENCY.loss_sql} FROM ({measures}) AS t"))
    return unsure, ENTROPY.loss_of_terms(row[1:] for row in rows.backend.query(entropy)) if unsure else 0


def discretize(job: Job) -> Discretization:
    prepared = job.prepared
    binned = {a.name: a.bins for a in (*prepared.conditions, *prepared.decisions) if a.bins}
    require(bool(binned), f"{prepared.rows.source.name} has no continuous column to bin; name one with -a")
    encoding, total = Encoding(prepared), prepared.rows.total
    costs: dict[str, Any] = dict.fromkeys(("dependency_before", "dependency_after", "entropy_before", "entropy_after"))
    if prepared.decisions:
        with prepared.backend.scope():
            before = _unbinned_losses(prepared)
        everything = encoding.layout.everything
        mixed = Equality(encoding.table).narrowed(everything)
        after = [mixed.losses([everything], measure)[0] for measure in (DEPENDENCY, ENTROPY)]
        for when, losses in (("before", before), ("after", after)):
            for measure, loss in zip((DEPENDENCY, ENTROPY), losses, strict=True):
                costs[f"{measure.name}_{when}"] = measure.value(loss, total)
    tables = bin_tables(encoding)

    def every_row(table: Prepared) -> Select:
        rows = replace(table.rows, required=(), weight=None)
        outputs = [
            rows.value(Attribute(c, binned[c.name]), True) if c.name in binned else rows.passed_through(c)
            for c in rows.source.columns
        ]
        return Select([column.name for column in rows.source.columns], outputs, rows.origin())

    return Discretization(
        method=job.options.preparation.binning,
        cuts=MappingProxyType({name: bins.cuts for name, bins in binned.items()}),
        labels=MappingProxyType({name: bins.names for name, bins in binned.items() if bins.names}),
        gridded=Names(name for name, bins in binned.items() if bins.gridded),
        **costs,
        bins=MappingProxyType(tables),
        context=job.context(),
        stream=job.stream(every_row),
        printer=job.printer(every_row),
    )
