"""Functions of text, and LIKE."""

import re

from sqlglot import exp

from rsql.queries.text import chained
from rsql.queries.translation.translator import Constructs, Node, Term, Translator

_AFFIXES = {exp.StartsWith: "{}%", exp.EndsWith: "%{}", exp.Contains: "%{}%"}
# DuckDB trims every Unicode space separator; PostgreSQL and Spark, only the plain space.
_SPACES = "".join(map(chr, (0x20, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)))


def _pattern(translator: Translator, node: Node) -> str:
    pattern = translator.term(node, "text").constant
    translator.require(isinstance(pattern, str), node.parent, "a pattern that is not a constant")
    return str(pattern)


def _like(translator: Translator, node: Node) -> Term:
    escape = translator.source.like_escape
    if isinstance(node, exp.Escape):
        escape, node = _pattern(translator, node.expression), node.this
        translator.require(isinstance(node, exp.Like | exp.ILike) and len(escape) <= 1, node.parent)
    value, pattern = translator.term(node.this, "text", "folded"), _pattern(translator, node.expression)
    # "!" is safer than a backslash, which strings treat specially.
    mark = "!" if translator.target.has_escape_clause else "\\"

    def exactly(text: str) -> str:
        return "".join(mark + letter if letter in ("%", "_", mark) else letter for letter in text)

    if type(node) in _AFFIXES:
        written = _AFFIXES[type(node)].format(exactly(pattern))
    else:
        parts = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
        translator.require(escape not in parts, node, "a pattern that ends in its escape")
        written = "".join(part if part in ("%", "_") else exactly(part[-1]) for part in parts)
    if isinstance(node, exp.ILike):
        value, written = _folded(translator, value, "LOWER"), written.lower()
    translator.require(value.kind != "folded" or pattern.isascii(), node, "a change of case outside ASCII")
    clause = " ESCAPE '!'" if mark == "!" and re.search(r"[!\\]", written) else ""
    operator = "NOT LIKE" if node.args.get("negate") else "LIKE"
    return Term(f"({value.sql} {operator} {translator.write.string(written)}{clause})", "boolean")


def _folded(translator: Translator, term: Term, function: str) -> Term:
    """İ and ß change case to one letter in DuckDB and PostgreSQL's usual locales, and to two in Spark."""
    if isinstance(term.constant, str) and term.constant.isascii():
        return translator.constant(getattr(term.constant, function.lower())(), "text")
    letter, one, two = ("İ", "i", "İ".lower()) if function == "LOWER" else ("ß", "ẞ", "SS")
    change = ", ".join(map(translator.write.string, (letter, two if translator.source.expands_case else one)))
    return Term(f"{function}(REPLACE({term.sql}, {change}))", "folded")


def _case_change(translator: Translator, node: Node) -> Term:
    return _folded(translator, translator.term(node.this, "text"), node.key.upper())


def _trim(translator: Translator, node: Node) -> Term:
    value = translator.term(node.this, "text", "folded")
    translator.require(not node.expression, node)
    both = translator.target.trim_function
    side = node.args.get("position")
    spaces = translator.write.string(_SPACES if translator.source.trims_unicode_spaces else " ")
    if side in ("LEADING", "TRAILING") and translator.target.trims_with_from:
        return Term(f"TRIM({side} {spaces} FROM {value.sql})", value.kind)
    function = {"LEADING": "LTRIM", "TRAILING": "RTRIM"}.get(side, both)
    return Term(f"{function}({value.sql}, {spaces})", value.kind)


def _length(translator: Translator, node: Node) -> Term:
    return Term(f"LENGTH({translator.term(node.this, 'text').sql})", "integer")


def _substring(translator: Translator, node: Node) -> Term:
    start, length = (1, node.expression) if isinstance(node, exp.Left) else (None, node.args.get("length"))
    translator.require(start or node.args.get("start"), node)
    span = f"{start or translator.count(node.args['start'], 1)}" + (
        f", {translator.count(length, 0)}" if length else ""
    )
    return Term(f"SUBSTR({translator.term(node.this, 'text').sql}, {span})", "text")


def _concatenation(translator: Translator, node: Node) -> Term:
    parts = [translator.term(part, "text") for part in node.expressions or [node.this, node.expression]]
    # Spark joins adjacent strings, and newer versions take 'it''s' as it's: sqlglot cannot tell which.
    translator.require("start" in node.meta or isinstance(node, exp.DPipe), node, "adjacent strings")
    joined = [f"COALESCE({part.sql}, '')" if node.args.get("coalesce") else part.sql for part in parts]
    return Term(chained("||", joined), "text")


CONSTRUCTS: Constructs = {
    **dict.fromkeys([exp.Like, exp.ILike, exp.Escape, *_AFFIXES], _like),
    **dict.fromkeys([exp.Lower, exp.Upper], _case_change),
    exp.Trim: _trim,
    exp.Length: _length,
    **dict.fromkeys([exp.Substring, exp.Left], _substring),
    **dict.fromkeys([exp.DPipe, exp.Concat], _concatenation),
}
