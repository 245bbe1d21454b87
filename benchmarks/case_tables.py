"""Seeded tables whose outcome is a random CASE expression, as an analyst would write one, and a judge of rule lists.

python benchmarks/case_tables.py [EXPRESSIONS [ROWS [OVERRIDDEN [FIRST_SEED]]]]
"""

import operator
import sys
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import rsql

DECISION = "outcome"
FRESH_ROWS = 200_000
PILOT_ROWS = 50_000  # on which an expression's constants are chosen
LEAST_SHARE = 0.001  # of the rows; a branch must change the outcome of so many, and so must each of its conditions
OUTCOMES = ("approve", "review", "reject", "escalate")
KINDS = ("amount", "integer", "date", "category", "score")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


class CaseColumn(NamedTuple):
    name: str
    kind: str
    size: int  # the scale of an amount, or the number of values
    shares: Any  # of a category's values

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        if self.kind == "amount":
            return np.round(rng.lognormal(np.log(self.size * 20), 1.2, rows), 2)
        if self.kind == "score":
            return np.round(rng.beta(2, 3, rows), 4)
        if self.kind == "integer":
            return rng.integers(0, self.size, rows)
        if self.kind == "date":
            return np.datetime64("2021-01-01") + rng.integers(0, 1400, rows)
        return np.array([f"{chr(65 + at)}{self.name[-1]}" for at in range(self.size)])[
            rng.choice(self.size, rows, p=self.shares)
        ]


