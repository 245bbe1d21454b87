"""A model of either kind as SQL: for `predict`, for `evaluate`, and to be printed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from rsql.prepare.rows import Rows
from rsql.queries.select import Select
from rsql.rules.models.applied import Applied
from rsql.rules.models.applied_list import AppliedList
from rsql.rules.models.applied_scorecard import AppliedScorecard
from rsql.rules.models.model import ListModel, Model, ScorecardModel
from rsql.rules.models.operands import operands


def apply_model(
    model: Model, rows: Rows, empty: Collection[str] = (), only: Sequence[str] = (), names_rule: bool = True
) -> Applied:
    """Over the rows that meet `only`. `empty` is from `empty_columns`. Only a scorecard can do without `names_rule`."""
    read = operands(model, rows, empty)
    if isinstance(model, ScorecardModel):
        return AppliedScorecard(model, rows, read, only, names_rule)
    assert isinstance(model, ListModel)
    return AppliedList(model, rows, read, only)


def _outputs(model: Model, applied: Applied, class_: Any) -> dict[str, str]:
    outputs = applied.predictions()
    if model.classes:
        outputs["confidence"] = applied.confidence()
    if class_ is not None:
        outputs["probability"] = applied.probability(class_)
    return outputs


def predictions(model: Model, rows: Rows, empty: Collection[str], abstain: bool, class_: Any) -> Select:
    """Every row with its prediction, and the probability of `class_` unless that is None."""
    applied = apply_model(model, rows, empty)
    outputs = _outputs(model, applied, class_)
    if abstain:
        outputs = {name: f"CASE WHEN {applied.is_covered} THEN {sql} END" for name, sql in outputs.items()}
    return Select.of(rows.all_columns(), outputs | {"rule": applied.rule}, applied.origin)


def deployed(model: Model, rows: Rows) -> Select | str:
    """One SELECT over every row of a table like the one learned from, which may lack the decision."""
    dialect, rows = rows.dialect, replace(rows, where=None, weight=None, required=())
    # To name a scorecard's heaviest rule, every rule would be written a second time.
    names_rule = isinstance(model, ListModel)
    applied = apply_model(model, rows, names_rule=names_rule)
    outputs = _outputs(model, applied, model.class_) | ({"rule": applied.rule} if names_rule else {})
    input_columns = {name: sql for name, sql in rows.all_columns().items() if name not in model.decisions}
    if any(name.casefold() in outputs for name in input_columns):
        # A star would give two columns one name, which a view refuses.
        return Select.of(input_columns, outputs, applied.origin)
    listed = "".join(f",\n  {sql} AS {dialect.identifier(name)}" for name, sql in outputs.items())
    return f"SELECT\n  {applied.star}{listed}\n{applied.origin}"
