"""A list as SQL: find the deciding rule once, then look up what it says."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from rsql.prepare.rows import Rows
from rsql.rules.models.applied import Applied
from rsql.rules.models.model import ListModel
from rsql.rules.models.operands import Operands


class AppliedList(Applied):
    def __init__(self, model: ListModel, rows: Rows, read: Operands, only: Sequence[str]) -> None:
        super().__init__(model, rows, read)
        self._model, self.rule = model, self._free_name("rule")
        self.is_covered = f"{self.rule} IS NOT NULL"
        premises = {number: rule.conditions for number, rule in enumerate(model.rules, 1)}
        self._compute({self.rule: self._first_match(premises)}, only)

    def confidence(self) -> str:
        return self._pick_share(self._model.confidences())

    def probability(self, decision: Any) -> str:
        return self._pick_share(self._model.shares(decision))

    def _pick_share(self, shares: Sequence[Fraction | None]) -> str:
        unknown = f"CAST(NULL AS {self._dialect.double_type})"
        return self._pick([unknown if share is None else self._dialect.literal(float(share)) for share in shares])

    def _answers(self) -> Sequence[Any]:
        return [*(rule.decision for rule in self._model.rules), self._model.default]

    def _pick(self, outcomes: Sequence[str]) -> str:
        sharing = defaultdict(list)
        for number, outcome in enumerate(outcomes[:-1], 1):
            sharing[outcome].append(str(number))
        branches = [(f"{self.rule} IN ({', '.join(numbers)})", then) for then, numbers in sharing.items()]
        return self._dialect.first_of(branches, outcomes[-1])
