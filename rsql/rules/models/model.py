"""A rule model: what it holds, how it is saved, and how it is checked on loading."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, get_args

from rsql.errors import InputError, require
from rsql.prepare.bins import Bins
from rsql.rules.models.rule import MAX_RULES, OPERATORS, Condition, Rule
from rsql.values import spelling, stored
from rsql.values.kinds import ORDERED, Kind

FORMAT = "rsql-model"
CONFLICTS = "first rule"  # of the rules that match a row, the earliest in the list decides
BOOLEAN_WORDS = {False: ("false", "f", "no", "n"), True: ("true", "t", "yes", "y")}


@dataclass(frozen=True)
class Model:
    columns: Mapping[str, Kind]  # those that the rules test
    decisions: Mapping[str, Kind]  # a binned decision is text: its labels
    bins: Mapping[str, Bins]
    rules: tuple[Rule, ...]
    default: Any
    # Text columns of yes and no, and their words. Most engines load such a column as BOOLEAN.
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # What the training file held that other loaders leave in the cells: marks for missing, and space around values.
    marks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    padded: tuple[str, ...] = ()

    @property
    def text_columns(self) -> list[str]:
        """A file's reader must not take these for numbers, even if its rows hold only digits."""
        return [name for name, kind in self.columns.items() if kind in ("text", "other")]

    def values_of(self, name: str) -> list[Any]:
        """The constants that the rules compare a column with."""
        found = (c.value for rule in self.rules for c in rule.conditions if c.attribute == name)
        listed = (item for value in found for item in (value if isinstance(value, tuple) else [value]))
        return [item for item in dict.fromkeys(listed) if item is not None]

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
            **({"marks": self.marks} if self.marks else {}),
            **({"padded": self.padded} if self.padded else {}),
            "conflicts": CONFLICTS,
            "default": self.default,
            "rules": self.rules,
        }


def flag_words(values: Collection[str]) -> tuple[str, ...]:
    """A column's values, those for false first, if each is a word for false or true."""
    found = tuple(value for words in BOOLEAN_WORDS.values() for value in values if value.lower() in words)
    return found if len(found) == len(values) else ()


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
        return spelling.parse(value, kind, name)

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
        shares = [
            Fraction(entry[key]["numerator"], entry[key]["denominator"])
            for key in ("confidence", "coverage", "strength", "lift")
        ]
        require(0 < support <= matches and shares[0] == Fraction(support, matches), "a rule's counts disagree")
        require(isinstance(entry["conditions"], list), "bad conditions")
        return Rule(tuple(map(condition, entry["conditions"])), decision(entry["decision"]), support, matches, *shares)

    cuts, labels = stored.cuts_and_labels(document, "it")
    bins = {name: Bins.given(name, kinds[name], listed, labels.get(name)) for name, listed in cuts.items()}
    flags = {name: words for name, listed in document.get("flags", {}).items() if (words := flag_words(listed))}
    require(len(flags) == len(document.get("flags", ())) and all(columns[n] == "text" for n in flags), "bad flags")
    marks, padded = document.get("marks", {}), document.get("padded", [])
    are_texts = all(isinstance(m, list) and all(isinstance(mark, str) for mark in m) for m in (*marks.values(), padded))
    require(are_texts and {*marks, *padded} <= columns.keys(), "bad marks for missing values")
    rules, marks = tuple(map(rule, document["rules"])), {name: tuple(listed) for name, listed in marks.items()}
    return Model(columns, decisions, bins, rules, decision(document["default"]), flags, marks, tuple(padded))
