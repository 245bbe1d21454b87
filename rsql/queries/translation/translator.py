"""What every construct is translated with: its operands' kinds, constants, and refusals."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple, NoReturn

from sqlglot import exp

from rsql.errors import InputError
from rsql.queries.dialect import Dialect

Node = Any  # a sqlglot expression, whose arguments have no static types

EXACT = ("integer", "decimal")
NUMERIC = (*EXACT, "float")
LOCAL_TIMES = ("date", "timestamp")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d(:\d\d)?)?)?")
# The arguments of sqlglot's nodes that the constructs take into account. Any other may change the meaning.
_UNDERSTOOD = {
    *("this", "expression", "expressions", "table", "is_string", "negate", "low", "high", "query", "ifs", "default"),
    *("true", "false", "to", "typed", "safe", "coalesce", "ignore_nulls", "decimals", "position", "start", "length"),
    *("date_part", "is_nvl", "big_int", "zero_start", "negative_length_returns_empty"),
}


class Term(NamedTuple):
    """An expression in the dialect that is written."""

    sql: str
    kind: str  # a column's kind; "null"; or "folded" for text in one case, on which engines agree only within ASCII
    constant: Any = None


class Translator:
    """Translates the expressions of `text` from the dialect `read` to the dialect `write`."""

    def __init__(self, text: str, read: Dialect, write: Dialect, constructs: "Constructs") -> None:
        if read.semantics is None or write.semantics is None:
            raise InputError(
                f"cannot translate SQL from {read.name} to {write.name}: compute it in a view, or leave it out"
            )
        self.text, self.read, self.write, self.constructs = text, read, write, constructs
        self.source, self.target = read.semantics, write.semantics

    def require(self, holds: object, node: Node, what: str = "") -> None:
        if not holds:
            self.refuse(node, what)

    def refuse(self, node: Node, what: str = "") -> NoReturn:
        if isinstance(node, exp.Func) and "start" in node.meta:  # sqlglot renames functions
            name = self.text[node.meta["start"] : node.meta["end"] + 1] + "()"
        else:
            name = node.sql(self.read.sqlglot_name, comments=False)
        raise InputError(
            f"cannot translate {what + ' in ' if what else ''}{' '.join(name.split())} from {self.read.name} "
            f"to {self.write.name}: it may mean something else there; compute it in a view, or leave it out"
        )

    def only(self, node: Node, arguments: Any) -> None:
        for name, value in node.args.items():
            self.require(not value or name in arguments, value if isinstance(value, exp.Expr) else node)

    def term(self, node: Node, *kinds: str) -> Term:
        """The translation, which must be of one of `kinds` if any are given."""
        self.require(type(node) in self.constructs, node)
        self.only(node, _UNDERSTOOD)
        term = self.constructs[type(node)](self, node)
        if kinds and term.kind not in (*kinds, "null"):
            self.refuse(node if term.kind == "folded" else node.parent or node, self.described([term]))
        return term

    def condition(self, node: Node) -> str:
        return self.term(node, "boolean").sql

    def described(self, terms: Sequence[Term]) -> str:
        kinds = dict.fromkeys("case-folded text" if t.kind == "folded" else t.kind for t in terms if t.kind != "null")
        return f"the use of {' with '.join(kinds)} values"

    def constant(self, value: Any, kind: str) -> Term:
        sql = self.write.literal(value)
        return Term(f"({sql})" if sql.startswith("-") else sql, kind, value)

    def double(self, term: Term) -> str:
        return term.sql if term.kind == "float" else f"CAST({term.sql} AS {self.write.double_type})"

    def as_kind(self, term: Term, kind: str, node: Node) -> Term:
        """A quoted constant as the date or number that it meets. Only spellings that all engines read alike."""
        text = term.constant
        if kind in NUMERIC:
            self.require(re.fullmatch(r"-?\d{1,18}", text), node, "text used as a number")
            return self.constant(int(text), "integer")
        try:
            moment = datetime.fromisoformat(text if _ISO_TIME.fullmatch(text) else "")
        except ValueError:
            self.refuse(node, "a date that is not written as YYYY-MM-DD")
        self.require(moment.tzinfo or kind != "instant", node, "a time with no offset such as +00:00")
        self.require(kind == "instant" or not moment.tzinfo, node, "a time zone")
        if kind == "date":
            self.require(len(text) == len(date.min.isoformat()), node, "a time of day used as a date")
            return self.constant(moment.date(), kind)
        # A zoned constant is written as UTC, and `compared` brings what it meets to UTC too.
        return self.constant(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, kind)

    def alike(self, node: Node, terms: Sequence[Term], *also: str) -> tuple[list[Term], str]:
        """Terms that meet in one expression, and the kind that they share."""
        kinds = {term.kind for term in terms} - {"null"}
        typed = [kind for kind in ("float", *EXACT, "instant", "timestamp", "date") if kind in kinds]
        if typed:
            terms = [self.as_kind(t, typed[0], node) if isinstance(t.constant, str) else t for t in terms]
            kinds = {term.kind for term in terms} - {"null"}
        for family in (("null",), NUMERIC, LOCAL_TIMES, ("text",), ("boolean",), *((kind,) for kind in also)):
            if kinds <= set(family):
                return list(terms), max(kinds, key=family.index, default="null")
        self.refuse(node, self.described(terms))

    def count(self, node: Node, least: int) -> int:
        count = self.term(node).constant
        self.require(type(count) is int and count >= least, node.parent)
        return int(count)


# For each class of node that can be translated, the function that does it.
Constructs = Mapping[Any, Callable[[Translator, Node], Term]]
