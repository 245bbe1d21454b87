"""DuckDB table macros, generated from the templates in sql/."""

from rsql.queries import templates
from rsql.queries.dialects import DIALECTS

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
        return "(\n" + templates.bind(template, DIALECTS["duckdb"], rows, {"attrs": ["b"]}) + "\n)"

    definitions = {
        "granularity(tbl, attrs)": (
            "SELECT squares / (total * total) AS granularity, squares AS numerator, total * total AS denominator\n"
            f"FROM {bound('measures', 'NULL')}"
        ),
        "dependency(tbl, attrs, outcome)": (
            "SELECT positive / total AS dependency, positive AS numerator, total AS denominator\n"
            f"FROM {bound('measures')}"
        ),
        "partition(tbl, attrs)": f"SELECT b AS block, size FROM {bound('partition', 'NULL')}\nORDER BY 2 DESC, 1",
        "approximations(tbl, attrs, outcome)": (
            "SELECT decision, size, lower_size AS lower, upper_size AS upper, lower_size / upper_size AS accuracy\n"
            f"FROM {bound('classes')}\nORDER BY decision"
        ),
        "significance(tbl, attrs, outcome)": (
            f"WITH scored AS {bound('measures', candidates='len(attrs) + 1')}\n"
            "SELECT attrs[lacking.candidate] AS attribute,\n"
            "       (whole.positive - lacking.positive) / whole.total AS dependency,\n"
            "       (lacking.possible - whole.possible) / whole.total AS decisions,\n"
            "       (lacking.conflicts - whole.conflicts) / (whole.total * whole.total) AS granularity\n"
            "FROM scored AS whole JOIN scored AS lacking ON whole.candidate = 0 AND lacking.candidate > 0\n"
            "ORDER BY lacking.candidate"
        ),
        "core(tbl, attrs, outcome)": (
            "SELECT attribute FROM rsql_significance(tbl, attrs, outcome)\nWHERE dependency > 0"
        ),
    }
    created = (f"CREATE OR REPLACE MACRO rsql_{head} AS TABLE\n{body};\n" for head, body in definitions.items())
    return "\n".join([_HELPERS.lstrip(), *created])
