"""The commands. Each is the `Table` method of the same name."""

from collections.abc import Sequence
from typing import Any

import click

import rsql
from rsql.cli import running
from rsql.cli.options import (
    BETA,
    INDUCTION,
    INTO,
    OUTPUT,
    ROLES,
    SEARCH,
    SOURCE,
    SQL,
    assignments,
    choice,
    flag,
    option,
)
from rsql.commands.reduct import REDUCT_METHODS
from rsql.commands.reducts import REDUCTS_METHODS
from rsql.errors import require
from rsql.output.result import Result
from rsql.session.options import BINNINGS


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="roughsql", prog_name="rsql")
def cli() -> None:
    """Which columns determine an outcome, how far, and by what rules. Runs as SQL where the data lives.

    Start with: rsql analyze customers.parquet -d churned
    """


def _command(
    name: str,
    help: str,
    own: Sequence[click.Option] = (),
    action: running.Action | None = None,
    roles: bool = True,
) -> None:
    def callback(source: str, **given: Any) -> int:
        return running.run(action or getattr(rsql.Table, name), source, given)

    shared = [*(ROLES if roles else []), *SOURCE, *OUTPUT]
    parameters: list[click.Parameter] = [click.Argument(["source"]), *own, *shared]
    cli.add_command(click.Command(name, params=parameters, callback=callback, help=help))


def _approximate(table: rsql.Table, rows: bool, **options: Any) -> Result:
    result = table.approximate(**options)
    return result.every_row() if rows else result


def _reduct(table: rsql.Table, cost: Sequence[str], **options: Any) -> Result:
    return table.reduct(cost=assignments(cost, "--cost"), **options)


def _check(table: rsql.Table, **options: Any) -> Result:
    require("attributes" in options, "name the columns to check with -a")
    return table.check(**options)


def _discretize(table: rsql.Table, save: str | None = None, **options: Any) -> Result:
    result = table.discretize(**options)
    if save:
        result.save(save)
    return result


def _rules(
    table: rsql.Table,
    save: str | None = None,
    rows: int | None = None,
    exceptions: int | None = None,
    **options: Any,
) -> Result:
    require(rows is None or exceptions is None, "give --rows or --exceptions, not both")
    result = table.rules(**options)
    if save:
        result.save(save)
    if rows is not None:
        return result.matching(rows) if result.method == "scorecard" else result.supporting(rows)
    return result if exceptions is None else result.exceptions(exceptions)


_command("analyze", "Every finding at once, in plain words. -o report.html writes a report.", SQL)
_command("measure", "How far a set of columns determines the decision.", [BETA, *SQL])
_command(
    "partition",
    "The blocks of rows that look alike.",
    [option("--limit", "The most blocks to list; default 100,000.", type=int), *SQL, *INTO],
)
_command(
    "approximate",
    "The rows certainly, possibly and certainly not in a class or concept.",
    [
        option("--class class_", "The decision to approximate.", metavar="VALUE"),
        option("--concept", "Or any SQL condition.", metavar="SQL"),
        BETA,
        flag("--rows", "Give every row with its region, not the counts."),
        *SQL,
        *INTO,
    ],
    _approximate,
)
_command("significance", "What each column is worth.")
_command("core", "The columns that no reduct can do without.")
_command(
    "reduct",
    "A short set of columns that is enough, with proof.",
    [
        choice("--method", "How to search; default auto.", REDUCT_METHODS),
        *SEARCH,
        option("--cost", "A column's cost for --method shortest; default 1.", metavar="COL=N", multiple=True),
    ],
    _reduct,
)
_command(
    "reducts",
    "All the reducts, or many, or the stable ones.",
    [
        choice("--method", "How to search; default all.", REDUCTS_METHODS),
        *SEARCH,
        option("--max-size", "The most columns in a reduct.", type=int),
        option("--limit", "The most reducts; default 250,000.", type=int),
        flag("--clauses", "Also give the minimal clauses (the discernibility function)."),
        option("--subtables", "For dynamic: how many random subtables; default 20.", type=int),
        option("--share", "For dynamic: the share of rows in each; default 0.9.", type=float),
        option("--threshold", "For dynamic: the least stability; default 0.5.", metavar="0…1"),
    ],
)
_command("check", "Whether the columns in -a tell as much as all do. Exits with 1 if not.", SQL, _check)
_command(
    "discretize",
    "Cut continuous columns into bins.",
    [
        choice("--method", "How to choose cuts; default auto.", BINNINGS),
        option("--save", "Save the cuts for --cuts.", metavar="CUTS.json"),
        *SQL,
        *INTO,
    ],
    _discretize,
)
_command(
    "rules",
    "A list of rules, a scorecard or root causes, as text, data or SQL.",
    [
        *INDUCTION,
        option("--save", "Save the rules as a model for predict.", metavar="MODEL.json"),
        option("--rows", "Show the rows that support this rule, or match it in a scorecard.", type=int, metavar="RULE"),
        option("--exceptions", "Show the rows that contradict this rule.", type=int, metavar="RULE"),
        *SQL,
        *INTO,
    ],
    _rules,
)
_command(
    "predict",
    "Apply a saved model to a table.",
    [
        option("--model", "A file from rules --save.", metavar="MODEL.json", required=True),
        option("--class class_", "The decision whose probability to give; default the rarer of two.", metavar="VALUE"),
        flag("--abstain", "Leave rows that no rule covers NULL."),
        *SQL,
        *INTO,
    ],
    roles=False,
)
_command(
    "evaluate",
    "How well rules do on rows not seen.",
    [
        option("--folds", "How many stratified folds; default 5.", type=int),
        option("--test", "Test on this source instead.", metavar="SOURCE"),
        *INDUCTION,
    ],
)


@cli.command()
def macros() -> None:
    """Print DuckDB macros, for rough sets without leaving SQL."""
    click.echo(rsql.macros(), nl=False)
