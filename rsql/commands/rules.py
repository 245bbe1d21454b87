"""rules: decision rules, as text, data or SQL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rsql.commands.classes import find_class, has_decision
from rsql.commands.learning import Induction, learn
from rsql.errors import require
from rsql.output import data, files
from rsql.output.document import Block, Figure, Grid, Text, count, percent, shortened
from rsql.output.result import hidden
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.rules.models.model import Model
from rsql.rules.models.prediction import deployed
from rsql.rules.models.rule import Rule, premise_sql
from rsql.session.job import Job
from rsql.session.outline import Outline, PrintableResult
from rsql.session.rows import RowHandle, RowResult
from rsql.values.spelling import show
from rsql.values.wording import plural

_SHOWN_RULES = 60  # about a printed page


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleRows(RowResult):
    """The rows that match a rule, and have its decision or else another."""

    rule: Rule
    supporting: bool

    def select_rows(self, table: Prepared) -> Select:
        rows = table.rows
        columns = [rows.source.column(condition.attribute) for condition in self.rule.conditions]
        compared = {column.name: (rows.comparable(column), rows.kind(column)) for column in columns}
        premise = premise_sql(self.rule.conditions, compared, rows.dialect)
        outcome = ("" if self.supporting else "NOT ") + has_decision(table, self.rule.decision)
        return Select.of(rows.all_columns(), {}, rows.origin(only=[premise, outcome]))


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules(PrintableResult):
    """Rules in the order in which they are tried, numbered from 1."""

    title = "Rules"
    method: str
    rules: tuple[Rule, ...]
    default: Any
    complete: bool  # False if the time limit ended the search
    model: Model = hidden()
    handle: RowHandle = hidden()

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def supporting(self, number: int) -> RowResult:
        """The rows that match a rule and have its decision."""
        return self._rows_behind(number, supporting=True)

    def exceptions(self, number: int) -> RowResult:
        """The rows that match a rule and have another decision."""
        return self._rows_behind(number, supporting=False)

    def _rows_behind(self, number: int, supporting: bool) -> RuleRows:
        require(1 <= number <= len(self), f"there is no rule {number} in a list of {len(self):,}, numbered from 1")
        rule = self.rules[number - 1]
        return RuleRows(
            rule=rule, supporting=supporting, context=self.context, outline=self.outline, handle=self.handle
        )

    def save(self, path: files.Path) -> None:
        """Write the model as one JSON file."""
        with files.replacing(path, self.context.files) as file:
            file.write(data.to_json(data.plain(self.model.document())).encode())

    def grid(self) -> Grid:
        rows = [[at, rule.premise, *rule[1:]] for at, rule in enumerate(self.rules, 1)]
        return Grid(["rule", *Rule._fields], rows)

    def summary(self) -> list[Block]:
        if not self.rules:
            cause = "No rule qualifies" if self.complete else "Time ran out before a rule was found"
            return [Text(f"{cause}. Every row gets the default decision, {show(self.default)}.")]
        opening = (
            f"{plural(len(self), 'rule')}. The first that matches a row decides; with none, it is {show(self.default)}."
        )
        cut = [] if self.complete else [Text("Time ran out: these are the best rules found so far.")]
        return [
            Text(opening),
            *cut,
            *shortened(rule_grid(list(enumerate(self.rules[:_SHOWN_RULES], 1))), _SHOWN_RULES, len(self)),
        ]

    def select(self, table: Prepared) -> Select | str:
        return deployed(self.model, table.rows)


def rules(job: Job, how: Induction) -> Rules:
    # Even an answer with no rule needs the class, so the time limit does not stop the look for it.
    with job.prepared.backend.overtime():
        wanted = None if how.class_ is None else find_class(job.prepared, how.class_)
    model, finished = learn(job.prepared, job.options, how, wanted)
    return Rules(
        method=how.method,
        rules=model.rules,
        default=model.default,
        complete=finished,
        model=model,
        context=job.context(),
        outline=Outline.of(job.prepared.only([])),  # the model has all that its SQL needs of the conditions
        handle=job.handle(),
    )


def rule_grid(rules: Sequence[tuple[int, Rule]]) -> Grid:
    rows = [
        [
            number,
            r.premise,
            show(r.decision),
            count(r.support),
            percent(r.confidence),
            percent(r.coverage),
            Figure(f"{float(r.lift):.2f}"),
        ]
        for number, r in rules
    ]
    return Grid(["rule", "if", "then", "support", "confidence", "coverage", "lift"], rows)
