"""SQL that users write: table names, SELECTs and predicates. Checked here, run as typed."""

import re
from collections.abc import Callable

import sqlglot
from sqlglot import TokenType, exp

from rsql.errors import InputError
from rsql.queries.dialect import Dialect

_QUERY_STARTS = {TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.VALUES, TokenType.L_PAREN}
_RANDOM_FUNCTIONS = {"random", "rand", "randn", "uuid", "gen_random_uuid"}
# Jinja expressions, alone or as parts of a name: {{ source('a', 'b') }}, {{ target.schema }}.orders
_DBT_TABLE = re.compile(r".*\{\{.+\}\}.*", re.DOTALL)


def as_select(text: str, dialect: Dialect) -> str | None:
    """`text` without a closing semicolon if it is one query, or None if it does not start like one."""
    try:
        tokens = sqlglot.tokenize(text, read=dialect.sqlglot_name)
    except sqlglot.errors.TokenError:
        return None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if len(tokens) < 2 or tokens[0].token_type not in _QUERY_STARTS:
        return None
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth < 0 or token.token_type == TokenType.SEMICOLON:
            raise InputError("the source must be a single SELECT")
    return text[: tokens[-1].end + 1]


def exact_name(name: str, dialect: Dialect) -> str:
    """A name that the user quoted. `Dialect.identifier` may change the case of a plain one."""
    written = dialect.identifier(name)
    return written[0] + name + written[-1] if written[1:-1] == name.upper() else written


def qualified_name(table: exp.Table, dialect: Dialect) -> str:
    return ".".join(exact_name(part.name, dialect) if part.args["quoted"] else part.name for part in table.parts)


def table_name(text: str, dialect: Dialect) -> str:
    """A possibly qualified table name as SQL. Text that is no such name is taken as one identifier."""
    try:
        table = sqlglot.parse_one(text, read=dialect.sqlglot_name, into=exp.Table)
    except sqlglot.errors.SqlglotError:
        return dialect.identifier(text)
    extras = [key for key, value in table.args.items() if value and key not in ("this", "db", "catalog")]
    if extras or not all(isinstance(part, exp.Identifier) for part in table.parts):
        return dialect.identifier(text)
    return qualified_name(table, dialect)


def printed_table(text: str, dialect: Dialect) -> str:
    """`table_name`, but dbt's {{ ref('orders') }} and the like stay as typed. Only for SQL that rsql never runs."""
    return text.strip() if _DBT_TABLE.fullmatch(text.strip()) else table_name(text, dialect)


def protect_from_dbt(sql: str, table: str | None) -> str:
    """A finished statement over `table`, in which dbt finds nothing to expand but that table."""
    if table is None or not _DBT_TABLE.fullmatch(table := table.strip()):
        return sql
    # Every statement reads its table as FROM <table> AS; a value that only looks like the table stays text.
    # Jinja opens with {{, {% or {#, and turns a carriage return into a line feed.
    places = rf"""(?<=FROM ){re.escape(table)}(?= AS (?:rsql_source|t)\b)|(\{{(?=[{{%#\r])|\r)"""
    return re.sub(places, lambda found: f"{{{{ {found[1]!r} }}}}" if found[1] else found[0], sql)


def bind_predicate(text: str, dialect: Dialect, column_sql: Callable[[str], str | None]) -> str:
    """A predicate with each column replaced by `column_sql(name)`. The rest keeps the user's spelling."""
    try:
        statements = sqlglot.parse(text, read=dialect.sqlglot_name)
    except sqlglot.errors.SqlglotError as error:
        detail = getattr(error, "errors", None)
        near = f" near {detail[0]['highlight']!r}" if detail else ""
        raise InputError(f"bad predicate {text!r}: syntax error{near}") from error
    tree = statements[0]
    if len(statements) > 1 or not isinstance(tree, exp.Condition | exp.Subquery) or text.rstrip().endswith(";"):
        raise InputError(f'bad predicate {text!r}: give one SQL condition, such as "age > 30"')
    functions = (f.name if isinstance(f, exp.Anonymous) else f.sql_name() for f in tree.find_all(exp.Func))
    if tree.find(exp.TableSample) or any(name.lower() in _RANDOM_FUNCTIONS for name in functions):
        raise InputError(f"bad predicate {text!r}: it would pick other rows in each query; filter on a hash")
    names = [column.parts[0] for column in tree.find_all(exp.Column) if not column.find_ancestor(exp.Select)]
    for name in sorted((n for n in names if "start" in n.meta), key=lambda n: -n.meta["start"]):
        bound = column_sql(name.name)
        if bound is not None:
            text = text[: name.meta["start"]] + bound + text[name.meta["end"] + 1 :]
    return f"({text}\n)" if "--" in text else f"({text})"
