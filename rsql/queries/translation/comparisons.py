"""Comparisons, and AND, OR and NOT."""

import struct
from collections.abc import Sequence

from sqlglot import exp

from rsql.queries.text import chained
from rsql.queries.translation.translator import NUMERIC, Constructs, Node, Term, Translator

_ORDERINGS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_COMPARISONS = {exp.EQ: "=", exp.NEQ: "<>", **_ORDERINGS}
_NULL_SAFE = {exp.NullSafeEQ: "IS NOT DISTINCT FROM", exp.NullSafeNEQ: "IS DISTINCT FROM"}


def compared(translator: Translator, node: Node, operands: Sequence[Node], ordering: bool = False) -> list[Term]:
    terms = [translator.term(operand) for operand in operands]
    kinds, varying = {term.kind for term in terms}, [t for t in terms if t.constant is None and t.kind != "null"]
    if "folded" in kinds:
        plain = len(varying) == 1 and all(str(term.constant).isascii() for term in terms)
        translator.require(plain and not ordering, node, "a change of case, other than to match an ASCII constant,")
        terms = [term._replace(kind="text") if term.kind == "folded" else term for term in terms]
    if "float32" in kinds and len(varying) == 1:
        terms = [_beside_float32(translator, term, node) for term in terms]
    terms, kind = translator.alike(node, terms, "instant")
    if kind == "instant":
        return [t._replace(sql=translator.write.comparable(t.sql, "instant")) if t in varying else t for t in terms]
    if kind == "text" and ordering:
        # Two columns may be enums, which are ordered as they were declared.
        translator.require(not translator.source.orders_text_by_locale and len(varying) < 2, node, "the order of text")
        if translator.target.orders_text_by_locale:
            terms[0] = Term(translator.write.comparable(terms[0].sql, "text"), "text")
    return terms


def _beside_float32(translator: Translator, term: Term, node: Node) -> Term:
    """DuckDB rounds an exact constant to the float32 that it meets; the others widen the float32."""
    if term.kind == "float32":
        return Term(translator.double(term), "float")
    if term.kind == "null":
        return term
    translator.require(term.kind in NUMERIC and abs(term.constant) < 1e38, node, "a float32")
    [rounded] = struct.unpack("f", struct.pack("f", term.constant))
    if rounded == term.constant:
        return term
    # In a list the constants take one type, which depends on the engine.
    settled = not isinstance(node, exp.In) or not translator.source.widens_lists
    translator.require(settled and term.kind != "float" and translator.target.has_float32, node, "a float32")
    return translator.constant(rounded, "float") if translator.source.rounds_to_float32 else term


def comparing(translator: Translator, left: Term, operator: str, right: Term) -> str:
    plain = f"({left.sql} {operator} {right.sql})"
    unsure = [term.kind == "float" and term.constant is None for term in (left, right)]
    if translator.target.orders_nan or not any(unsure):
        return plain
    one, other = (f"IS_NAN({translator.double(term)})" for term in (left, right))
    if left.constant is None and right.constant is None:
        return f"IF({one} OR {other}, {one} {operator} {other}, {plain})"
    holds_for_nan = operator in ((">", ">=") if unsure[0] else ("<", "<="))
    return f"({plain} OR {one if unsure[0] else other})" if holds_for_nan else plain


def _comparison(translator: Translator, node: Node) -> Term:
    left, right = compared(translator, node, [node.this, node.expression], type(node) in _ORDERINGS)
    if type(node) in _COMPARISONS:
        return Term(comparing(translator, left, _COMPARISONS[type(node)], right), "boolean")
    return Term(f"({left.sql} {_NULL_SAFE[type(node)]} {right.sql})", "boolean")


def _between(translator: Translator, node: Node) -> Term:
    value, low, high = compared(translator, node, [node.this, node.args["low"], node.args["high"]], True)
    return Term(
        f"({comparing(translator, value, '>=', low)} AND {comparing(translator, value, '<=', high)})", "boolean"
    )


def in_list(translator: Translator, node: Node) -> Term:
    translator.require(node.expressions, node)
    value, *listed = compared(translator, node, [node.this, *node.expressions])
    if any(term.constant is None and term.kind != "null" for term in listed):
        return Term(chained("OR", [comparing(translator, value, "=", term) for term in listed]), "boolean")
    return Term(f"({value.sql} IN ({', '.join(term.sql for term in listed)}))", "boolean")


def _is(translator: Translator, node: Node) -> Term:
    if isinstance(node.expression, exp.Null):
        value = translator.term(node.this)
        translator.require(value.kind != "nested", node, translator.described([value]))
        test = f"({value.sql} IS NULL)"
    else:
        translator.require(isinstance(node.expression, exp.Boolean), node)
        test = f"COALESCE({'' if node.expression.this else 'NOT '}{translator.condition(node.this)}, FALSE)"
    return Term(f"(NOT {test})" if node.args.get("negate") else test, "boolean")


def _connective(translator: Translator, node: Node) -> Term:
    return Term(chained(node.key.upper(), [translator.condition(part) for part in node.flatten()]), "boolean")


def _not(translator: Translator, node: Node) -> Term:
    return Term(f"(NOT {translator.condition(node.this)})", "boolean")


CONSTRUCTS: Constructs = {
    **dict.fromkeys([*_COMPARISONS, *_NULL_SAFE], _comparison),
    exp.Between: _between,
    exp.In: in_list,
    exp.Is: _is,
    **dict.fromkeys([exp.And, exp.Or], _connective),
    exp.Not: _not,
}
