"""Options that several commands share."""

from collections.abc import Sequence
from typing import Any

import click

from rsql.engines.registry import DIALECTS, TARGETS
from rsql.errors import require
from rsql.relations.measures import MEASURES
from rsql.session.options import BINNINGS, MISSING
from rsql.values import stored


def option(declaration: str, help: str, **settings: Any) -> click.Option:
    return click.Option(declaration.split(), help=help, **settings)


def flag(declaration: str, help: str) -> click.Option:
    return option(declaration, help, is_flag=True)


def columns(declaration: str, help: str) -> click.Option:
    return option(declaration, help, multiple=True, metavar="COLS", callback=lambda _, __, given: given or None)


def choice(declaration: str, help: str, choices: Sequence[str], **settings: Any) -> click.Option:
    return option(declaration, help, type=click.Choice(choices), **settings)


def assignments(given: Sequence[str], name: str) -> dict[str, str]:
    """From COL=TEXT. A column's name may hold "=" itself, so the last one counts, short of a label's ">="."""
    pairs = [item.partition("=") if name == "--labels" else item.rpartition("=") for item in given]
    require(all(column and equals for column, equals, _ in pairs), f"write {name} as COL=…")
    return {column: text for column, _, text in pairs}


def cuts_and_labels(cuts: Sequence[str], labels: Sequence[str]) -> dict[str, Any]:
    found: dict[str, dict[str, list[Any]]] = {"cuts": {}, "labels": {}}
    for path in (item for item in cuts if is_cuts_file(item)):
        saved, names = stored.load_cuts(path)
        found = {"cuts": found["cuts"] | saved, "labels": found["labels"] | names}
    for key, given in (("cuts", [item for item in cuts if not is_cuts_file(item)]), ("labels", labels)):
        found[key] |= {
            column: text.split(",") if text else [] for column, text in assignments(given, f"--{key}").items()
        }
    return found


def is_cuts_file(item: str) -> bool:
    return "=" not in item or item.endswith(".json")


SOURCE = [
    option(
        "--connect",
        f"{TARGETS[0].upper()}{TARGETS[1:]}. SOURCE may then be a table or a SELECT.",
        metavar="URL",
    ),
    option("--where", "Use only the rows that meet this condition, in the engine's SQL.", metavar="SQL"),
    flag("--no-header", "The file's first row is data."),
    option("--sheet", "The workbook's sheet.", metavar="NAME"),
    option("--encoding", "The file's text encoding, if not UTF-8.", metavar="NAME"),
    option("--delimiter", "The character between cells.", metavar="CHAR"),
    choice("--decimal", "The decimal mark, where 1.234 could mean either.", (".", ",")),
    option("--date-format", "How dates are written, such as %d/%m/%Y.", metavar="FORMAT"),
]
ATTRIBUTES = columns("-a --attributes", "The columns to look at or choose from; default all conditions.")
ROLES = [
    columns("-d --decision", "The outcome column or columns. Several act as one tuple."),
    ATTRIBUTES,
    option("--id", "A column that names the rows.", metavar="COL"),
    columns("--ignore", "Columns to leave out."),
    option("--weight", "A column of whole numbers: how many rows each row counts as.", metavar="COL"),
    choice("--measure", "What a reduct must preserve; default dependency.", list(MEASURES)),
    choice("--missing", "Missing is a value (default), matches anything, or drops the row.", MISSING),
    flag("--as-is", "Take every value as a category: no binning, no column set aside."),
    columns("--category", "Take these columns as they are."),
    columns("--bin", "Bin these columns."),
    choice("--binning", "How to choose bins; default auto.", BINNINGS),
    option("--bins", "How many bins, or at most how many.", type=int),
    option(
        "--cuts",
        "Cut a column at these values, or use a saved file's cuts.",
        metavar="COL=1,5,9|FILE",
        multiple=True,
    ),
    option("--labels", "Name the bins of a column that has --cuts.", metavar="COL=low,high", multiple=True),
    option("--seed", "Fixes every random choice; default 0.", type=int),
]
OUTPUT = [
    choice("--format", "How to print the result; default table.", ("table", "json", "csv", "markdown", "sql")),
    option("-o --output", "Write a .json, .csv, .parquet, .sql, .md or .html file.", metavar="FILE"),
    option("--time-limit", "Stop after this long.", type=float, metavar="SECONDS"),
    option("--memory-limit", "DuckDB spills to a private folder beyond this.", metavar="4GB"),
    option("--threads", "DuckDB's threads; default all cores.", type=click.IntRange(1)),
    flag("--show-sql", "Trace each query with its time."),
    flag("-q --quiet", "No progress and no notices."),
]
SQL = [
    option("--dialect", f"For SQL output: {' or '.join(', '.join(DIALECTS).rsplit(', ', 1))}.", metavar="NAME"),
    option("--table", "For SQL output: the table to read, in place of SOURCE.", metavar="NAME"),
]
INTO = [
    option("--into", "Store every row in a new table of the database.", metavar="TABLE"),
    flag("--replace", "Let --into replace a table."),
]
BETA = option("--beta", "Variable precision: the membership that counts as certain.", metavar="0.5…1")
SEARCH = [
    option("--epsilon", "The share of the measure's improvement that may be lost.", metavar="0…1"),
    columns("--keep", "Columns that must be in."),
]
INDUCTION = [
    choice("--method", "How to find rules; default auto.", ("auto", "scorecard", "reduct", "lem2")),
    flag("--possible", "Also give the boundary's rules (reduct, lem2)."),
    flag("--shorten", "Drop needless conditions (reduct)."),
    option("--min-support", "The fewest rows that a rule must get right.", type=int),
    option("--min-confidence", "The least share that a rule must get right.", type=float),
    option("--max-length", "The most columns in a rule.", type=int),
    option("--max-rules", "The most rules.", type=int),
    option(
        "--class class_",
        "The decision to explain: its segments (auto), its odds (scorecard) or its rules.",
        metavar="VALUE",
    ),
]
