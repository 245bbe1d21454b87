"""What a query reads on PostgreSQL, from its catalog. A table is known by its oid."""

import re
from collections.abc import Callable, Iterable

import sqlglot
from sqlglot import exp

from rsql.engines.base import Row
from rsql.engines.postgres.dialect import Postgres
from rsql.engines.reads import Reads

_DIALECT = Postgres()
_RANDOM = re.compile(r"(?i)\bTABLESAMPLE\b|\b(random\w*|gen_random_uuid|uuid_?\w*v\d|clock_timestamp|nextval)\s*\(")

# From the named relations to those under them: what a view's rule depends on, partitions, and heirs.
_UNDER = """WITH RECURSIVE under(oid) AS (
    SELECT CAST(to_regclass(name) AS oid) FROM unnest({tables}) AS name
    UNION
    SELECT next.oid FROM under, LATERAL (
        SELECT d.refobjid FROM pg_catalog.pg_rewrite AS r JOIN pg_catalog.pg_depend AS d ON d.objid = r.oid
        WHERE r.ev_class = under.oid AND r.ev_type = '1'
            AND d.classid = 'pg_catalog.pg_rewrite'::regclass AND d.refclassid = 'pg_catalog.pg_class'::regclass
        UNION ALL
        SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = under.oid
    ) AS next(oid)
)
SELECT oid, CASE WHEN relkind = 'v' THEN pg_get_viewdef(oid) ELSE '' END
FROM under JOIN pg_catalog.pg_class USING (oid)"""
_SCHEMAS = """SELECT name, relnamespace::regnamespace::text
FROM unnest({tables}) AS name JOIN pg_catalog.pg_class AS c ON c.oid = to_regclass(name)"""
# The catalog does not record what a function's body reads. An immutable one promises to read nothing.
_OPAQUE = """SELECT proname FROM pg_catalog.pg_proc AS p JOIN pg_catalog.pg_language AS l ON l.oid = p.prolang
WHERE lower(proname) = ANY ({functions}) AND provolatile <> 'i' AND (
    proname ~ '^(dblink|crosstab|connectby|\\w+_to_xml)'
    OR lanname NOT IN ('c', 'internal') AND pronamespace <> 'pg_catalog'::regnamespace
) LIMIT 1"""


def reads(look_up: Callable[[str], list[Row]], select: str) -> Reads:
    try:
        tables = sqlglot.parse_one(select, read="postgres").find_all(exp.Table)
        names = [
            ".".join(p.sql("postgres") for p in t.parts[-2:]) for t in tables if isinstance(t.this, exp.Identifier)
        ]
    except sqlglot.errors.SqlglotError:
        return Reads(unknown="rsql cannot parse the query", random=bool(_RANDOM.search(select)))
    under = look_up(_UNDER.format(tables=_array(names)))
    text = " ".join([select, *(definition for _, definition in under)])
    functions = {(quoted or bare).lower() for quoted, bare in re.findall(r'(?:"([^"]+)"|([\w$]+))\s*\(', text)}
    opaque = look_up(_OPAQUE.format(functions=_array(functions))) if functions else []
    # TABLE t is a query too, which sqlglot takes for a column with an alias.
    shorthand = "the query has a TABLE clause" if re.search(r"(?i)\(\s*TABLE\s", text) else ""
    return Reads(
        tables=frozenset(str(oid) for oid, _ in under),
        unknown=f"the query calls {opaque[0][0]}()" if opaque else shorthand,
        random=bool(_RANDOM.search(text)),
    )


def with_schemas(look_up: Callable[[str], list[Row]], sql: str) -> str:
    """A user's query or condition, with the schema written before each table that has none."""
    try:
        tree = sqlglot.parse_one(sql, read="postgres")
    except sqlglot.errors.SqlglotError:
        return sql
    own_steps = {step.alias.lower() for step in tree.find_all(exp.CTE)}
    names = {
        table.this.meta["start"]: table.this.sql("postgres")
        for table in tree.find_all(exp.Table)
        if isinstance(table.this, exp.Identifier) and not table.db and table.name.lower() not in own_steps
    }
    schemas: dict[str, str] = dict(look_up(_SCHEMAS.format(tables=_array(names.values())))) if names else {}
    for start, name in sorted(names.items(), reverse=True):
        if name in schemas:
            sql = f"{sql[:start]}{schemas[name]}.{sql[start:]}"
    return sql


def occupied_by(look_up: Callable[[str], list[Row]], table: str) -> Reads:
    """A table with its partitions and heirs, whose rows are also its own."""
    return Reads(tables=frozenset(str(oid) for oid, _ in look_up(_UNDER.format(tables=_array([table])))))


def relation_facts(table: str) -> str:
    """Its qualified name, whether it is stored or was rewritten since the snapshot, and readable and denied columns."""
    columns = (
        "SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
    )
    readable = "has_column_privilege(c.oid, attnum, 'SELECT')"
    # The catalog's rows are as of the snapshot, but pg_relation_filenode is current.
    return (
        "SELECT format('%s.%I', relnamespace::regnamespace, relname), "
        "relkind IN ('r', 'p'), relfilenode <> 0 AND relfilenode <> pg_relation_filenode(c.oid), "
        f"ARRAY({columns} AND {readable} ORDER BY attnum), ARRAY({columns} AND NOT {readable} ORDER BY attnum) "
        f"FROM pg_catalog.pg_class AS c WHERE c.oid = CAST({_DIALECT.string(table)} AS regclass)"
    )


def _array(texts: Iterable[str]) -> str:
    return f"CAST(ARRAY[{', '.join(map(_DIALECT.string, texts))}] AS text[])"
