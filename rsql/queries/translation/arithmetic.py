"""Arithmetic and rounding."""

import math
from decimal import Decimal

from sqlglot import exp

from rsql.queries.translation.dates import shifted
from rsql.queries.translation.translator import EXACT, NUMERIC, Constructs, Node, Term, Translator

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}


def _negation(translator: Translator, node: Node) -> Term:
    term = translator.term(node.this, *NUMERIC)
    if term.constant is None:
        return Term(f"(-{term.sql})", term.kind)
    value = term.constant
    return translator.constant(value.copy_negate() if isinstance(value, Decimal) else -value, term.kind)


def _numbers(translator: Translator, node: Node, *kinds: str) -> tuple[list[Term], str]:
    return translator.alike(node, [translator.term(operand, *kinds) for operand in (node.this, node.expression)])


def _arithmetic(translator: Translator, node: Node) -> Term:
    operator = _ARITHMETIC[type(node)]
    if isinstance(node.expression, exp.Interval) and operator != "*":
        return shifted(translator, node, operator)
    (left, right), kind = _numbers(translator, node, *NUMERIC)
    return Term(f"({left.sql} {operator} {right.sql})", kind)


def _division(translator: Translator, node: Node) -> Term:
    (left, right), kind = _numbers(translator, node, *NUMERIC)
    if isinstance(node, exp.IntDiv) or (translator.source.truncates_division and kind == "integer"):
        translator.require(kind == "integer", node)
        return Term(translator.write.quotient(left.sql, right.sql), "integer")
    # Each engine gives a decimal quotient its own number of digits. DuckDB's is always a double.
    translator.require(kind != "decimal" or translator.source.divides_as_doubles, node, "the division of decimals")
    over, under = translator.double(left), translator.double(right)
    if not translator.source.divides_as_doubles or right.constant:
        return Term(f"({over} / {under})", "float")
    # Dividing by zero must give an infinity, where most engines would fail.
    if translator.target.ieee_division:
        return Term(translator.target.ieee_division.format(over, under), "float")
    infinite = f"{over} * {translator.write.literal(math.inf)}"
    if right.kind == "float":
        infinite += f" * CASE WHEN CAST({under} AS {translator.write.text_type}) LIKE '-%' THEN -1 ELSE 1 END"
    return Term(f"CASE WHEN {under} = 0 THEN {infinite} ELSE {over} / NULLIF({under}, 0) END", "float")


def _remainder(translator: Translator, node: Node) -> Term:
    (left, right), kind = _numbers(translator, node, *EXACT)
    return Term(f"MOD({left.sql}, {right.sql})", kind)


def _absolute(translator: Translator, node: Node) -> Term:
    term = translator.term(node.this, *NUMERIC)
    return Term(f"ABS({term.sql})", term.kind)


def _rounding(translator: Translator, node: Node) -> Term:
    function, digits = node.key.upper(), node.args.get("decimals")
    if function == "ROUND":  # engines round a float's halves differently
        term = translator.term(node.this, "decimal")
        return Term(f"ROUND({term.sql}, {translator.count(digits, 0) if digits else 0})", "decimal")
    # Spark's FLOOR and CEIL give a BIGINT, which cannot hold every float. From 2^52 on, floats are whole.
    term = translator.term(node.this, "decimal", *(() if translator.source.floors_to_bigint else ("float",)))
    translator.require(not digits and not node.args.get("to"), node)
    whole = f"{function}({term.sql})"
    if term.kind == "float" and translator.target.floors_to_bigint:
        whole = f"CASE WHEN ABS({term.sql}) < {2**52} THEN {whole} ELSE {term.sql} END"
    return Term(whole, term.kind)


CONSTRUCTS: Constructs = {
    exp.Neg: _negation,
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys([exp.Div, exp.IntDiv], _division),
    exp.Mod: _remainder,
    exp.Abs: _absolute,
    **dict.fromkeys([exp.Round, exp.Floor, exp.Ceil], _rounding),
}
