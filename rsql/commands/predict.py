"""predict: a model applied to a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rsql.commands.rules import Rules
from rsql.errors import require
from rsql.output import files
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.rules.models.model import Model, load_model
from rsql.rules.models.operands import empty_columns
from rsql.rules.models.prediction import predictions
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.session.rows import RowResult


@dataclass(frozen=True, kw_only=True, repr=False)
class Predictions(RowResult):
    """Every row with its prediction."""

    model: Model
    abstain: bool
    empty: frozenset[str]  # the model's columns that have no value here

    def select_rows(self, table: Prepared) -> Select:
        return predictions(self.model, table.rows, self.empty, self.abstain)


def model_and_files(given: Rules | Model | files.Path) -> tuple[Model, list[str]]:
    """The model that a user gives, and any file that it was read from."""
    if isinstance(given, str | os.PathLike):
        return load_model(given), [os.fspath(given)]
    require(isinstance(given, Model | Rules), "predict takes rules or a model's path; open the new data as a table")
    return given if isinstance(given, Model) else given.model, []


def predict(job: Job, model: Model, model_files: Sequence[str], *, abstain: bool) -> Predictions:
    return Predictions(
        model=model,
        abstain=abstain,
        empty=empty_columns(model, job.prepared.rows),
        context=job.context().also_reading(model_files),
        outline=Outline.of(job.prepared),
        handle=job.handle(),
    )
