"""What the results of `rules` share, whichever kind of model they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rsql.commands.classes import has_decision
from rsql.errors import require
from rsql.output import data, files
from rsql.output.document import Block, Text
from rsql.output.result import hidden
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.rules.models.model import Model
from rsql.rules.models.prediction import deployed
from rsql.rules.models.rule import Rule, premise_sql
from rsql.rules.models.scorecard import ScoreRule
from rsql.rules.models.storage import model_document
from rsql.session.outline import PrintableResult
from rsql.session.rows import RowHandle, RowResult
from rsql.values.wording import listing

SHOWN_RULES = 60  # about a printed page

_Rule = TypeVar("_Rule", bound=Rule | ScoreRule)


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleRows(RowResult):
    """The rows that match a rule."""

    rule: Rule | ScoreRule
    supporting: bool | None  # only those with its decision, only the others, or all

    def select_rows(self, table: Prepared) -> Select:
        rows = table.rows
        columns = [rows.source.column(condition.attribute) for condition in self.rule.conditions]
        compared = {column.name: (rows.comparable(column), rows.kind(column)) for column in columns}
        tests = [premise_sql(self.rule.conditions, compared, rows.dialect)]
        if self.supporting is not None:
            tests.append(("" if self.supporting else "NOT ") + has_decision(table, self.rule.decision))
        return Select.of(rows.all_columns(), {}, rows.origin(only=tests))


@dataclass(frozen=True, kw_only=True, repr=False)
class Learned(PrintableResult, Generic[_Rule]):
    """Rules, numbered from 1, and the model that applies them."""

    method: str
    rules: tuple[_Rule, ...]
    complete: bool  # False if the time limit ended the search
    model: Model = hidden()
    handle: RowHandle = hidden()

    def __iter__(self) -> Iterator[_Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> _Rule:
        return self.rules[index]

    def matching(self, number: int) -> RowResult:
        """The rows that match a rule."""
        return self._rows_behind(number, supporting=None)

    def supporting(self, number: int) -> RowResult:
        """The rows that match a rule and have its decision."""
        return self._rows_behind(number, supporting=True)

    def exceptions(self, number: int) -> RowResult:
        """The rows that match a rule and have another decision."""
        return self._rows_behind(number, supporting=False)

    def _rows_behind(self, number: int, supporting: bool | None) -> RuleRows:
        require(1 <= number <= len(self), f"there is no rule {number} in a list of {len(self):,}, numbered from 1")
        rule = self.rules[number - 1]
        require(
            supporting is None or isinstance(rule, Rule),
            "a scorecard's rule only adds points, so no row supports or contradicts it; ask for the rows that match it",
        )
        return RuleRows(
            rule=rule, supporting=supporting, context=self.context, outline=self.outline, handle=self.handle
        )

    def save(self, path: files.Path) -> None:
        """Write the model as one JSON file."""
        with files.replacing(path, self.context.files) as file:
            file.write(data.to_json(data.plain(model_document(self.model))).encode())

    def select(self, table: Prepared) -> Select | str:
        return deployed(self.model, table.rows)

    def to_dict(self) -> dict[str, Any]:
        # The field class_ has its underscore only because class is a word of Python's.
        return {key.removesuffix("_"): value for key, value in super().to_dict().items()}

    def _outcome(self) -> str:
        return listing(self.model.decisions)

    def _time_notice(self) -> Sequence[Block]:
        return [] if self.complete else [Text("Time ran out: these are the best rules found so far.")]
