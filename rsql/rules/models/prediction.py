"""A model as SQL, in three steps: read each column once, find the deciding rule once, then look up what it says."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from rsql.prepare.rows import Rows
from rsql.queries.dialect import Dialect
from rsql.queries.select import Select
from rsql.rules.models.model import Model
from rsql.rules.models.operands import Operands, operands
from rsql.rules.models.rule import premise_sql

_NAME_LENGTH = 40  # with a prefix and a number, within the 63 bytes of a name in PostgreSQL


class NumberedRows(NamedTuple):
    origin: str  # FROM and WHERE clauses
    rule: str  # the column with the number of the rule that decides a row, from 1; NULL where none matches
    star: str  # selects the table's own columns


def with_rule_numbers(model: Model, rows: Rows, read: Operands, only: Sequence[str] = ()) -> NumberedRows:
    dialect, taken = rows.dialect, {column.name.casefold() for column in rows.source.columns}

    def free_name(after: str) -> str:
        # Short and plain, so that it needs no quotes and no engine cuts it.
        name = "rsql_" + re.sub(r"[^a-z0-9]+", "_", after.lower())[:_NAME_LENGTH]
        while name in taken:
            name += f"_{len(taken)}"
        taken.add(name)
        return name

    rule, values, named = free_name("rule"), {}, dict(read)
    for name, (sql, kind) in read.items():
        if sql != "NULL":  # which would need a type
            named[name] = (free_name(name), kind)
            values[named[name][0]] = sql
    branches = [(premise_sql(r.conditions, named, dialect), str(number)) for number, r in enumerate(model.rules, 1)]
    deciding = {rule: dialect.first_of(branches, "CAST(NULL AS INTEGER)")}
    star, origin = dialect.with_columns(rows.relation, rows.where_clause(only), values, deciding)
    return NumberedRows(origin, rule, star)


def _outputs(model: Model, rule: str, dialect: Dialect, abstain: bool) -> dict[str, str]:
    """The output columns, from the column with the deciding rule's number."""

    def by_rule(outcomes: Sequence[str], otherwise: str) -> str:
        sharing = defaultdict(list)
        for number, outcome in enumerate(outcomes, 1):
            sharing[outcome].append(str(number))
        return dialect.first_of([(f"{rule} IN ({', '.join(n)})", then) for then, n in sharing.items()], otherwise)

    outputs, several = {}, len(model.decisions) > 1
    for at, (name, kind) in enumerate(model.decisions.items()):
        decided = [*(each.decision for each in model.rules), model.default]
        *outcomes, default = dialect.alternatives([decision[at] if several else decision for decision in decided], kind)
        otherwise = f"NULLIF({default}, {default})" if abstain else default
        outputs[f"prediction_{name}" if several else "prediction"] = by_rule(outcomes, otherwise)
    confidences = [dialect.literal(float(each.confidence)) for each in model.rules]
    return outputs | {"confidence": by_rule(confidences, f"CAST(NULL AS {dialect.double_type})"), "rule": rule}


def predictions(model: Model, rows: Rows, empty: Collection[str], abstain: bool) -> Select:
    """Every row with its prediction. `empty` is from `empty_columns`."""
    numbered = with_rule_numbers(model, rows, operands(model, rows, empty))
    return Select.of(rows.all_columns(), _outputs(model, numbered.rule, rows.dialect, abstain), numbered.origin)


def deployed(model: Model, rows: Rows) -> Select | str:
    """One SELECT over every row of a table like the one learned from, which may lack the decision."""
    dialect, rows = rows.dialect, replace(rows, where=None, weight=None, required=())
    numbered = with_rule_numbers(model, rows, operands(model, rows))
    outputs = _outputs(model, numbered.rule, dialect, abstain=False)
    input_columns = {name: sql for name, sql in rows.all_columns().items() if name not in model.decisions}
    if any(name.casefold() in outputs for name in input_columns):
        # A star would give two columns one name, which a view refuses.
        return Select.of(input_columns, outputs, numbered.origin)
    listed = "".join(f",\n  {sql} AS {dialect.identifier(name)}" for name, sql in outputs.items())
    return f"SELECT\n  {numbered.star}{listed}\n{numbered.origin}"
