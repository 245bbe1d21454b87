"""DuckDB table macros, generated from the templates in sql/."""

from rsql.engines.duckdb.dialect import DuckDB
from rsql.queries import templates
from rsql.relations.measures import (
    DECISIONS,
    DEPENDENCY,
    GRANULARITY,
    KNOWLEDGE_GRANULARITY,
    Ratio,
)

# query() takes SQL built from the constant arguments, so a misspelt column is an error and never dropped.
_HELPERS = """
-- Rough-set measures as DuckDB table macros. Every value is a category; NaN and NULL are one missing value.
-- tbl is a table's name, attrs a list of its columns and outcome its decision column.

CREATE OR REPLACE MACRO rsql_value(x) AS
CASE WHEN typeof(x) IN ('FLOAT', 'DOUBLE')
      AND NOT (isfinite(TRY_CAST(x AS DOUBLE)) OR isinf(TRY_CAST(x AS DOUBLE))) THEN NULL ELSE x END;

CREATE OR REPLACE MACRO rsql_quote(name) AS '"' || replace(name, '"', '""') || '"';

-- The rows as (candidate, b, decision). Candidate 0 has all of attrs; candidate i lacks the i-th.
CREATE OR REPLACE MACRO rsql_rows(tbl, attrs, outcome, candidates) AS TABLE
FROM query(
    'SELECT * FROM (SELECT c.range AS candidate, 1 AS weight, '
    || COALESCE('rsql_value(t.' || rsql_quote(outcome) || ')', '0') || ' AS decision, '
    || COALESCE('struct_pack(' || list_aggregate(list_transform(CAST(attrs AS VARCHAR[]), lambda a, i:
           rsql_quote(a) || ' := CASE WHEN c.range <> ' || i || ' THEN rsql_value(t.' || rsql_quote(a) || ') END'
       ), 'string_agg', ', ') || ')', '0')
    || ' AS b FROM query_table(''' || replace(tbl, '''', '''''') || ''') AS t CROSS JOIN range(' || candidates
    || ') AS c) WHERE decision IS NOT NULL'
);
"""


def macros() -> str:
    def bound(template: str, outcome: str = "outcome", candidates: str = "1") -> str:
        rows = f"SELECT * FROM rsql_rows(tbl, attrs, {outcome}, {candidates})"
        return "(\n" + templates.bind(template, DuckDB(), rows, {"attrs": ["b"]}) + "\n)"

    def ratio(name: str, of: Ratio) -> str:
        top, bottom = of.count, of.denominator_sql
        return f"SELECT {top} / ({bottom}) AS {name}, {top} AS numerator, {bottom} AS denominator"

    exact = (DEPENDENCY, DECISIONS, GRANULARITY)
    losses = ", ".join(f"{measure.loss_sql} AS {measure.name}" for measure in exact)
    rises = ",\n".join(f"       (lacking.{m.name} - whole.{m.name}) / ({m.denominator_sql}) AS {m.name}" for m in exact)
    definitions = {
        "granularity(tbl, attrs)": f"{ratio('granularity', KNOWLEDGE_GRANULARITY)}\nFROM {bound('measures', 'NULL')}",
        "dependency(tbl, attrs, outcome)": f"{ratio('dependency', DEPENDENCY)}\nFROM {bound('measures')}",
        "partition(tbl, attrs)": f"SELECT b AS block, size FROM {bound('partition', 'NULL')}\nORDER BY 2 DESC, 1",
        "approximations(tbl, attrs, outcome)": (
            "SELECT decision, size, lower_size AS lower, upper_size AS upper, lower_size / upper_size AS accuracy\n"
            f"FROM {bound('classes')}\nORDER BY decision"
        ),
        "significance(tbl, attrs, outcome)": (
            f"WITH losses AS (SELECT candidate, total, {losses}\n"
            f"FROM {bound('measures', candidates='len(attrs) + 1')})\n"
            f"SELECT attrs[lacking.candidate] AS attribute,\n{rises}\n"
            "FROM losses AS whole JOIN losses AS lacking USING (total)\n"
            "WHERE whole.candidate = 0 AND lacking.candidate > 0\n"
            "ORDER BY lacking.candidate"
        ),
        "core(tbl, attrs, outcome)": (
            "SELECT attribute FROM rsql_significance(tbl, attrs, outcome)\nWHERE dependency > 0"
        ),
    }
    created = (f"CREATE OR REPLACE MACRO rsql_{head} AS TABLE\n{body};\n" for head, body in definitions.items())
    return "\n".join([_HELPERS.lstrip(), *created])
