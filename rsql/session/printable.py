"""The templates bound straight to the user's columns: SQL that runs with no help from rsql."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction

from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.queries import templates
from rsql.queries.select import Select
from rsql.queries.text import aliased, numbered
from rsql.relations.approximations import bind_with_precision
from rsql.relations.measures import (
    DECISIONS,
    DEPENDENCY,
    ENTROPY,
    GRANULARITY,
    KNOWLEDGE_GRANULARITY,
    Ratio,
)
from rsql.relations.registry import require_blocks


def bound(
    prepared: Prepared,
    template: str,
    attributes: Sequence[Attribute],
    concept: str | None = None,
    beta: Fraction = Fraction(1),
    others: Sequence[Attribute] | None = None,
) -> tuple[str, dict[str, str]]:
    """The template's SQL, and the alias in it of each attribute. `concept` is a predicate to use as the decision."""
    require_blocks(prepared, "this form has")
    rows = prepared.rows

    def values(prefix: str, listed: Sequence[Attribute]) -> dict[str, str]:
        found = [rows.value(attribute, labelled=True) for attribute in listed]
        if templates.has_windows(template):
            found = [rows.dialect.window_key(value, a.kind) for value, a in zip(found, listed, strict=True)]
        return numbered(prefix, found)

    columns = {"attrs": values("b", attributes), "decision": values("d", prepared.decisions)}
    if concept:
        columns["decision"] = {"d0": f"CASE WHEN {concept} THEN 1 ELSE 0 END"}
    elif others is not None and not prepared.decisions:
        columns["decision"] = values("d", others)
    if others is not None:
        columns["others"] = values("o", others)
    outputs = {alias: sql for group in columns.values() for alias, sql in group.items()}
    select = rows.select({"candidate": "0", **outputs, "weight": rows.weight_sql})
    total = None if rows.printed else rows.total
    sql = bind_with_precision(
        template, rows.dialect, select, {name: list(g) for name, g in columns.items()}, total, beta
    )
    return sql, {attribute.name: alias for attribute, alias in zip(attributes, columns["attrs"], strict=False)}


def _over(sql: str, alias: str) -> str:
    return f"FROM (\n{sql}\n) AS {alias}"


def _ratio(prepared: Prepared, numerator: str, *denominators: str) -> str:
    double = prepared.rows.dialect.double_type
    return " / ".join(f"CAST({term} AS {double})" for term in (numerator, *denominators))


def measures(prepared: Prepared) -> Select:
    return Select.of({}, _figures(prepared), _over(bound(prepared, "measures", prepared.conditions)[0], "counts"))


def measures_by_set(prepared: Prepared, sets: Mapping[str, Collection[str]]) -> Select:
    """One row of `measures` for each labelled set of columns."""
    rows = prepared.rows
    keys = []
    for attribute in prepared.conditions:
        if numbers := ", ".join(str(at) for at, names in enumerate(sets.values()) if attribute.name in names):
            keys.append(f"CASE WHEN rsql_set IN ({numbers}) THEN {rows.value(attribute)} END")
    columns = {"attrs": numbered("b", keys), "decision": numbered("d", map(rows.value, prepared.decisions))}
    select = rows.select(
        {"candidate": "rsql_set", **columns["attrs"], **columns["decision"], "weight": rows.weight_sql},
        [f"CROSS JOIN {rows.dialect.constants('sets', {'rsql_set': range(len(sets))})}"],
    )
    sql = templates.bind("measures", rows.dialect, select, {name: list(aliases) for name, aliases in columns.items()})
    label = rows.dialect.first_of([(f"candidate = {at}", rows.dialect.string(s)) for at, s in enumerate(sets)], "NULL")
    return Select.of({}, {"columns": label, **_figures(prepared)}, f"{_over(sql, 'counts')}\nORDER BY candidate")


def bin_counts(prepared: Prepared) -> Select:
    rows, decisions = prepared.rows, numbered("d", (prepared.rows.value(a, True) for a in prepared.decisions))
    cells = "\nUNION ALL\n".join(
        rows.select(
            {"name": rows.dialect.string(a.name), "bin": rows.value(a, True), **decisions, "w": rows.weight_sql}
        )
        for a in prepared.conditions
        if a.bins
    )
    groups = ", ".join(["name", "bin", *decisions])
    outcomes = {attribute.name: alias for attribute, alias in zip(prepared.decisions, decisions, strict=False)}
    counts = {"column": "name", "bin": "bin", "size": "SUM(w)"}
    return Select.of(outcomes, counts, f"{_over(cells, 'binned_rows')}\nGROUP BY {groups} ORDER BY {groups}")


