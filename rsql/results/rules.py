"""Results of rules and evaluate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rsql.errors import require
from rsql.output import data, files
from rsql.output.document import Block, Figure, Grid, Text, count, percent, shortened
from rsql.output.result import Result, hidden
from rsql.rules.models.model import Model
from rsql.rules.models.rule import Rule
from rsql.session.rows import RowResult
from rsql.values.spelling import show
from rsql.values.wording import agreeing, plural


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules(Result):
    """Rules in the order in which they are tried, numbered from 1."""

    title = "Rules"
    method: str
    rules: tuple[Rule, ...]
    default: Any
    complete: bool  # False if the time limit ended the search
    model: Model = hidden()
    finder: Callable[[Rule, bool], RowResult] = hidden()

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    def supporting(self, number: int) -> RowResult:
        """The rows that match a rule and have its decision."""
        return self.finder(self._numbered(number), True)

    def exceptions(self, number: int) -> RowResult:
        """The rows that match a rule and have another decision."""
        return self.finder(self._numbered(number), False)

    def _numbered(self, number: int) -> Rule:
        require(1 <= number <= len(self), f"there is no rule {number} in a list of {len(self):,}, numbered from 1")
        return self.rules[number - 1]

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
            *shortened(rule_grid(list(enumerate(self.rules[:60], 1))), 60, len(self)),
        ]


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result):
    title = "Evaluation"
    method: str
    folds: int | None  # None with a test table
    tested: int
    accuracy: Fraction
    balanced_accuracy: Fraction
    baseline: Fraction  # of always answering the training rows' commonest decision
    covered: Fraction
    rules: float
    confusion: Mapping[str, Mapping[str, int]]  # actual decision, then predicted

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("accuracy", "balanced_accuracy", "baseline", "covered", "rules")}

    def grid(self) -> Grid:
        return Grid(list(self._figures()), [list(self._figures().values())])

    def summary(self) -> list[Block]:
        how = f"{self.folds} folds" if self.folds else "the test table"
        blocks: list[Block] = [
            Text(
                f"On {plural(self.tested, 'row')} not seen in training ({how}), "
                f"the rules are right {percent(self.accuracy)} of the time."
            ),
            Text(f"Always answering the commonest decision scores {percent(self.baseline)}."),
            Text(
                f"Balanced accuracy is {percent(self.balanced_accuracy)}. "
                f"{plural(self.rules, 'rule')} {agreeing('cover', self.rules)} {percent(self.covered)} of the rows."
            ),
        ]
        if len(self.confusion) > 12:
            return [*blocks, Text("The confusion matrix is in --format json.", "note")]
        predicted = list(next(iter(self.confusion.values())))
        rows = [[actual, *map(count, row.values())] for actual, row in self.confusion.items()]
        return [*blocks, Grid(["actual \\ predicted", *predicted], rows)]
