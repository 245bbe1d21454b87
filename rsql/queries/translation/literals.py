"""Constants, and casts."""

import re
from decimal import Decimal

from sqlglot import exp

from rsql.queries.translation.translator import LOCAL_TIMES, NUMERIC, Constructs, Node, Term, Translator


def _literal(translator: Translator, node: Node) -> Term:
    if isinstance(node, exp.Null):
        return Term("NULL", "null")
    if isinstance(node, exp.Boolean):
        return translator.constant(node.this, "boolean")
    if node.is_string:
        return translator.constant(node.this, "text")
    translator.require(re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", node.this), node)
    if node.this.isdigit() and int(node.this) < 2**63:
        return translator.constant(int(node.this), "integer")
    if "e" in node.this.lower() and not translator.source.exponents_are_exact:
        return translator.constant(float(node.this), "float")
    return translator.constant(Decimal(node.this), "decimal")


def _parenthesis(translator: Translator, node: Node) -> Term:
    return translator.term(node.this)


def _cast(translator: Translator, node: Node) -> Term:
    term, target = translator.term(node.this), "DATE" if isinstance(node, exp.Date) else node.to.this.name
    translator.require(not node.expressions and not (isinstance(node, exp.Cast) and node.to.expressions), node)
    # sqlglot reads Spark's CAST as TRY_CAST too, so only the text tells them apart.
    translator.require(not isinstance(node, exp.TryCast) or "try_cast" not in translator.text.lower(), node)
    if target in ("DATE", "TIMESTAMP", "TIMESTAMPNTZ", "TIMESTAMPTZ"):
        kind = "date" if target == "DATE" else "timestamp"
        if isinstance(term.constant, str):
            # With no offset it is a local time, which stays the same when it meets another local time.
            zoned = target == "TIMESTAMPTZ" and re.search(r":.*[Z+-]", term.constant)
            return translator.as_kind(term, "instant" if zoned else kind, node)
        translator.require(term.kind in LOCAL_TIMES and target != "TIMESTAMPTZ", node)
        return Term(f"CAST({term.sql} AS {'DATE' if kind == 'date' else translator.write.timestamp_type})", kind)
    if target == "DOUBLE" and term.kind in NUMERIC:
        return Term(translator.double(term), "float")
    if target in ("TEXT", "VARCHAR") and term.kind in ("integer", "text"):
        return Term(f"CAST({term.sql} AS {translator.write.text_type})", "text")
    translator.require(target in ("SMALLINT", "INT", "BIGINT") and term.kind in ("integer", "boolean"), node)
    if term.kind == "boolean":
        return Term(f"CASE WHEN {term.sql} THEN 1 WHEN NOT {term.sql} THEN 0 END", "integer")
    return Term(f"CAST({term.sql} AS BIGINT)", "integer")


CONSTRUCTS: Constructs = {
    **dict.fromkeys([exp.Literal, exp.Boolean, exp.Null], _literal),
    exp.Paren: _parenthesis,
    **dict.fromkeys([exp.Cast, exp.TryCast, exp.Date], _cast),
}