def _figures(prepared: Prepared) -> dict[str, str]:
    ratios: dict[str, Ratio] = {"granularity": KNOWLEDGE_GRANULARITY}
    if prepared.decisions:
        ratios |= {
            "relative_granularity": GRANULARITY,
            "dependency": DEPENDENCY,
            "decisions": DECISIONS,
            "entropy": ENTROPY,
        }
    return {"rows": "total", "blocks": "blocks"} | {
        name: ratio.sql(prepared.rows.dialect) for name, ratio in ratios.items()
    }


def classes(prepared: Prepared) -> Select:
    sql, _ = bound(prepared, "classes", prepared.conditions)
    decisions = {attribute.name: f"d{at}" for at, attribute in enumerate(prepared.decisions)}
    return Select.of(decisions, {"size": "size", "lower": "lower_size", "upper": "upper_size"}, _over(sql, "classes"))


def partition(prepared: Prepared) -> Select:
    sql, aliases = bound(prepared, "partition", prepared.conditions)
    order = ", ".join(["all_blocks.size DESC", *(f"all_blocks.{alias} NULLS LAST" for alias in aliases.values())])
    return Select.of(aliases, {"size": "CAST(size AS BIGINT)"}, f"{_over(sql, 'all_blocks')} ORDER BY {order}")


def region_counts(prepared: Prepared, concept: str, beta: Fraction) -> Select:
    sql, _ = bound(prepared, "regions", prepared.conditions, concept, beta)
    tests = {
        "lower": "= 'positive'",
        "upper": "<> 'negative'",
        "boundary": "= 'boundary'",
        "negative": "= 'negative'",
    }
    outputs = {name: f"SUM(CASE WHEN region {test} THEN size ELSE 0 END)" for name, test in tests.items()}
    share = _ratio(prepared, outputs["lower"], f"NULLIF({outputs['upper']}, 0)")
    return Select.of({}, {**outputs, "accuracy": f"COALESCE({share}, 1)"}, _over(sql, "regions"))


def beside_blocks(prepared: Prepared, blocks: str, figures: Iterable[str], only: Sequence[str] = ()) -> str:
    """FROM and WHERE clauses that give each row its block's `figures`, each with rsql_ before its name.

    `blocks` is a SELECT keyed by b0, b1…, as `bound` names them.
    """
    rows = prepared.rows
    keys = numbered("b", (rows.value(attribute, labelled=True) for attribute in prepared.conditions))
    renamed = aliased({f"rsql_{name}": name for name in (*keys, *figures)})
    same = rows.dialect.same(list(keys.values()), [f"rsql_{key}" for key in keys])
    return rows.origin([f"\nLEFT JOIN (SELECT {renamed} {_over(blocks, 'all_blocks')}) AS rsql_blocks ON {same}"], only)


def with_block_figures(prepared: Prepared, blocks: str, figures: Mapping[str, str], only_id: bool = False) -> Select:
    """Every row beside its block's figures."""
    rows = prepared.rows
    shown = rows.all_columns()
    if only_id and prepared.id:
        shown = {prepared.id.name: shown[prepared.id.name]}
        shown |= {attribute.name: rows.value(attribute, labelled=True) for attribute in prepared.conditions}
    return Select.of(shown, figures, beside_blocks(prepared, blocks, figures))


def regions(prepared: Prepared, concept: str, beta: Fraction) -> Select:
    sql, _ = bound(prepared, "regions", prepared.conditions, concept, beta)
    return with_block_figures(prepared, sql, {"region": "rsql_region", "membership": "rsql_membership"})


def violations(prepared: Prepared, chosen: Sequence[str], measure: str) -> Select:
    """The blocks of the chosen columns that lose something. No rows means that the check holds."""
    inside = [attribute for attribute in prepared.conditions if attribute.name in chosen]
    outside = [attribute for attribute in prepared.conditions if attribute.name not in chosen]
    sql, aliases = bound(prepared, "check", inside, others=outside)
    return Select.of(aliases, {"size": "size"}, f"{_over(sql, 'checked_blocks')}\nWHERE loses_{measure} = 1")


def conflicts(prepared: Prepared) -> Select:
    """The blocks with more than one decision, largest first."""
    rows = prepared.rows
    keys = numbered("b", (rows.value(attribute, labelled=True) for attribute in prepared.conditions))
    decisions = numbered("d", map(rows.value, prepared.decisions))
    block, cell = ", ".join(keys), ", ".join([*keys, *decisions])
    weighed = rows.select({**keys, **decisions, "w": rows.weight_sql})
    cells = f"SELECT {block}, SUM(w) AS c FROM ({weighed}) AS weighed_rows GROUP BY {cell}"
    tail = f"{_over(cells, 'cells')}\nGROUP BY {block} HAVING COUNT(*) > 1 ORDER BY SUM(c) DESC"
    return Select.of(dict(zip(prepared.names, keys, strict=False)), {"size": "SUM(c)"}, tail)
