"""What an analysis found: as data, in plain words, and as the SQL behind each part."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from rsql.commands.core import core_sentence
from rsql.commands.curves import CurvePoint
from rsql.commands.discretize import Bin
from rsql.commands.lists import no_rule_sentence, rule_grid
from rsql.commands.measure import DecisionClass
from rsql.commands.significance import AttributeSignificance
from rsql.commands.witnesses import Witness
from rsql.errors import InputError, without_passwords
from rsql.output.document import Block, Grid, Text, percent
from rsql.output.result import hidden
from rsql.prepare.roles import Role
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.rules.models.model import ListModel
from rsql.rules.models.prediction import deployed
from rsql.rules.models.rule import Rule
from rsql.session import printable
from rsql.session.outline import PasswordDroppedError, PrintableResult
from rsql.values.names import FrozenDict, Names
from rsql.values.spelling import show
from rsql.values.wording import listing, plural


class ConflictingBlock(NamedTuple):
    """Rows that are equal on every condition but not on the decision."""

    values: Mapping[str, Any]
    size: int
    decisions: Mapping[str, int]


class Leak(NamedTuple):
    attribute: str
    exact: bool  # False: all but a few rows


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings(PrintableResult):
    """An analysis, short of its report."""

    title = "Analysis"
    decision: Names
    measure: str
    conditions: Names
    blocks: int
    dependency: Fraction | None = None
    classes: tuple[DecisionClass, ...] = ()
    core: Names | None = None
    significance: tuple[AttributeSignificance, ...] | None = None  # of the core; every other column's is 0
    reduct: Names | None = None
    witnesses: tuple[Witness, ...] = ()
    reducts: tuple[Names, ...] | None = None  # a few short ones
    reducts_complete: bool = False
    robust: Names | None = None
    curve: tuple[CurvePoint, ...] = ()  # the robust columns in the order chosen, then the reduct's others
    curve_rows: int | None = None
    leaks: tuple[Leak, ...] = ()
    rules: tuple[Rule, ...] | None = None
    default: Any = None
    default_decides: int | None = None
    default_right: int | None = None
    leads: tuple[Rule, ...] = ()  # segments where a class that the rules mostly miss is much likelier than usual
    conflicts: tuple[ConflictingBlock, ...] = ()
    bins: Mapping[str, Sequence[Bin]] = field(default_factory=FrozenDict)
    cut_short: tuple[str, ...] = ()
    model: ListModel | None = hidden()
    has_blocks: bool = hidden()  # if not, no part has a SQL form

    def grid(self) -> Grid:
        sets = {"core": self.core, "reduct": self.reduct, "robust": self.robust}
        rows = [[*role, *(None if s is None else role.name in s for s in sets.values())] for role in self.columns]
        return Grid([*Role._fields, *sets], rows)

    def headline(self) -> str:
        one, rows, outcome = len(self.conditions) == 1, plural(self.rows, "row"), listing(self.decision)
        columns = self.conditions[0] if one else f"The {len(self.conditions):,} columns"
        if len(self.classes) == 1:
            return f"Every row has the same {outcome}, so there is nothing to explain."
        if not self.conditions:
            return "No usable column is left; --as-is keeps those that were set aside."
        if self.dependency is None:
            return f"{columns} tell{'s' * one} apart {self.blocks:,} of the {rows}."
        if self.dependency == 1:
            return f"{columns} determine{'s' * one} {outcome} in all {rows} (dependency 1)."
        return (
            f"{columns} determine{'s' * one} {outcome} in {percent(self.dependency)} of {rows} (the dependency). "
            f"The other {int(self.rows * (1 - self.dependency)):,} look exactly like a row with another outcome."
        )

    def caveat(self) -> str | None:
        """A row that is like no other is certain for free."""
        if not self.dependency or 2 * self.blocks <= self.rows or self.robust is None:
            return None
        if self.robust and self.curve and self.curve[len(self.robust)].dependency >= self.dependency / 2:
            return None
        return "Few rows look alike, which makes certainty cheap: trust the robust columns and the rules more."

    def lead_sentences(self) -> list[str]:
        return [
            f"Where {rule.premise}, {listing(self.decision)} is {show(rule.decision)} in {percent(rule.confidence)} of "
            f"rows: {float(rule.lift):.1f} times as often as usual, and {percent(rule.coverage)} of all such rows."
            for rule in self.leads
        ]

    def warnings(self) -> list[str]:
        return [
            f"{leak.attribute} {'' if leak.exact else 'almost '}determines {listing(self.decision)} by itself. "
            f"If it is only known afterwards, it is a leak: add --ignore {leak.attribute}."
            for leak in self.leaks
        ]

    def reduct_sentence(self) -> str | None:
        if self.reduct is None:
            return None
        if not self.reduct:
            gain = "adds any certainty" if self.decision else "tells any rows apart"
            return f"No column {gain} (the reduct is empty)."
        if len(self.reduct) == len(self.conditions):
            return "No column can be spared: the only reduct is all of them."
        purpose = "Enough to tell as much as all of them"
        if not self.decision:
            purpose = f"Enough to tell apart {'the rows' if self.blocks == self.rows else 'the rows that differ'}"
            purpose += " after binning" * any(column.role == "binned" for column in self.columns)
        return f"{purpose} (a reduct, proven on every row): {listing(self.reduct)}."

    def robust_sentence(self) -> str | None:
        """The robust columns, and why they are not the reduct."""
        if self.robust is None:
            return None
        if not self.robust:
            return "No column predicts rows not seen beyond chance: there are too few rows, or no pattern."
        sentence = f"Best for predicting rows not seen (robust): {listing(self.robust)}"
        if self.curve:
            start, end = self.curve[0].held_out, self.curve[len(self.robust)].held_out
            if end - start < 0.005:
                sentence += "; they shift the odds, but seldom the best guess"
            else:
                sentence += f"; right {percent(end)} of the time, against {percent(start)} with no column"
        extra = [name for name in self.reduct or () if name not in self.robust]
        if not extra:
            return sentence + "."
        return (
            f"{sentence}. The reduct has {plural(len(extra), 'other column')} because it must account for every "
            "exception, even those too rare to tell from noise."
        )

    def best_rules(self, most: int = 8) -> list[tuple[int, Rule]]:
        """For each class, the rules that are right about most rows beyond what chance would give."""
        numbered = sorted(
            enumerate(self.rules or (), 1), key=lambda n: n[1].decides * n[1].confidence / n[1].lift - n[1].right
        )
        per_class = max(1, min(3, most // max(len(self.classes), 1)))
        kept: list[tuple[int, Rule]] = []
        for number, rule in numbered:
            rivals = [other.right for _, other in kept if other.decision == rule.decision]
            if (
                0 < rule.decides <= 2 * rule.right
                and len(kept) < most
                and len(rivals) < per_class
                and 10 * rule.right >= max(rivals, default=0)
            ):
                kept.append((number, rule))
        return sorted(kept, key=lambda n: n[0])  # a rule's figures depend on those before it

    def summary(self) -> list[Block]:
        core = None if self.core is None else core_sentence(self.core)
        lines = [*self.warnings(), self.caveat(), core, self.reduct_sentence(), self.robust_sentence()]
        lines = [*lines, *self.lead_sentences()] if self.conditions and len(self.classes) != 1 else []
        blocks: list[Block] = [Text(self.headline(), "heading"), *(Text(line) for line in lines if line)]
        if self.model and (best := self.best_rules()):
            blocks += [
                Text(
                    f"The most useful rule{'s' * (len(best) > 1)} ({len(best)} of {len(self.rules or ()):,})", "heading"
                ),
                rule_grid(self.model, best),
            ]
        elif self.model and not self.rules and self.conditions and len(self.classes) > 1:
            blocks.append(Text(no_rule_sentence(self.model)))
        return blocks + [Text(f"Cut short: {reason}.") for reason in self.cut_short]

    def select(self, table: Prepared) -> Select | str:
        if self.model is None:
            raise InputError("analysis: this result has no SQL form")
        return deployed(self.model, table.rows)

    def statements(self) -> dict[str, str]:
        """The SQL behind each part, by its field's name."""
        found = {}
        for name, build in self._builders().items() if self.has_blocks else ():
            with suppress(PasswordDroppedError):
                found[name] = without_passwords(self.outline.sql(build, None, None))
        return found

    def _builders(self) -> dict[str, Callable[[Prepared], Select | str]]:
        builders: dict[str, Callable[[Prepared], Select | str]] = {"dependency": printable.measures}
        if self.decision:
            builders |= {"classes": printable.classes, "conflicts": printable.conflicts}
        if self.reduct is not None:
            builders["reduct"] = partial(printable.violations, chosen=self.reduct, measure=self.measure)
        if self.model:
            builders["rules"] = self.select
        names, added = self.conditions, [point.attribute for point in self.curve if point.attribute is not None]
        compared: dict[str, dict[str, Sequence[str]]] = {
            "curve": {f"+ {name}": added[:length] for length, name in enumerate(added, 1)},
            "reducts": {", ".join(reduct): reduct for reduct in self.reducts or ()},
            "significance": {f"without {name}": [n for n in names if n != name] for name in self.core or ()},
        }
        for part, sets in compared.items():
            if sets:
                builders[part] = partial(printable.measures_by_set, sets={"all columns": set(names), **sets})
        if self.bins:
            builders["bins"] = printable.bin_counts
        return builders
