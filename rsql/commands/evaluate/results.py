"""What evaluate found, for classes and for a number, and how it is put: the figure that matters most comes first."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

from rsql.output.document import Block, Figure, Grid, Text, count, percent
from rsql.output.result import Result, hidden
from rsql.values.spelling import show
from rsql.values.wording import agreeing, plural

_SHOWN_CLASSES = 12  # a wider confusion matrix does not fit a terminal
_LOPSIDED = Fraction(3, 4)  # where one class has this share, always answering it already looks accurate


class ClassFigures(NamedTuple):
    decision: Any
    precision: float  # 0 if it is never predicted
    recall: float  # 0 if no test row has it
    rows: int
    predicted: int


@dataclass(frozen=True, kw_only=True, repr=False)
class _HeldOut(Result):
    title = "Evaluation"
    figures: ClassVar[tuple[str, ...]]
    method: str
    folds: int | None  # None with a test table
    tested: int
    better_than_guessing: bool
    covered: Fraction
    rules: float
    has_copies: bool = hidden()

    def grid(self) -> Grid:
        return Grid(self.figures, [[getattr(self, name) for name in self.figures]])

    def _where(self) -> str:
        how = f"{self.folds} folds" if self.folds else "the test table"
        return f"On {plural(self.tested, 'row')} not seen in training ({how})"

    def _size(self) -> str:
        return f"{plural(self.rules, 'rule')} {agreeing('cover', self.rules)} {percent(self.covered)} of the rows."

    def _framed(self, blocks: list[Block], warning: str) -> list[Block]:
        first = [] if self.better_than_guessing else [Text(warning)]
        last = [Text("Some rows are copies of others, and were held out with them.", "note")] if self.has_copies else []
        return [*first, *blocks, *last]


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(_HeldOut):
    figures = ("accuracy", "balanced_accuracy", "baseline", "covered", "rules", "auc", "log_loss")
    accuracy: Fraction
    balanced_accuracy: Fraction
    baseline: Fraction  # of always answering the training rows' commonest decision
    auc: float | None  # None if no fold's test rows have two classes
    log_loss: float
    classes: tuple[ClassFigures, ...]
    confusion: Mapping[str, Mapping[str, int]]  # actual decision, then predicted
    wanted: Any = hidden()  # the class that the user named

    def summary(self) -> list[Block]:
        right, loss = f"are right {percent(self.accuracy)} of the time", f"Log loss is {self.log_loss:.3f}."
        usual = f"answering the commonest decision scores {percent(self.baseline)}."
        balanced = f"Balanced accuracy is {percent(self.balanced_accuracy)}."
        auc = "" if self.auc is None else f"AUC is {self.auc:.3f}, where guessing scores 0.5. "
        if auc and (leading := self._leading_class()):
            lines = [
                f"{self._where()}, {auc}".strip(),
                self._about(leading),
                f"The rules {right}; always {usual}",
                f"{balanced} {loss}",
            ]
        else:
            lines = [f"{self._where()}, the rules {right}.", f"Always {usual}", f"{balanced} {auc}{loss}"]
        blocks = [*map(Text, [*lines, self._size()]), self._matrix()]
        return self._framed(blocks, "The rules do no better than guessing, as far as these rows can show.")

    def _leading_class(self) -> ClassFigures | None:
        present = [figures for figures in self.classes if figures.rows]
        if self.wanted is not None:
            return next((figures for figures in present if figures.decision == self.wanted), None)
        is_lopsided = max(figures.rows for figures in present) >= _LOPSIDED * self.tested
        return min(present, key=lambda figures: figures.rows) if is_lopsided else None

    def _about(self, figures: ClassFigures) -> str:
        share = f"Class {show(figures.decision)} is {percent(Fraction(figures.rows, self.tested))} of the rows"
        if not figures.predicted:
            return f"{share}, and is never predicted (recall 0%)."
        return (
            f"{share}, and {percent(figures.precision)} of those predicted to have it (precision). "
            f"The rules find {percent(figures.recall)} of it (recall)."
        )

    def _matrix(self) -> Block:
        if len(self.confusion) > _SHOWN_CLASSES:
            return Text("The confusion matrix, and each class's precision and recall, are in --format json.", "note")
        rows = [
            [
                actual,
                *map(count, row.values()),
                percent(figures.precision) if figures.predicted else Figure("-"),
                percent(figures.recall) if figures.rows else Figure("-"),
            ]
            for (actual, row), figures in zip(self.confusion.items(), self.classes, strict=True)
        ]
        return Grid(["actual \\ predicted", *self.confusion, "precision", "recall"], rows)


@dataclass(frozen=True, kw_only=True, repr=False)
class NumericEvaluation(_HeldOut):
    figures = ("r2", "rmse", "mae", "covered", "rules")
    r2: float | None  # None if every test row has the same outcome
    rmse: float
    mae: float

    def summary(self) -> list[Block]:
        fit = (
            "the outcome never varies"
            if self.r2 is None
            else f"R² is {_r2(self.r2)}, where answering the mean scores 0"
        )
        errors = (
            f"The mean absolute error is {_amount(self.mae)}, and the root mean squared error {_amount(self.rmse)}."
        )
        blocks: list[Block] = [Text(f"{self._where()}, {fit}."), Text(errors), Text(self._size())]
        return self._framed(blocks, "The rules do no better than always answering the mean.")


def _r2(value: float) -> str:
    """Never 1 unless exactly so."""
    return "above 0.999" if 0.999 < value < 1 else f"{round(value, 3) + 0.0:.3f}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
