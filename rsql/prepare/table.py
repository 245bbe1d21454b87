"""A source with its rows counted and its columns sorted into roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rsql.engines.base import Backend
from rsql.errors import InputError, require
from rsql.prepare.bins import Bins
from rsql.prepare.counting import complete_rows
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.roles import NOT_CHOSEN, Role
from rsql.prepare.rows import Attribute, Rows
from rsql.sources.column import Column


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    facts: ColumnFacts
    conditions: tuple[Attribute, ...]
    decisions: tuple[Attribute, ...]
    id: Column | None
    missing: str  # the policy: value, any or drop
    roles: tuple[Role, ...]
    left_out: int
    notices: tuple[str, ...]
    is_numeric: bool = False  # whether the decision is a number, and not a class

    @property
    def backend(self) -> Backend:
        return self.rows.backend

    @cached_property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.conditions]

    def columns(self, names: Sequence[str]) -> list[Column]:
        """The condition columns that a user names, once each."""
        found = self.rows.source.named(names)
        for role in self.roles:
            if role.role in ("decision", "weight") and any(column.name == role.name for column in found):
                raise InputError(f"{role.name!r} is the {role.role}, so it cannot also be a condition")
        return found

    def including(self, names: Sequence[str]) -> "Prepared":
        """With the named columns among the conditions: naming a column overrides setting it aside."""
        chosen = {attribute.name: attribute for attribute in self.conditions}
        added = {c.name: Attribute(c) for c in self.columns(names) if c.name not in chosen}
        if not added:
            return self
        chosen |= added
        conditions = tuple(chosen[c.name] for c in self.rows.source.columns if c.name in chosen)
        roles = tuple(Role(r.name, "condition", "asked for") if r.name in added else r for r in self.roles)
        table = replace(self, conditions=conditions, roles=roles)
        if self.missing != "drop":
            return table
        columns = [attribute.column for attribute in added.values()]
        if self.rows.printed:
            return replace(table, rows=replace(self.rows, required=(*self.rows.required, *columns)))
        rows, incomplete = complete_rows(self.rows, columns)
        require(rows.total > 0, f"{rows.source.name} has no rows to analyze: none has every condition")
        return replace(table, rows=rows, facts=ColumnFacts(rows), left_out=self.left_out + incomplete)

    def only(self, names: Sequence[str] | None) -> "Prepared":
        """With just the named conditions, in table order; None keeps all."""
        if names is None:
            return self
        table, wanted = self.including(names), {column.name for column in self.columns(names)}
        unwanted = set(table.names) - wanted
        roles = tuple(Role(role.name, "ignored", NOT_CHOSEN) if role.name in unwanted else role for role in table.roles)
        return replace(table, conditions=tuple(a for a in table.conditions if a.name in wanted), roles=roles)

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.names.index(column.name) for column in self.columns(names)]

    def with_bins(self, bins: Mapping[str, Bins]) -> "Prepared":
        def binned(attributes: tuple[Attribute, ...]) -> tuple[Attribute, ...]:
            return tuple(Attribute(a.column, bins[a.name]) if a.name in bins else a for a in attributes)

        return replace(self, conditions=binned(self.conditions), decisions=binned(self.decisions))

    def decision_of(self, values: Sequence[Any]) -> Any:
        """What the user sees for the decision columns' values: one value, or a tuple of several."""
        shown = tuple(a.shown(value) for a, value in zip(self.decisions, values, strict=True))
        return shown[0] if len(shown) == 1 else shown

    def need_decision(self, what: str) -> None:
        require(bool(self.decisions), f"{what} needs a decision column: name one with -d")
