"""The report of an analysis: the finding first, then the evidence for each part of it."""

import os

from rsql.commands.analyze.findings import Findings
from rsql.commands.core import core_sentence
from rsql.commands.curves import curve_picture
from rsql.commands.discretize import bin_picture
from rsql.commands.lists import no_rule_sentence, rule_grid
from rsql.commands.measure import class_picture
from rsql.commands.reducts import reduct_matrix
from rsql.commands.significance import significance_picture
from rsql.commands.witnesses import witness_grid
from rsql.output.document import Grid, Text, count, percent
from rsql.output.visuals import HtmlTable, Part, Section, Sql, Tile, Tiles, omitted
from rsql.values.spelling import show
from rsql.values.wording import listing, plural

# The most that a report shows, so that it stays small enough to send and quick to open.
_RULES = 200
_ROLES = 100
_WITNESSES = 60
_SQL_CHARACTERS = 300_000
_TREATMENTS = {
    "decision": "decision",
    "id": "names the rows",
    "weight": "counts the rows",
    "ignored": "set aside",
    "binned": "binned",
    "condition": "unchanged",
}
_PURPOSES = {
    "dependency": "the headline figures",
    "classes": "each class's certain and possible rows",
    "curve": "the share of rows that is certain as columns are added",
    "reducts": "each reduct beside all the columns",
    "significance": "what each column is worth",
    "reduct": "check the reduct (no rows means that it holds)",
    "rules": "apply the rules to every row",
    "conflicts": "every conflicting block",
    "bins": "the rows in each bin",
}


def report_parts(a: Findings) -> list[Part]:
    statements = a.statements()

    def sql(*fields: str) -> list[Part]:
        return [_sql(field, statements[field]) for field in fields if field in statements]

    def section(title: str, term: str, parts: list[Part], *fields: str) -> list[Part]:
        return [Section(title, term, [*parts, *sql(*fields)])] if parts else []

    return [
        *_findings(a),
        *sql("dependency"),
        *section("How certain is each outcome?", "Lower and upper approximations", _classes(a), "classes"),
        *section("How many columns are worth having?", "The robust columns", _curve(a), "curve", "robust"),
        *section("Which columns are indispensable?", "The core and significance", _core(a), "core", "significance"),
        *section("Which columns are enough?", "Reducts", _reducts(a), "reduct", "reducts", "witnesses"),
        *section("What leads to each outcome?", "Decision rules", _rules(a), "rules"),
        *section("Where do the rows disagree?", "The largest conflicting blocks", _conflicts(a), "conflicts"),
        *section("How was each column treated?", "Roles and discretization", _columns(a), "bins"),
        *section("What else should you know?", "Notices and limits", _notices(a)),
        Text(f"Made by rsql from {plural(a.rows, 'row')}. Reducts preserve the measure “{a.measure}”.", "note"),
    ]


def _sql(field: str, statement: str) -> Part:
    purpose = _PURPOSES.get(field, field)
    if len(statement) <= _SQL_CHARACTERS:
        return Sql(purpose, statement)
    return Text(f"SQL left out for its length; Analysis.statements()[{field!r}] has it: {purpose}.", "note")


def _findings(a: Findings) -> list[Part]:
    tiles = [Tile(count(a.blocks), "different row" + "s" * (a.blocks != 1), "blocks")]
    if a.dependency is not None:
        tiles = [Tile(percent(a.dependency), "of rows are certain", "dependency")]
    for names, meaning, term in (
        (a.reduct, "is enough" if len(a.reduct or ()) == 1 else "columns are enough", "a reduct"),
        (a.core, "cannot be replaced", "the core"),
    ):
        if names is not None:
            tiles.append(Tile(f"{len(names):,} of {len(a.conditions):,}", meaning, term))
    if a.robust and a.curve:
        right = percent(a.curve[len(a.robust)].held_out)
        tiles.append(Tile(right, "right on rows not seen", f"held out; {percent(a.curve[0].held_out)} with no column"))
    cut = [f"{plural(len(a.cut_short), 'part')} cut short: see the end of the report."] if a.cut_short else []
    return [
        Text(a.headline(), "lead"),
        *(Text(warning, "warning") for warning in a.warnings()),
        Tiles(tiles),
        *(Text(line) for line in (a.caveat(), a.reduct_sentence(), a.robust_sentence(), *a.lead_sentences()) if line),
        *(Text(line, "note") for line in cut),
    ]


def _classes(a: Findings) -> list[Part]:
    if not a.classes:
        return []
    opening = (
        "A row is certain when every row that looks like it is in the class, excluded when none is, and "
        "ambiguous otherwise. Accuracy is the certain rows' share of those not excluded."
    )
    return [Text(opening), *class_picture(a.classes, a.rows)]


