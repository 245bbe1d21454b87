"""A model as a JSON file, and the checks on loading one.

Every value is parsed into its column's type, and reaches SQL only as a quoted constant.
"""

import math
import os
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, get_args

from rsql.errors import InputError, require
from rsql.prepare.bins import Bins
from rsql.rules.models.model import ClassCounts, ListModel, Model, ScorecardModel, flag_words, rarer_of_two
from rsql.rules.models.rule import MAX_RULES, OPERATORS, Condition, Rule
from rsql.rules.models.scorecard import ScoreRule
from rsql.values import spelling, stored
from rsql.values.kinds import NUMBERS, ORDERED, Kind

# What happens where several rules match a row, which tells the two kinds of model apart.
FIRST_RULE, ADD_POINTS = "first rule", "add points"

_Json = dict[str, Any]


def model_document(model: Model) -> _Json:
    shared = {
        "format": stored.MODEL_FORMAT,
        "version": stored.MODEL_VERSION,
        "columns": model.columns,
        "decisions": model.decisions,
        "cuts": {name: bins.cuts for name, bins in model.bins.items()},
        "labels": {name: bins.names for name, bins in model.bins.items() if bins.names},
        "kinds": {name: bins.kind for name, bins in model.bins.items()},
        "flags": model.flags,
        **({"marks": model.marks} if model.marks else {}),
        **({"padded": model.padded} if model.padded else {}),
        "rows": model.rows,
        "classes": _listed(model.classes),
        "class": model.class_,
    }
    if isinstance(model, ScorecardModel):
        base = [{"decision": decision, "points": points} for decision, points in model.base.items()]
        return shared | {"conflicts": ADD_POINTS, "base": base, "rules": model.rules}
    assert isinstance(model, ListModel)
    assert model.decided is not None
    *decided, rest = map(_listed, model.decided)
    rules = [rule._asdict() | {"decided": counts} for rule, counts in zip(model.rules, decided, strict=True)]
    return shared | {"conflicts": FIRST_RULE, "default": model.default, "default_decided": rest, "rules": rules}


def _listed(counts: ClassCounts) -> list[_Json]:
    return [{"decision": decision, "rows": rows} for decision, rows in counts.items()]


def load_model(path: str | os.PathLike[str]) -> Model:
    document, name = stored.load(path, "model"), os.fspath(path)
    require(document.get("format") == stored.MODEL_FORMAT and "version" in document, f"{name} is not an rsql model")
    try:
        return _ModelReader(document).model()
    except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError, InputError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"the model file {name} is damaged: {cause}") from error


