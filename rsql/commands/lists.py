"""Rules in a list, where the first that matches a row decides; and segments, which are applied as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rsql.commands.learned import SHOWN_RULES, Learned
from rsql.output.document import Block, Figure, Grid, Text, count, percent, shortened
from rsql.output.result import hidden
from rsql.rules.models.model import ListModel
from rsql.rules.models.rule import Rule, SegmentRule
from rsql.values.spelling import show
from rsql.values.wording import agreeing, plural

_OTHERWISE = "otherwise"  # in place of the default's conditions


@dataclass(frozen=True, kw_only=True, repr=False)
class Rules(Learned[Rule]):
    """Rules in the order in which they are tried."""

    title = "Rules"
    default: Any
    default_decides: int
    default_right: int
    scorecard_helps: bool = False  # the list is no better than a guess, but some rules change the odds
    model: ListModel = hidden()

    def grid(self) -> Grid:
        default = dict.fromkeys(Rule._fields) | {
            "conditions": _OTHERWISE,
            "decision": self.default,
            "decides": self.default_decides,
            "right": self.default_right,
        }
        rows = [[at, rule.premise, *rule[1:]] for at, rule in enumerate(self.rules, 1)]
        return Grid(["rule", *Rule._fields], [*rows, [None, *default.values()]])

    def summary(self) -> list[Block]:
        advice = "Some rules do change the odds: --method scorecard gives each row a probability."
        advised = [Text(advice)] * self.scorecard_helps
        if not self.rules:
            return [Text(no_rule_sentence(self.model, self.complete)), *advised]
        opening = [Text(f"{plural(len(self), 'rule')}. The first that matches a row decides it.")]
        if self.method == "auto" and not self.model.beats_guessing:
            opening.append(Text("Together they get no more rows right than always answering the commonest decision."))
        grid = rule_grid(self.model, list(enumerate(self.rules[:SHOWN_RULES], 1)))
        _, *more = shortened(Grid(grid.headers, grid.rows[:-1]), SHOWN_RULES, len(self))
        return [*opening, *advised, *self._time_notice(), grid, *more]


@dataclass(frozen=True, kw_only=True, repr=False)
class Segments(Rules):
    """Where one class is commoner than usual, most excess first."""

    title = "Segments"
    class_: Any
    rules: tuple[SegmentRule, ...]

    def grid(self) -> Grid:
        names = [*SegmentRule.FIGURES, *Rule._fields[1:]]
        rows = [[at, rule.premise, *(getattr(rule, name) for name in names)] for at, rule in enumerate(self.rules, 1)]
        return Grid(["rule", "conditions", *names], rows)

    def summary(self) -> list[Block]:
        cases = self.model.classes[self.class_]
        overall = (
            f"{self._outcome()} is {show(self.class_)} in {percent(Fraction(cases, self.rows))} of all rows "
            f"({plural(cases, 'case')})."
        )
        if not self.rules:
            cause = "No segment that qualifies has a higher rate than chance would give"
            return [Text(f"{overall} {cause if self.complete else 'Time ran out before a segment was found'}.")]
        inside, held = sum(rule.decides for rule in self.rules), sum(rule.right for rule in self.rules)
        found = (
            f"{plural(len(self), 'segment')}, with {percent(Fraction(inside, self.rows))} of the rows, "
            f"{agreeing('hold', len(self))} {percent(Fraction(held, cases))} of the cases."
        )
        rows = [
            [
                number,
                rule.premise,
                count(rule.rows),
                percent(rule.rate),
                Figure("no rows") if rule.held_out_rate is None else percent(rule.held_out_rate),
                count(round(rule.excess)),
            ]
            for number, rule in enumerate(self.rules, 1)
        ]
        terms = (
            "Excess: the cases beyond what the overall rate would give. Held out: the rate in rows that the search "
            "did not see." + " Segments share some rows, so their figures do not add up." * self._overlap()
        )
        grid = Grid(["rule", "where", "rows", "rate", "held out", "excess"], rows)
        return [Text(f"{overall} {found}"), *self._time_notice(), grid, Text(terms, "note")]

    def _overlap(self) -> bool:
        return any(rule.decides < rule.matches for rule in self.rules)


def no_rule_sentence(model: ListModel, complete: bool = True) -> str:
    cause = "No rule that qualifies beats the default" if complete else "Time ran out before a rule was found"
    right = percent(Fraction(model.default_right, model.rows))
    return f"{cause}. Every row gets {show(model.default)}, which is right for {right} of them."


def rule_grid(model: ListModel, rules: Sequence[tuple[int, Rule]]) -> Grid:
    """Some numbered rules and then the default, each with its figures on the rows that it decides."""

    def figures(decides: int, right: int) -> list[Figure]:
        return [count(decides), count(right), percent(Fraction(right, decides)) if decides else Figure("")]

    rows = [[number, r.premise, show(r.decision), *figures(r.decides, r.right)] for number, r in rules]
    default = [Figure(""), _OTHERWISE, show(model.default), *figures(model.default_decides, model.default_right)]
    return Grid(["rule", "if", "then", "decides", "right", "accuracy"], [*rows, default])
