"""What a model says of each row, as SQL over one FROM clause. That clause reads each column once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from rsql.prepare.rows import Rows
from rsql.rules.models.model import Model
from rsql.rules.models.operands import Operands
from rsql.rules.models.rule import Condition
from rsql.rules.models.scorecard import plain_decimal

_NAME_LENGTH = 40  # with a prefix and a number, within the 63 bytes of a name in PostgreSQL
# A decimal of this many digits is a whole number over a power of ten, both exact as doubles. So every engine turns it
# into the nearest double.
_PLAIN_DIGITS = 15


class Applied(ABC):
    origin: str  # FROM and WHERE clauses, in which the table's own columns can be read too
    star: str  # selects the table's own columns
    rule: str  # the number, from 1, of the rule that decided or weighed most; NULL if there is none
    is_covered: str  # whether any rule matches

    def __init__(self, model: Model, rows: Rows, read: Operands) -> None:
        self._rows, self._dialect = rows, rows.dialect
        self._decisions, self._classes = model.decisions, list(model.classes)
        self._taken = {column.name.casefold() for column in rows.source.columns}
        self._inputs: dict[str, str] = {}
        self._operands = dict(read)
        for name, (sql, kind) in read.items():
            # A bare column is clearer under its own name, and NULL would need a type.
            if sql not in ("NULL", self._dialect.identifier(name)):
                alias = self._free_name(name)
                self._inputs[alias], self._operands[name] = sql, (alias, kind)

    def predictions(self) -> dict[str, str]:
        """Under `prediction`, or `prediction_NAME` for each of several decision columns."""
        outputs, several = {}, len(self._decisions) > 1
        for at, (name, kind) in enumerate(self._decisions.items()):
            values = [decision[at] if several else decision for decision in self._answers()]
            outputs[f"prediction_{name}" if several else "prediction"] = self._pick(
                self._dialect.alternatives(values, kind)
            )
        return outputs

    def class_number(self) -> str:
        """The predicted class's place in the model's `classes`, from 0."""
        places = {decision: str(at) for at, decision in enumerate(self._classes)}
        return self._pick([places[decision] for decision in self._answers()])

    @abstractmethod
    def confidence(self) -> str:
        """The probability of the predicted class."""

    @abstractmethod
    def probability(self, decision: Any) -> str:
        """Of one of the model's classes."""

    @abstractmethod
    def _answers(self) -> Sequence[Any]:
        """The decisions among which `_pick` chooses."""

    @abstractmethod
    def _pick(self, outcomes: Sequence[str]) -> str:
        """Of an outcome for each of `_answers`, the one that the row gets."""

    def _free_name(self, after: str) -> str:
        # Short and plain, so that it needs no quotes and no engine cuts it.
        name = "rsql_" + re.sub(r"[^a-z0-9]+", "_", after.lower())[:_NAME_LENGTH]
        while name in self._taken:
            name += f"_{len(self._taken)}"
        self._taken.add(name)
        return name

    def _premise(self, conditions: Sequence[Condition]) -> str:
        return " AND ".join(map(self._condition, conditions)) or "TRUE"

    def _condition(self, condition: Condition) -> str:
        """A double is compared with a plain decimal, and no cast, where that means the same."""
        value, kind = self._operands[condition.attribute]
        if kind == "float" and isinstance(condition.value, float):
            plain = plain_decimal(condition.value)
            if plain.is_finite() and sum(map(str.isdigit, format(plain, "f"))) <= _PLAIN_DIGITS:
                return condition._replace(value=plain).sql(value, "decimal", self._dialect)
        return condition.sql(value, kind, self._dialect)

    def _first_match(self, premises: Mapping[int, Sequence[Condition]]) -> str:
        """The number of the first premise that holds."""
        branches = [(self._premise(conditions), str(number)) for number, conditions in premises.items()]
        return self._dialect.first_of(branches, "CAST(NULL AS INTEGER)")

    def _compute(self, columns: Mapping[str, str], only: Sequence[str]) -> None:
        """Sets the FROM clause, in which these columns are computed once for each row that meets `only`."""
        where = self._rows.where_clause(only)
        self.star, self.origin = self._dialect.with_columns(self._rows.relation, where, self._inputs, columns)
