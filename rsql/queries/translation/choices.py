"""Expressions that choose one of their operands: CASE, COALESCE, GREATEST and the like."""

from sqlglot import exp

from rsql.queries.translation.comparisons import compared, comparing
from rsql.queries.translation.translator import LOCAL_TIMES, NUMERIC, Constructs, Node, Term, Translator


def _choice(translator: Translator, node: Node) -> Term:
    terms, kind = translator.alike(node, [translator.term(operand) for operand in (node.this, *node.expressions)])
    if not isinstance(node, exp.Coalesce):
        translator.require(
            translator.target.greatest_skips_null == translator.source.greatest_skips_null and kind != "text", node
        )
    return Term(f"{node.key.upper()}({', '.join(t.sql for t in terms)})", kind) if terms[1:] else terms[0]


def _null_if(translator: Translator, node: Node) -> Term:
    value = translator.term(node.this, *NUMERIC, *LOCAL_TIMES, "text", "boolean")
    left, right = compared(translator, node, [node.this, node.expression])
    translator.require(not translator.source.nullif_widens or right.kind in (value.kind, "integer"), node)
    return Term(f"CASE WHEN {comparing(translator, left, '=', right)} THEN NULL ELSE {value.sql} END", value.kind)


def _case(translator: Translator, node: Node) -> Term:
    def test(branch: Node) -> str:
        if branch is node or not node.this:
            return translator.condition(branch.this)
        left, right = compared(translator, node, [node.this, branch.this])
        return comparing(translator, left, "=", right)

    branches = node.args.get("ifs") or [node]
    otherwise = node.args.get("default") or node.args.get("false") or exp.Null()
    outcomes, kind = translator.alike(
        node, [*(translator.term(b.args["true"]) for b in branches), translator.term(otherwise)]
    )
    cases = "".join(f"WHEN {test(b)} THEN {outcome.sql} " for b, outcome in zip(branches, outcomes, strict=False))
    return Term(f"CASE {cases}ELSE {outcomes[-1].sql} END", kind)


CONSTRUCTS: Constructs = {
    **dict.fromkeys([exp.Coalesce, exp.Greatest, exp.Least], _choice),
    exp.Nullif: _null_if,
    **dict.fromkeys([exp.Case, exp.If], _case),
}