def _curve(a: Findings) -> list[Part]:
    if len(a.curve) < 2:
        return []
    opening = (
        "Each added column fits the rows seen at least as well. It is worth having only while it also helps "
        "on rows not seen. The robust columns are shaded; any after them come from the reduct."
    )
    sampled = a.curve_rows is not None and a.curve_rows < a.rows
    return [
        Text(opening),
        *curve_picture(a.curve, len(a.robust or ())),
        *([Text(f"Measured on a sample of {plural(a.curve_rows or 0, 'row')}.", "note")] if sampled else []),
    ]


def _core(a: Findings) -> list[Part]:
    if a.core is None:
        return []
    parts: list[Part] = [Text(core_sentence(a.core))]
    if a.significance:
        note = f"The loss is in {a.measure}. Dropping any one column outside the core loses nothing."
        parts += [*significance_picture(a.significance), Text(note, "note")]
    return parts


def _reducts(a: Findings) -> list[Part]:
    parts: list[Part] = [Text(line) for line in [a.reduct_sentence()] if line]
    if a.reducts and len(a.reducts) > 1:
        extent = "There are no others." if a.reducts_complete else "There may be more."
        parts.append(Text(f"Any one of these {len(a.reducts):,} sets would do. {extent}"))
        parts += reduct_matrix(a.reducts, a.core or ())
    elif a.reducts_complete and a.reduct:
        parts.append(Text("It is the only reduct."))
    if shown := a.witnesses[:_WITNESSES]:
        parts += [
            Text("Why the reduct needs each of its columns (the witnesses)", "heading"),
            witness_grid(shown, a.measure),
            *omitted(len(shown), len(a.witnesses), "witness"),
        ]
    return parts


def _rules(a: Findings) -> list[Part]:
    if a.model is None:
        return []
    if not a.rules:
        return [Text(no_rule_sentence(a.model))]
    best = dict(a.best_rules())
    shown = sorted((dict(enumerate(a.rules[:_RULES], 1)) | best).items())
    counts = [(number, rule.decides, rule.right) for number, rule in shown]
    counts.append((len(a.rules) + 1, a.model.default_decides, a.model.default_right))
    keys = [[number, None, None, decides, right, right / max(decides, 1)] for number, decides, right in counts]
    marked = [at for at, (n, _) in enumerate(shown) if n in best] if len(best) < len(shown) else []
    opening = (
        f"{plural(len(a.rules), 'rule')}. The lowest-numbered that matches a row decides it."
        f"{' The most useful are shaded.' * bool(marked)}"
    )
    terms = (
        "Decides: the rows that match a rule and no earlier one. Right: those of them that have its outcome. "
        "Accuracy: their share."
    )
    return [
        Text(opening),
        HtmlTable(rule_grid(a.model, shown), "cards", marked, keys),
        *omitted(len(shown), len(a.rules), "rule"),
        Text(terms, "note"),
    ]


def _conflicts(a: Findings) -> list[Part]:
    rows = [
        [
            count(block.size),
            listing((f"{d}: {n:,}" for d, n in sorted(block.decisions.items(), key=lambda i: -i[1])), 6),
            listing((f"{name}: {show(value)}" for name, value in block.values.items()), 30),
        ]
        for block in a.conflicts
    ]
    opening = "These rows are alike on every column, yet their outcomes differ. No choice of columns parts them."
    return [Text(opening), HtmlTable(Grid(["rows", "outcomes", "all have"], rows), "cards")] if rows else []


def _columns(a: Findings) -> list[Part]:
    # What was changed comes first, so that a wide table's cap falls on the columns used as they are.
    ranks = {role: at for at, role in enumerate(_TREATMENTS)}
    shown = sorted(a.columns, key=lambda column: ranks.get(column.role, 0))[:_ROLES]
    rows = [[c.name, _TREATMENTS.get(c.role, c.role), c.reason] for c in shown]
    return [
        Grid(["column", "treatment", "why"], rows),
        *omitted(len(rows), len(a.columns), "column"),
        *([Text("The bins (a bar's length is its rows)", "heading"), *bin_picture(a.bins)] if a.bins else []),
    ]


def _notices(a: Findings) -> list[Part]:
    lines = [f"Cut short: {reason}." for reason in a.cut_short]
    lines += [f"Left out {plural(a.left_out, 'row')} with missing values."] if a.left_out else []
    lines += [f"Notice: {notice}." for notice in a.context.notices]
    # The report is sent to others, who have no use for the layout of this machine.
    for folder in sorted({os.path.dirname(file) for file in a.context.files}, key=len, reverse=True):
        if os.path.isabs(folder) and os.path.basename(folder):
            lines = [line.replace(folder + os.sep, "") for line in lines]
    return [Text(line) for line in lines]
