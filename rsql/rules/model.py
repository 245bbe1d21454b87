"""A rule model: how it is saved, checked on loading, and turned into SQL."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, get_args

from rsql.errors import InputError, require
from rsql.prepare import stored, values
from rsql.prepare.bins import Bins
from rsql.prepare.rows import Rows
from rsql.queries.dialects import NUMBERS, ORDERED, Dialect, Kind
from rsql.queries.select import Select
from rsql.rules.rule import MAX_RULES, OPERATORS, Condition, Rule, premise_sql

FORMAT = "rsql-model"
CONFLICTS = "first rule"  # of the rules that match a row, the earliest in the list decides
_FALSE_WORDS, _TRUE_WORDS = {"false", "f", "no", "n"}, {"true", "t", "yes", "y"}

Columns = Mapping[str, tuple[str, Kind]]  # each attribute's comparable value and kind


@dataclass(frozen=True)
class Model:
    columns: Mapping[str, Kind]  # those that the rules test
    decisions: Mapping[str, Kind]  # a binned decision is text: its labels
    bins: Mapping[str, Bins]
    rules: tuple[Rule, ...]
    default: Any
    # Text columns of yes and no: their words for false and for true. Most engines load such a column as BOOLEAN.
    flags: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def text_columns(self) -> list[str]:
        """A file's reader must not take these for numbers, even if its rows hold only digits."""
        return [name for name, kind in self.columns.items() if _family(kind) == "text"]

    def check(self, rows: Rows) -> set[str]:
        """Fails unless a table has the model's columns in compatible types. Returns those with no value at all."""
        empty = set()
        for name, kind in self.columns.items():
            try:
                column = rows.source.column(name)
            except InputError as error:
                raise InputError(f"the model needs a column that the table lacks: {error}") from error
            if _family(column.kind) != _family(kind) and not (column.kind == "boolean" and name in self.flags):
                present = rows.backend.query(rows.select({"v": "1"}, only=rows.present([column])) + " LIMIT 1")
                require(not present, f"column {name!r} is {column.kind} here, but the model learned it as {kind}")
                empty.add(name)
        return empty

    def bind(self, rows: Rows, empty: Collection[str] = ()) -> Columns:
        columns = {name: rows.source.column(name) for name in self.columns}
        bound = {n: self._operand(n, rows.raw(column), column.kind, rows.dialect) for n, column in columns.items()}
        return bound | {name: ("NULL", self.columns[name]) for name in bound if name in empty}

    def _operand(self, name: str, column: str, kind: Kind, dialect: Dialect) -> tuple[str, Kind]:
        if name not in self.flags:
            return dialect.comparable(column, kind), kind
        text, (no, yes) = dialect.comparable(column, "text"), map(dialect.string, self.flags[name])
        return f"CASE {text} WHEN 'false' THEN {no} WHEN 'true' THEN {yes} ELSE {text} END", "text"

    def _first_match(self, columns: Columns, dialect: Dialect, outcomes: list[str], otherwise: str) -> str:
        premises = (premise_sql(rule.conditions, columns, dialect) for rule in self.rules)
        return dialect.first_of(list(zip(premises, outcomes, strict=True)), otherwise)

    def rule_sql(self, columns: Columns, dialect: Dialect) -> str:
        """The number of the rule that decides a row, from 1; NULL where none matches."""
        numbers = [str(number) for number in range(1, len(self.rules) + 1)]
        return self._first_match(columns, dialect, numbers, "CAST(NULL AS INTEGER)")

    def _outcomes(self, dialect: Dialect, abstain: bool) -> dict[str, tuple[list[str], str]]:
        """For each output column: its value under each rule, and under none."""
        several = len(self.decisions) > 1
        outcomes = {}
        for at, name in enumerate(self.decisions):
            decided = [*(rule.decision for rule in self.rules), self.default]
            *by_rule, default = (dialect.literal(decision[at] if several else decision) for decision in decided)
            outcomes[f"prediction_{name}" if several else "prediction"] = (
                by_rule,
                f"NULLIF({default}, {default})" if abstain else default,
            )
        confidences = [dialect.literal(float(rule.confidence)) for rule in self.rules]
        return outcomes | {"confidence": (confidences, f"CAST(NULL AS {dialect.double_type})")}

    def outputs_by_number(self, number: str, dialect: Dialect, abstain: bool) -> dict[str, str]:
        """The output columns, from a column that holds `rule_sql`."""
        outputs = {}
        for name, (by_rule, otherwise) in self._outcomes(dialect, abstain).items():
            sharing = defaultdict(list)
            for at, outcome in enumerate(by_rule, 1):
                sharing[outcome].append(str(at))
            branches = [(f"{number} IN ({', '.join(numbers)})", then) for then, numbers in sharing.items()]
            outputs[name] = dialect.first_of(branches, otherwise)
        return outputs | {"rule": number}

    def select(self, rows: Rows) -> Select | str:
        """One SELECT over a table like the one learned from, which may lack the decision."""
        dialect = rows.dialect
        columns = {n: self._operand(n, f"t.{dialect.identifier(n)}", k, dialect) for n, k in self.columns.items()}
        outputs = {
            n: self._first_match(columns, dialect, *outcome) for n, outcome in self._outcomes(dialect, False).items()
        }
        outputs["rule"] = self.rule_sql(columns, dialect)
        origin = f"FROM {rows.relation} AS t"
        theirs = [column.name for column in rows.source.columns if column.name not in self.decisions]
        if any(name.casefold() in outputs for name in theirs):
            # t.* would give two columns one name, which a view refuses.
            return Select.of({name: f"t.{dialect.identifier(name)}" for name in theirs}, outputs, origin)
        listed = "".join(f",\n  {sql} AS {dialect.identifier(name)}" for name, sql in outputs.items())
        return f"SELECT t.*{listed}\n{origin}"

    def document(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": stored.VERSION,
            "columns": self.columns,
            "decisions": self.decisions,
            "cuts": {name: bins.cuts for name, bins in self.bins.items()},
            "labels": {name: bins.names for name, bins in self.bins.items() if bins.names},
            "kinds": {name: bins.kind for name, bins in self.bins.items()},
            "flags": self.flags,
            "conflicts": CONFLICTS,
            "default": self.default,
            "rules": self.rules,
        }


