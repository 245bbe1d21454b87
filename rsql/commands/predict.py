"""predict: a model applied to a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsql.commands.classes import NO_CLASSES, class_among
from rsql.commands.learned import Learned
from rsql.errors import require
from rsql.output import files
from rsql.output.document import Block, Text
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.rules.models.model import Model
from rsql.rules.models.operands import empty_columns
from rsql.rules.models.prediction import predictions
from rsql.rules.models.storage import load_model
from rsql.session.job import Job
from rsql.session.outline import Outline
from rsql.session.rows import RowResult
from rsql.values.spelling import show
from rsql.values.wording import listing


@dataclass(frozen=True, kw_only=True, repr=False)
class Predictions(RowResult):
    """Every row with its prediction."""

    model: Model
    abstain: bool
    class_: Any  # whose probability is given, if any
    empty: frozenset[str]  # the model's columns that have no value here

    def select_rows(self, table: Prepared) -> Select:
        return predictions(self.model, table.rows, self.empty, self.abstain, self.class_)

    def document(self) -> list[Block]:
        if self.class_ is None:
            return super().document()
        meaning = f"The probability is that {listing(self.model.decisions)} is {show(self.class_)}."
        return [*super().document(), Text(meaning, "note")]


def model_and_files(given: Learned[Any] | Model | files.Path) -> tuple[Model, list[str]]:
    """The model that a user gives, and any file that it was read from."""
    if isinstance(given, str | os.PathLike):
        return load_model(given), [os.fspath(given)]
    require(isinstance(given, Model | Learned), "predict takes rules or a model's path; open the new data as a table")
    return given if isinstance(given, Model) else given.model, []


def predict(job: Job, model: Model, model_files: Sequence[str], *, abstain: bool, class_: Any) -> Predictions:
    require(class_ is None or bool(model.classes), NO_CLASSES)
    return Predictions(
        model=model,
        abstain=abstain,
        class_=model.class_ if class_ is None else class_among(model.classes, model.decisions, class_),
        empty=empty_columns(model, job.prepared.rows),
        context=job.context().also_reading(model_files),
        outline=Outline.of(job.prepared),
        handle=job.handle(),
    )
