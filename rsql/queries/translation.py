"""A user's expression in another dialect: only constructs known to keep their meaning. Any other is refused.

sqlglot parses, but does not write: it cannot know types, and passes through what it does not understand.
"""

import math
import re
import struct
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

from sqlglot import exp

from rsql.errors import InputError
from rsql.queries.dialect import Dialect
from rsql.queries.text import chained

Node = Any  # a sqlglot expression, whose arguments have no static types

EXACT = ("integer", "decimal")
NUMERIC = (*EXACT, "float")
LOCAL_TIMES = ("date", "timestamp")
_UNORDERED_NAN = ("bigquery", "trino")  # the others take NaN as the greatest number, and equal to itself
_NO_FLOAT32 = ("bigquery", "snowflake")
_SKIP_NULL_IN_GREATEST = ("duckdb", "postgres", "spark")
_ORDERINGS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", **_ORDERINGS}
_NULL_SAFE = {exp.NullSafeEQ: "IS NOT DISTINCT FROM", exp.NullSafeNEQ: "IS DISTINCT FROM"}
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
_AFFIXES = {exp.StartsWith: "{}%", exp.EndsWith: "%{}", exp.Contains: "%{}%"}
_DATE_PARTS, _TIME_PARTS = ("YEAR", "QUARTER", "MONTH", "DAY"), ("HOUR", "MINUTE")
_INTERVAL_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d(:\d\d)?)?)?")
# DuckDB trims every Unicode space separator; PostgreSQL and Spark, only the plain space.
_SPACES = "".join(map(chr, (0x20, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)))
# The arguments of sqlglot's nodes that the methods below take into account. Any other may change the meaning.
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
    """Translates the expressions of `text`, whose names `column` resolves."""

    def __init__(self, text: str, read: Dialect, write: Dialect, column: Callable[[Node], Term]) -> None:
        self.text, self.read, self.write, self.column = text, read, write, column

    def require(self, holds: object, node: Node, what: str = "") -> None:
        if not holds:
            self.refuse(node, what)

    def refuse(self, node: Node, what: str = "") -> NoReturn:
        if isinstance(node, exp.Func) and "start" in node.meta:  # sqlglot renames functions
            name = self.text[node.meta["start"] : node.meta["end"] + 1] + "()"
        else:
            name = node.sql(self.read.name, comments=False)
        raise InputError(
            f"cannot translate {what + ' in ' if what else ''}{' '.join(name.split())} from {self.read.name} "
            f"to {self.write.name}: it may mean something else there; compute it in a view, or leave it out"
        )

    def only(self, node: Node, arguments: Any) -> None:
        for name, value in node.args.items():
            self.require(not value or name in arguments, value if isinstance(value, exp.Expr) else node)

    def term(self, node: Node, *kinds: str) -> Term:
        """The translation, which must be of one of `kinds` if any are given."""
        method = _METHODS.get(type(node))
        self.require(method, node)
        self.only(node, _UNDERSTOOD)
        term: Term = getattr(self, str(method))(node)
        if kinds and term.kind not in (*kinds, "null"):
            self.refuse(node if term.kind == "folded" else node.parent or node, self._described([term]))
        return term

    def condition(self, node: Node) -> str:
        return self.term(node, "boolean").sql

    def _described(self, terms: Sequence[Term]) -> str:
        kinds = dict.fromkeys("case-folded text" if t.kind == "folded" else t.kind for t in terms if t.kind != "null")
        return f"the use of {' with '.join(kinds)} values"

    def _constant(self, value: Any, kind: str) -> Term:
        sql = self.write.literal(value)
        return Term(f"({sql})" if sql.startswith("-") else sql, kind, value)

    def _double(self, term: Term) -> str:
        return term.sql if term.kind == "float" else f"CAST({term.sql} AS {self.write.double_type})"

    def _literal(self, node: Node) -> Term:
        if isinstance(node, exp.Null):
            return Term("NULL", "null")
        if isinstance(node, exp.Boolean):
            return self._constant(node.this, "boolean")
        if node.is_string:
            return self._constant(node.this, "text")
        self.require(re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", node.this), node)
        if node.this.isdigit() and int(node.this) < 2**63:
            return self._constant(int(node.this), "integer")
        if "e" in node.this.lower() and self.read.name != "postgres":
            return self._constant(float(node.this), "float")
        return self._constant(Decimal(node.this), "decimal")

    def _as_kind(self, term: Term, kind: str, node: Node) -> Term:
        """A quoted constant as the date or number that it meets. Only spellings that all engines read alike."""
        text = term.constant
        if kind in NUMERIC:
            self.require(re.fullmatch(r"-?\d{1,18}", text), node, "text used as a number")
            return self._constant(int(text), "integer")
        try:
            moment = datetime.fromisoformat(text if _ISO_TIME.fullmatch(text) else "")
        except ValueError:
            self.refuse(node, "a date that is not written as YYYY-MM-DD")
        self.require(moment.tzinfo or kind != "instant", node, "a time with no offset such as +00:00")
        self.require(kind == "instant" or not moment.tzinfo, node, "a time zone")
        if kind == "date":
            self.require(len(text) == len(date.min.isoformat()), node, "a time of day used as a date")
            return self._constant(moment.date(), kind)
        # A zoned constant is written as UTC, and `_compared` brings what it meets to UTC too.
        return self._constant(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, kind)

    def alike(self, node: Node, terms: Sequence[Term], *also: str) -> tuple[list[Term], str]:
        """Terms that meet in one expression, and the kind that they share."""
        kinds = {term.kind for term in terms} - {"null"}
        typed = [kind for kind in ("float", *EXACT, "instant", "timestamp", "date") if kind in kinds]
        if typed:
            terms = [self._as_kind(t, typed[0], node) if isinstance(t.constant, str) else t for t in terms]
            kinds = {term.kind for term in terms} - {"null"}
        for family in (("null",), NUMERIC, LOCAL_TIMES, ("text",), ("boolean",), *((kind,) for kind in also)):
            if kinds <= set(family):
                return list(terms), max(kinds, key=family.index, default="null")
        self.refuse(node, self._described(terms))

    def _compared(self, node: Node, operands: Sequence[Node], ordering: bool = False) -> list[Term]:
        terms = [self.term(operand) for operand in operands]
        kinds, varying = {term.kind for term in terms}, [t for t in terms if t.constant is None and t.kind != "null"]
        if "folded" in kinds:
            plain = len(varying) == 1 and all(str(term.constant).isascii() for term in terms)
            self.require(plain and not ordering, node, "a change of case, other than to match an ASCII constant,")
            terms = [term._replace(kind="text") if term.kind == "folded" else term for term in terms]
        if "float32" in kinds and len(varying) == 1:
            terms = [self._beside_float32(term, node) for term in terms]
        terms, kind = self.alike(node, terms, "instant")
        if kind == "instant":
            return [t._replace(sql=self.write.comparable(t.sql, "instant")) if t in varying else t for t in terms]
        if kind == "text" and ordering:
            # Two columns may be enums, which are ordered as they were declared.
            self.require(self.read.name != "postgres" and len(varying) < 2, node, "the order of text")
            if self.write.name == "postgres":
                terms[0] = Term(self.write.comparable(terms[0].sql, "text"), "text")
        return terms

    def _beside_float32(self, term: Term, node: Node) -> Term:
        """DuckDB rounds an exact constant to the float32 that it meets; the others widen the float32."""
        if term.kind == "float32":
            return Term(self._double(term), "float")
        if term.kind == "null":
            return term
        self.require(term.kind in NUMERIC and abs(term.constant) < 1e38, node, "a float32")
        [rounded] = struct.unpack("f", struct.pack("f", term.constant))
        if rounded == term.constant:
            return term
        # In a list the constants take one type, which depends on the engine.
        settled = not isinstance(node, exp.In) or self.read.name != "postgres"
        self.require(settled and term.kind != "float" and self.write.name not in _NO_FLOAT32, node, "a float32")
        return self._constant(rounded, "float") if self.read.name == "duckdb" else term

    def _comparing(self, left: Term, operator: str, right: Term) -> str:
        plain = f"({left.sql} {operator} {right.sql})"
        unsure = [term.kind == "float" and term.constant is None for term in (left, right)]
        if self.write.name not in _UNORDERED_NAN or not any(unsure):
            return plain
        one, other = (f"IS_NAN({self._double(term)})" for term in (left, right))
        if left.constant is None and right.constant is None:
            return f"IF({one} OR {other}, {one} {operator} {other}, {plain})"
        holds_for_nan = operator in ((">", ">=") if unsure[0] else ("<", "<="))
        return f"({plain} OR {one if unsure[0] else other})" if holds_for_nan else plain

    def _comparison(self, node: Node) -> Term:
        left, right = self._compared(node, [node.this, node.expression], type(node) in _ORDERINGS)
        if type(node) in _COMPARISONS:
            return Term(self._comparing(left, _COMPARISONS[type(node)], right), "boolean")
        return Term(f"({left.sql} {_NULL_SAFE[type(node)]} {right.sql})", "boolean")

    def _between(self, node: Node) -> Term:
        value, low, high = self._compared(node, [node.this, node.args["low"], node.args["high"]], True)
        return Term(f"({self._comparing(value, '>=', low)} AND {self._comparing(value, '<=', high)})", "boolean")

    def _in(self, node: Node) -> Term:
        self.require(node.expressions, node)
        value, *listed = self._compared(node, [node.this, *node.expressions])
        if any(term.constant is None and term.kind != "null" for term in listed):
            return Term(chained("OR", [self._comparing(value, "=", term) for term in listed]), "boolean")
        return Term(f"({value.sql} IN ({', '.join(term.sql for term in listed)}))", "boolean")

    def _is(self, node: Node) -> Term:
        if isinstance(node.expression, exp.Null):
            value = self.term(node.this)
            self.require(value.kind != "nested", node, self._described([value]))
            test = f"({value.sql} IS NULL)"
        else:
            self.require(isinstance(node.expression, exp.Boolean), node)
            test = f"COALESCE({'' if node.expression.this else 'NOT '}{self.condition(node.this)}, FALSE)"
        return Term(f"(NOT {test})" if node.args.get("negate") else test, "boolean")

    def _connective(self, node: Node) -> Term:
        return Term(chained(node.key.upper(), [self.condition(part) for part in node.flatten()]), "boolean")

    def _not(self, node: Node) -> Term:
        return Term(f"(NOT {self.condition(node.this)})", "boolean")

    def _parenthesis(self, node: Node) -> Term:
        return self.term(node.this)

    def _pattern(self, node: Node) -> str:
        pattern = self.term(node, "text").constant
        self.require(isinstance(pattern, str), node.parent, "a pattern that is not a constant")
        return str(pattern)

    def _like(self, node: Node) -> Term:
        escape = "" if self.read.name == "duckdb" else "\\"
        if isinstance(node, exp.Escape):
            escape, node = self._pattern(node.expression), node.this
            self.require(isinstance(node, exp.Like | exp.ILike) and len(escape) <= 1, node.parent)
        value, pattern = self.term(node.this, "text", "folded"), self._pattern(node.expression)
        # BigQuery has no ESCAPE clause. Elsewhere "!" is safer than a backslash, which strings treat specially.
        mark = "\\" if self.write.name == "bigquery" else "!"

        def exactly(text: str) -> str:
            return "".join(mark + letter if letter in ("%", "_", mark) else letter for letter in text)

        if type(node) in _AFFIXES:
            written = _AFFIXES[type(node)].format(exactly(pattern))
        else:
            parts = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
            self.require(escape not in parts, node, "a pattern that ends in its escape")
            written = "".join(part if part in ("%", "_") else exactly(part[-1]) for part in parts)
        if isinstance(node, exp.ILike):
            value, written = self._folded(value, "LOWER"), written.lower()
        self.require(value.kind != "folded" or pattern.isascii(), node, "a change of case outside ASCII")
        clause = " ESCAPE '!'" if mark == "!" and re.search(r"[!\\]", written) else ""
        operator = "NOT LIKE" if node.args.get("negate") else "LIKE"
        return Term(f"({value.sql} {operator} {self.write.string(written)}{clause})", "boolean")

    def _folded(self, term: Term, function: str) -> Term:
        """İ and ß change case to one letter in DuckDB and PostgreSQL's usual locales, and to two in Spark."""
        if isinstance(term.constant, str) and term.constant.isascii():
            return self._constant(getattr(term.constant, function.lower())(), "text")
        letter, one, two = ("İ", "i", "İ".lower()) if function == "LOWER" else ("ß", "ẞ", "SS")
        change = ", ".join(map(self.write.string, (letter, two if self.read.name == "spark" else one)))
        return Term(f"{function}(REPLACE({term.sql}, {change}))", "folded")

    def _case_change(self, node: Node) -> Term:
        return self._folded(self.term(node.this, "text"), node.key.upper())

    def _trim(self, node: Node) -> Term:
        value = self.term(node.this, "text", "folded")
        self.require(not node.expression, node)
        both = "BTRIM" if self.write.name in ("postgres", "spark") else "TRIM"
        side = node.args.get("position")
        spaces = self.write.string(_SPACES if self.read.name == "duckdb" else " ")
        if side in ("LEADING", "TRAILING") and self.write.name in ("spark", "trino"):
            return Term(f"TRIM({side} {spaces} FROM {value.sql})", value.kind)
        return Term(f"{ {'LEADING': 'LTRIM', 'TRAILING': 'RTRIM'}.get(side, both) }({value.sql}, {spaces})", value.kind)

    def _length(self, node: Node) -> Term:
        return Term(f"LENGTH({self.term(node.this, 'text').sql})", "integer")

    def _count(self, node: Node, least: int) -> int:
        count = self.term(node).constant
        self.require(type(count) is int and count >= least, node.parent)
        return int(count)

    def _substring(self, node: Node) -> Term:
        start, length = (1, node.expression) if isinstance(node, exp.Left) else (None, node.args.get("length"))
        self.require(start or node.args.get("start"), node)
        span = f"{start or self._count(node.args['start'], 1)}" + (f", {self._count(length, 0)}" if length else "")
        return Term(f"SUBSTR({self.term(node.this, 'text').sql}, {span})", "text")

    def _concatenation(self, node: Node) -> Term:
        parts = [self.term(part, "text") for part in node.expressions or [node.this, node.expression]]
        # Spark joins adjacent strings, and newer versions take 'it''s' as it's: sqlglot cannot tell which.
        self.require("start" in node.meta or isinstance(node, exp.DPipe), node, "adjacent strings")
        joined = [f"COALESCE({part.sql}, '')" if node.args.get("coalesce") else part.sql for part in parts]
        return Term(chained("||", joined), "text")

    def _negation(self, node: Node) -> Term:
        term = self.term(node.this, *NUMERIC)
        if term.constant is None:
            return Term(f"(-{term.sql})", term.kind)
        value = term.constant
        return self._constant(value.copy_negate() if isinstance(value, Decimal) else -value, term.kind)

    def _numbers(self, node: Node, *kinds: str) -> tuple[list[Term], str]:
        return self.alike(node, [self.term(operand, *kinds) for operand in (node.this, node.expression)])

    def _arithmetic(self, node: Node) -> Term:
        operator = _ARITHMETIC[type(node)]
        if isinstance(node.expression, exp.Interval) and operator != "*":
            return self._shifted(node, operator)
        (left, right), kind = self._numbers(node, *NUMERIC)
        return Term(f"({left.sql} {operator} {right.sql})", kind)

    def _division(self, node: Node) -> Term:
        (left, right), kind = self._numbers(node, *NUMERIC)
        if isinstance(node, exp.IntDiv) or (self.read.name == "postgres" and kind == "integer"):
            self.require(kind == "integer", node)
            spellings = {
                "duckdb": "({0} // {1})",
                "spark": "({0} DIV {1})",
                "snowflake": "(({0} - MOD({0}, {1})) / {1})",
            }
            form = "({0} / {1})" if self.write.name == "trino" else spellings.get(self.write.name, "DIV({0}, {1})")
            return Term(form.format(left.sql, right.sql), "integer")
        # Each engine gives a decimal quotient its own number of digits. DuckDB's is always a double.
        self.require(kind != "decimal" or self.read.name == "duckdb", node, "the division of decimals")
        over, under = self._double(left), self._double(right)
        if self.read.name != "duckdb" or right.constant or self.write.name == "trino":
            return Term(f"({over} / {under})", "float")
        # Dividing by zero gives an infinity in DuckDB and Trino, and an error elsewhere.
        if self.write.name == "bigquery":
            return Term(f"IEEE_DIVIDE({over}, {under})", "float")
        infinite = f"{over} * {self.write.literal(math.inf)}"
        if right.kind == "float":
            infinite += f" * CASE WHEN CAST({under} AS {self.write.text_type}) LIKE '-%' THEN -1 ELSE 1 END"
        return Term(f"CASE WHEN {under} = 0 THEN {infinite} ELSE {over} / NULLIF({under}, 0) END", "float")

    def _remainder(self, node: Node) -> Term:
        (left, right), kind = self._numbers(node, *EXACT)
        return Term(f"MOD({left.sql}, {right.sql})", kind)

    def _absolute(self, node: Node) -> Term:
        term = self.term(node.this, *NUMERIC)
        return Term(f"ABS({term.sql})", term.kind)

    def _rounding(self, node: Node) -> Term:
        function, digits = node.key.upper(), node.args.get("decimals")
        if function == "ROUND":  # engines round a float's halves differently
            term = self.term(node.this, "decimal")
            return Term(f"ROUND({term.sql}, {self._count(digits, 0) if digits else 0})", "decimal")
        # Spark's FLOOR and CEIL give a BIGINT, which cannot hold every float. From 2^52 on, floats are whole.
        term = self.term(node.this, "decimal", *(() if self.read.name == "spark" else ("float",)))
        self.require(not digits and not node.args.get("to"), node)
        whole = f"{function}({term.sql})"
        if term.kind == "float" and self.write.name == "spark":
            whole = f"CASE WHEN ABS({term.sql}) < {2**52} THEN {whole} ELSE {term.sql} END"
        return Term(whole, term.kind)

    def _choice(self, node: Node) -> Term:
        terms, kind = self.alike(node, [self.term(operand) for operand in (node.this, *node.expressions)])
        if not isinstance(node, exp.Coalesce):
            self.require(self.write.name in _SKIP_NULL_IN_GREATEST and kind != "text", node)
        return Term(f"{node.key.upper()}({', '.join(t.sql for t in terms)})", kind) if terms[1:] else terms[0]

    def _null_if(self, node: Node) -> Term:
        value = self.term(node.this, *NUMERIC, *LOCAL_TIMES, "text", "boolean")
        left, right = self._compared(node, [node.this, node.expression])
        # PostgreSQL gives the result the type of both arguments, the others that of the first.
        self.require(self.read.name != "postgres" or right.kind in (value.kind, "integer"), node)
        return Term(f"CASE WHEN {self._comparing(left, '=', right)} THEN NULL ELSE {value.sql} END", value.kind)

    def _case(self, node: Node) -> Term:
        def test(branch: Node) -> str:
            if branch is node or not node.this:
                return self.condition(branch.this)
            left, right = self._compared(node, [node.this, branch.this])
            return self._comparing(left, "=", right)

        branches = node.args.get("ifs") or [node]
        otherwise = node.args.get("default") or node.args.get("false") or exp.Null()
        outcomes, kind = self.alike(node, [*(self.term(b.args["true"]) for b in branches), self.term(otherwise)])
        cases = "".join(f"WHEN {test(b)} THEN {outcome.sql} " for b, outcome in zip(branches, outcomes, strict=False))
        return Term(f"CASE {cases}ELSE {outcomes[-1].sql} END", kind)

    def _cast(self, node: Node) -> Term:
        term, target = self.term(node.this), "DATE" if isinstance(node, exp.Date) else node.to.this.name
        self.require(not node.expressions and not (isinstance(node, exp.Cast) and node.to.expressions), node)
        # sqlglot reads Spark's CAST as TRY_CAST too, so only the text tells them apart.
        self.require(not isinstance(node, exp.TryCast) or "try_cast" not in self.text.lower(), node)
        if target in ("DATE", "TIMESTAMP", "TIMESTAMPNTZ", "TIMESTAMPTZ"):
            kind = "date" if target == "DATE" else "timestamp"
            if isinstance(term.constant, str):
                # With no offset it is a local time, which stays the same when it meets another local time.
                zoned = target == "TIMESTAMPTZ" and re.search(r":.*[Z+-]", term.constant)
                return self._as_kind(term, "instant" if zoned else kind, node)
            self.require(term.kind in LOCAL_TIMES and target != "TIMESTAMPTZ", node)
            return Term(f"CAST({term.sql} AS {'DATE' if kind == 'date' else self.write.timestamp_type})", kind)
        if target == "DOUBLE" and term.kind in NUMERIC:
            return Term(self._double(term), "float")
        if target in ("TEXT", "VARCHAR") and term.kind in ("integer", "text"):
            return Term(f"CAST({term.sql} AS {self.write.text_type})", "text")
        self.require(target in ("SMALLINT", "INT", "BIGINT") and term.kind in ("integer", "boolean"), node)
        if term.kind == "boolean":
            return Term(f"CASE WHEN {term.sql} THEN 1 WHEN NOT {term.sql} THEN 0 END", "integer")
        return Term(f"CAST({term.sql} AS BIGINT)", "integer")

    def _today(self, node: Node) -> Term:
        self.require(not node.this, node)
        return Term("CURRENT_DATE", "date")

    def _date_part(self, node: Node) -> Term:
        extract = isinstance(node, exp.Extract)
        part, moment = (node.this.name.upper(), node.expression) if extract else (node.key.upper(), node.this)
        self.require(part in (*_DATE_PARTS, *_TIME_PARTS), node)
        if isinstance(moment, exp.TsOrDsToDate) and "start" not in moment.meta:  # sqlglot adds it in Spark
            moment = moment.this
        term = self.term(moment, *(LOCAL_TIMES if part in _DATE_PARTS else ("timestamp",)))
        kind = "integer"
        if self.read.name == "postgres":  # where it is no integer, so that dividing it keeps the fraction
            kind = "float" if node.args.get("date_part") else "decimal"
        cast = self.write.double_type if kind == "float" else "BIGINT"
        return Term(f"CAST(EXTRACT({part} FROM {term.sql}) AS {cast})", kind)

    def _shifted(self, node: Node, operator: str) -> Term:
        moment, interval = self.term(node.this, *LOCAL_TIMES), node.expression
        count, unit = interval.name, interval.text("unit").upper().removesuffix("S")
        self.require(isinstance(interval.this, exp.Literal) and count.isdigit() and unit in _INTERVAL_UNITS, interval)
        spellings = {"snowflake": f"'{count} {unit}'", "bigquery": f"{count} {unit}"}
        span = spellings.get(self.write.name, f"'{count}' {unit}")
        shifted = f"(CAST({moment.sql} AS {self.write.timestamp_type}) {operator} INTERVAL {span})"
        if self.read.name == "spark" and moment.kind == "date":  # there a date stays a date
            self.require(unit in _DATE_PARTS, node)
            return Term(f"CAST({shifted} AS DATE)", "date")
        return Term(shifted, "timestamp")


# Every construct that is translated, and the method that does it.
_CONSTRUCTS: dict[str, list[Any]] = {
    "column": [exp.Column],
    "_literal": [exp.Literal, exp.Boolean, exp.Null],
    "_parenthesis": [exp.Paren],
    "_comparison": [*_COMPARISONS, *_NULL_SAFE],
    "_between": [exp.Between],
    "_in": [exp.In],
    "_is": [exp.Is],
    "_connective": [exp.And, exp.Or],
    "_not": [exp.Not],
    "_like": [exp.Like, exp.ILike, exp.Escape, *_AFFIXES],
    "_case_change": [exp.Lower, exp.Upper],
    "_trim": [exp.Trim],
    "_length": [exp.Length],
    "_substring": [exp.Substring, exp.Left],
    "_concatenation": [exp.DPipe, exp.Concat],
    "_negation": [exp.Neg],
    "_arithmetic": list(_ARITHMETIC),
    "_division": [exp.Div, exp.IntDiv],
    "_remainder": [exp.Mod],
    "_absolute": [exp.Abs],
    "_rounding": [exp.Round, exp.Floor, exp.Ceil],
    "_choice": [exp.Coalesce, exp.Greatest, exp.Least],
    "_null_if": [exp.Nullif],
    "_case": [exp.Case, exp.If],
    "_cast": [exp.Cast, exp.TryCast, exp.Date],
    "_today": [exp.CurrentDate],
    "_date_part": [exp.Extract, exp.Year, exp.Quarter, exp.Month, exp.Day, exp.Hour, exp.Minute],
}
_METHODS = {node: method for method, nodes in _CONSTRUCTS.items() for node in nodes}