def flag_words(values: Collection[str]) -> tuple[str, str] | None:
    """The words for false and for true, if these are a column's only values."""
    no, yes = ([v for v in values if v.lower() in words] for words in (_FALSE_WORDS, _TRUE_WORDS))
    return (no[0], yes[0]) if len(values) == 2 and no and yes else None


def _family(kind: Kind) -> str:
    return "number" if kind in NUMBERS else "text" if kind == "other" else kind


def load_model(path: str | os.PathLike[str]) -> Model:
    """Every value is parsed into its column's type, and reaches SQL only as a quoted constant."""
    document, name = stored.load(path, "model"), os.fspath(path)
    require(document.get("format") == FORMAT and "version" in document, f"{name} is not an rsql model")
    try:
        return _parse(document)
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, InputError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"the model file {name} is damaged: {cause}") from error


def _parse(document: dict[str, Any]) -> Model:
    columns, decisions, kinds = (dict(document[key].items()) for key in ("columns", "decisions", "kinds"))
    known = {*columns.values(), *decisions.values(), *kinds.values()} <= set(get_args(Kind))
    require(known and bool(decisions), "bad column types")
    require(document["conflicts"] == CONFLICTS, "unknown conflict resolution")
    require(isinstance(document["rules"], list) and len(document["rules"]) <= MAX_RULES, "bad list of rules")

    def scalar(value: Any, kind: Kind, name: str) -> Any:
        require(isinstance(value, str | int | float), f"bad value for {name!r}")
        return values.parse(value, kind, name)

    def decision(value: Any) -> Any:
        parts = zip(value if len(decisions) > 1 else [value], decisions.items(), strict=True)
        parsed = tuple(scalar(part, kind, name) for part, (name, kind) in parts)
        return parsed if len(decisions) > 1 else parsed[0]

    def condition(entry: dict[str, Any]) -> Condition:
        name, operator, value = entry["attribute"], entry["operator"], entry["value"]
        require(operator in OPERATORS, f"unknown operator {operator!r}")
        listed, kind = operator.endswith("in"), columns[name]
        require(isinstance(value, list) == listed and value != [], f"bad value for {name!r}")
        require(operator[0] not in "<>" or (value is not None and kind in ORDERED), f"bad range on {name!r}")
        parsed = tuple(None if item is None else scalar(item, kind, name) for item in (value if listed else [value]))
        return Condition(name, operator, parsed if listed else parsed[0])

    def rule(entry: dict[str, Any]) -> Rule:
        support, matches = entry["support"], entry["matches"]
        shares = [Fraction(entry[key]["numerator"], entry[key]["denominator"]) for key in Rule._fields[4:]]
        require(0 < support <= matches and shares[0] == Fraction(support, matches), "a rule's counts disagree")
        require(isinstance(entry["conditions"], list), "bad conditions")
        return Rule(tuple(map(condition, entry["conditions"])), decision(entry["decision"]), support, matches, *shares)

    cuts, labels = stored.cuts_and_labels(document, "it")
    bins = {name: Bins.given(name, kinds[name], listed, labels.get(name)) for name, listed in cuts.items()}
    flags = {name: words for name, listed in document.get("flags", {}).items() if (words := flag_words(listed))}
    require(len(flags) == len(document.get("flags", ())) and all(columns[n] == "text" for n in flags), "bad flags")
    return Model(columns, decisions, bins, tuple(map(rule, document["rules"])), decision(document["default"]), flags)