class Comparison(NamedTuple):
    column: str
    operator: str
    value: Any

    def holds(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        values = columns[self.column]
        if self.operator == "IN":
            return np.isin(values, self.value)
        if self.operator == "BETWEEN":
            return (values >= self.value[0]) & (values <= self.value[1])
        return COMPARISONS[self.operator](values, self.value)

    def __str__(self) -> str:
        def literal(value: Any) -> str:
            return f"'{value}'" if isinstance(value, str | np.datetime64) else f"{value:.10g}"

        if self.operator == "IN":
            return f"{self.column} IN ({', '.join(map(literal, self.value))})"
        listed = self.value if self.operator == "BETWEEN" else [self.value]
        return f"{self.column} {self.operator} {' AND '.join(map(literal, listed))}"


Branch = tuple[tuple[Comparison, ...], str]


def _outcomes(branches: list[Branch], default: str, columns: dict[str, np.ndarray]) -> np.ndarray:
    matches = [np.all([test.holds(columns) for test in tests], axis=0) for tests, _ in branches]
    return np.select(matches, [outcome for _, outcome in branches], default)


class CaseExpression:
    """2 to 6 branches of 1 to 3 conditions, with 2 to 4 outcomes, among 10 to 15 columns. Every condition matters."""

    def __init__(self, seed: int) -> None:
        self.seed, self._rng = seed, np.random.default_rng(seed)
        rng = self._rng
        kinds = [*KINDS, *rng.choice(KINDS, rng.integers(5, 11))]
        self.design = [self._column(str(kind), at) for at, kind in enumerate(rng.permutation(kinds))]
        self._pilot = {column.name: column.draw(PILOT_ROWS, rng) for column in self.design}
        count = int(rng.integers(2, 7))
        self.default, *others = OUTCOMES[: rng.integers(2, 5)]
        self.branches: list[Branch] = []
        while len(self.branches) < count:
            # A branch with the default's outcome is an exception to those after it.
            outcome = str(rng.choice([*others, *others, self.default]))
            columns = rng.choice(len(self.design), rng.integers(1, 4), replace=False)
            longer = self.branches.copy()
            longer.insert(
                rng.integers(len(longer) + 1), (tuple(self._test(self.design[at]) for at in columns), outcome)
            )
            if self._all_matter(longer):
                self.branches = longer

    def _column(self, kind: str, at: int) -> CaseColumn:
        size = int(self._rng.choice([2, 3, 5, 8, 20] if kind == "category" else [5, 12, 40, 100, 850]))
        return CaseColumn(f"{kind}_{chr(97 + at)}", kind, size, self._rng.dirichlet(np.full(size, 2.0)))

    def _test(self, column: CaseColumn) -> Comparison:
        rng, values = self._rng, self._pilot[column.name]
        if column.kind == "category":
            listed = rng.choice(np.unique(values), rng.integers(1, min(column.size, 5)), replace=False).tolist()
            return Comparison(column.name, *(("IN", sorted(listed)) if len(listed) > 1 else ("=", listed[0])))
        if column.kind == "integer" and column.size <= 12 and rng.random() < 0.3:
            return Comparison(column.name, "=", int(rng.integers(column.size)))
        share = rng.uniform(0.01, 0.08) if rng.random() < 0.25 else rng.uniform(0.1, 0.6)
        sign = str(rng.choice([">", ">=", "<", "<=", "BETWEEN"]))
        if sign == "BETWEEN":
            start = rng.uniform(0.05, 0.95 - share)
            return Comparison(column.name, sign, [self._constant(column, at) for at in (start, start + share)])
        return Comparison(column.name, sign, self._constant(column, share if sign[0] == "<" else 1 - share))

    def _constant(self, column: CaseColumn, quantile: float) -> Any:
        value, is_round = np.sort(self._pilot[column.name])[int(quantile * PILOT_ROWS)], self._rng.random() < 0.6
        if column.kind == "date":
            return value.astype("M8[M]").astype("M8[D]") if is_round else value
        rounded = float(f"{value:.{self._rng.integers(1, 3) if is_round else 4}g}")
        return int(rounded) if column.kind == "integer" else rounded

    def _all_matter(self, branches: list[Branch]) -> bool:
        outcomes, simpler = _outcomes(branches, self.default, self._pilot), []
        for at, (tests, outcome) in enumerate(branches):
            forms = [[(tests[:drop] + tests[drop + 1 :], outcome)] for drop in range(len(tests)) if len(tests) > 1]
            simpler += [[*branches[:at], *form, *branches[at + 1 :]] for form in ([], *forms)]
        changed = (
            outcomes != (_outcomes(each, self.default, self._pilot) if each else self.default) for each in simpler
        )
        return all(rows.mean() >= LEAST_SHARE for rows in changed)

    @property
    def columns(self) -> set[str]:
        """Those that the expression tests."""
        return {test.column for tests, _ in self.branches for test in tests}

    def __str__(self) -> str:
        lines = (f"  WHEN {' AND '.join(map(str, tests))} THEN '{outcome}'\n" for tests, outcome in self.branches)
        return f"CASE\n{''.join(lines)}  ELSE '{self.default}' END"

    def table(self, rows: int, seed: int = 0, overridden: float = 0) -> pd.DataFrame:
        """The share `overridden` of the rows get another of the expression's outcomes."""
        rng = np.random.default_rng([self.seed, seed, 1])
        columns = {column.name: column.draw(rows, rng) for column in self.design}
        names, codes = np.unique(_outcomes(self.branches, self.default, columns), return_inverse=True)
        codes += (rng.random(rows) < overridden) * rng.integers(1, max(len(names), 2), rows)
        dates = {name: values.astype(date) for name, values in columns.items() if values.dtype.kind == "M"}
        return pd.DataFrame({**columns, **dates, DECISION: names[codes % len(names)]})

    def fresh(self) -> pd.DataFrame:
        """Clean rows that no training table with a seed below 1000 shares."""
        return self.table(FRESH_ROWS, seed=1000)


class Judgement(NamedTuple):
    rules: int
    branches: int
    needless_columns: list[str]
    errors: int  # on fresh rows

    @property
    def has_nothing_needless(self) -> bool:
        return self.rules <= self.branches and not self.needless_columns


def judge(expression: CaseExpression, rules: Any) -> Judgement:
    """`rules` is the result of `Table.rules`. They are applied here, so that rsql does not mark its own work."""
    fresh = expression.fresh()
    predicted = np.full(len(fresh), rules.default, object)
    for rule in reversed(list(rules)):
        predicted[np.all([_meets(fresh, *condition) for condition in rule.conditions], axis=0)] = rule.decision
    used = {condition.attribute for rule in rules for condition in rule.conditions}
    errors = int((predicted != fresh[DECISION]).sum())
    return Judgement(len(rules), len(expression.branches), sorted(used - expression.columns), errors)


def _meets(frame: pd.DataFrame, name: str, sign: str, value: Any) -> np.ndarray:
    if sign[0] in "<>":
        return COMPARISONS[sign](frame[name], value).to_numpy()
    return frame[name].isin(value if isinstance(value, tuple) else [value]).to_numpy() == (sign in ("=", "in"))


def tree_errors(expression: CaseExpression, training: pd.DataFrame, **settings: Any) -> int:
    """The errors on the same fresh rows of scikit-learn's tree, with these settings."""
    both = pd.concat([training, expression.fresh()], ignore_index=True)
    dates = {c.name: both[c.name].map(date.toordinal) for c in expression.design if c.kind == "date"}
    x, y = pd.get_dummies(both.drop(columns=DECISION).assign(**dates)).to_numpy(float), both[DECISION].to_numpy(str)
    tree = DecisionTreeClassifier(random_state=0, **settings).fit(x[: len(training)], y[: len(training)])
    return int((tree.predict(x[len(training) :]) != y[len(training) :]).sum())


def main(expressions: int = 20, rows: int = 300_000, overridden: float = 0, first_seed: int = 0) -> None:
    for seed in range(first_seed, first_seed + expressions):
        expression = CaseExpression(seed)
        training = expression.table(rows, overridden=overridden)
        rules = rsql.table(training, DECISION).rules()
        print(expression, *rules, judge(expression, rules), f"tree: {tree_errors(expression, training)}\n", sep="\n")


if __name__ == "__main__":
    main(*(kind(text) for kind, text in zip((int, int, float, int), sys.argv[1:], strict=False)))