class _ModelReader:
    def __init__(self, document: _Json) -> None:
        self.document = document
        self.columns, self.decisions, self.kinds = (
            dict(document[key].items()) for key in ("columns", "decisions", "kinds")
        )
        known = {*self.columns.values(), *self.decisions.values(), *self.kinds.values()} <= set(get_args(Kind))
        require(known and bool(self.decisions), "bad column types")
        require(isinstance(document["rules"], list) and len(document["rules"]) <= MAX_RULES, "bad list of rules")

    def model(self) -> Model:
        is_first_version, conflicts = self.document["version"] == 1, self.document["conflicts"]
        if conflicts == ADD_POINTS and not is_first_version:
            return self._scorecard()
        require(conflicts == FIRST_RULE, "unknown conflict resolution")
        return self._list_of_version_1() if is_first_version else self._list()

    def _list(self) -> ListModel:
        entries, training = self.document["rules"], self._training()
        rules = tuple(self._rule(entry, _count(entry["decides"]), _count(entry["right"])) for entry in entries)
        decided = tuple(map(self._class_counts, [*(e["decided"] for e in entries), self.document["default_decided"]]))
        in_all: Counter[Any] = Counter()
        for counts in decided:
            in_all.update(counts)
        require(in_all == training["classes"], "the rows that the rules decide do not add up to the classes")
        for rule, counts in zip(rules, decided, strict=False):
            agrees = (rule.decides, rule.right) == (sum(counts.values()), counts.get(rule.decision, 0))
            require(agrees and rule.decides <= rule.matches, "a rule's counts disagree")
        default = self._decision(self.document["default"])
        require({default, *(rule.decision for rule in rules)} <= in_all.keys(), "a decision is not among the classes")
        return ListModel(**self._reading(), **training, rules=rules, default=default, decided=decided)

    def _list_of_version_1(self) -> ListModel:
        """It has only each rule's figures on all the rows that it matches. Those imply the sizes of its class."""
        rules = tuple(self._rule(entry, entry["matches"], entry["support"]) for entry in self.document["rules"])
        default = self._decision(self.document["default"])
        rows = round(rules[0].support / rules[0].strength) if rules else 1
        sizes = {rule.decision: round(rule.support / rule.coverage) for rule in rules}
        sizes.setdefault(default, max(rows - sum(sizes.values()), 1))
        require(min(rows, *sizes.values()) > 0, "a rule's counts disagree")
        classes = {decision: sizes[decision] for decision in sorted(sizes, key=spelling.order)}
        return ListModel(
            **self._reading(),
            rows=max(rows, sum(sizes.values())),
            classes=classes,
            class_=rarer_of_two(classes) if rules else None,  # with no rule, it has no counts at all
            rules=rules,
            default=default,
            decided=None,
        )

    def _scorecard(self) -> ScorecardModel:
        training = self._training()
        classes = training["classes"]

        def scored_class(entry: _Json) -> Any:
            return None if entry["decision"] is None else self._decision(entry["decision"])

        base = {scored_class(entry): _points(entry["points"]) for entry in self.document["base"]}
        if classes:
            fits = base.keys() <= classes.keys() and len(base) == (len(classes) if len(classes) > 2 else 1)
            require(fits and len(classes) > 1, "the base does not fit the classes")
        else:
            [kind] = self.decisions.values()
            require(list(base) == [None] and kind in NUMBERS, "the base does not fit a numeric outcome")
        rules = tuple(
            ScoreRule(self._conditions(entry), _points(entry["points"]), _count(entry["matches"]), scored_class(entry))
            for entry in self.document["rules"]
        )
        require(all(rule.decision in base for rule in rules), "a rule's points are for a class with no base")
        require(all(rule.matches <= training["rows"] for rule in rules), "a rule's counts disagree")
        return ScorecardModel(**self._reading(), **training, rules=rules, base=base)

    def _reading(self) -> _Json:
        """The fields of a model that say how to read a table."""
        document, columns = self.document, self.columns
        cuts, labels = stored.cuts_and_labels(document, "it")
        bins = {name: Bins.given(name, self.kinds[name], listed, labels.get(name)) for name, listed in cuts.items()}
        flags = {name: words for name, listed in document.get("flags", {}).items() if (words := flag_words(listed))}
        require(len(flags) == len(document.get("flags", ())) and all(columns[n] == "text" for n in flags), "bad flags")
        marks, padded = document.get("marks", {}), document.get("padded", [])
        are_texts = all(isinstance(m, list) and all(isinstance(t, str) for t in m) for m in (*marks.values(), padded))
        require(are_texts and {*marks, *padded} <= columns.keys(), "bad marks for missing values")
        return {
            "columns": columns,
            "decisions": self.decisions,
            "bins": bins,
            "flags": flags,
            "marks": {name: tuple(listed) for name, listed in marks.items()},
            "padded": tuple(padded),
        }

    def _training(self) -> _Json:
        """The fields of a model that describe its training rows."""
        rows, classes = _count(self.document["rows"]), self._class_counts(self.document["classes"])
        require(rows > 0 and sum(classes.values()) in (0, rows), "the classes do not add up to the rows")
        class_ = None if self.document["class"] is None else self._decision(self.document["class"])
        require(class_ is None or class_ in classes, "a decision is not among the classes")
        return {"rows": rows, "classes": classes, "class_": class_}

    def _class_counts(self, entries: Sequence[_Json]) -> ClassCounts:
        counts = {self._decision(entry["decision"]): _count(entry["rows"]) for entry in entries}
        require(isinstance(entries, list) and len(counts) == len(entries) and all(counts.values()), "bad class counts")
        return counts

    def _decision(self, value: Any) -> Any:
        several = len(self.decisions) > 1
        parts = zip(value if several else [value], self.decisions.items(), strict=True)
        parsed = tuple(_scalar(part, kind, name) for part, (name, kind) in parts)
        return parsed if several else parsed[0]

    def _rule(self, entry: _Json, decides: int, right: int) -> Rule:
        support, matches = entry["support"], entry["matches"]
        confidence, coverage, strength, lift = (
            Fraction(entry[key]["numerator"], entry[key]["denominator"])
            for key in ("confidence", "coverage", "strength", "lift")
        )
        require(0 < support <= matches and confidence == Fraction(support, matches), "a rule's counts disagree")
        conditions, decision = self._conditions(entry), self._decision(entry["decision"])
        return Rule(conditions, decision, support, matches, confidence, coverage, strength, lift, decides, right)

    def _conditions(self, rule: _Json) -> tuple[Condition, ...]:
        require(isinstance(rule["conditions"], list), "bad conditions")
        return tuple(map(self._condition, rule["conditions"]))

    def _condition(self, entry: _Json) -> Condition:
        name, operator, value = entry["attribute"], entry["operator"], entry["value"]
        require(operator in OPERATORS, f"unknown operator {operator!r}")
        listed, kind = operator.endswith("in"), self.columns[name]
        require(isinstance(value, list) == listed and value != [], f"bad value for {name!r}")
        require(operator[0] not in "<>" or (value is not None and kind in ORDERED), f"bad range on {name!r}")
        parsed = tuple(None if item is None else _scalar(item, kind, name) for item in (value if listed else [value]))
        return Condition(name, operator, parsed if listed else parsed[0])


def _scalar(value: Any, kind: Kind, name: str) -> Any:
    require(isinstance(value, str | int | float), f"bad value for {name!r}")
    return spelling.parse(value, kind, name)


def _count(value: Any) -> int:
    require(type(value) is int and value >= 0, "bad count of rows")
    return int(value)


def _points(value: Any) -> float:
    require(type(value) in (int, float) and math.isfinite(value), "bad points")
    return float(value)
