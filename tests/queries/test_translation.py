"""Users' SQL printed for another engine picks the same rows, or is refused. dbt's table names stay as typed."""

import itertools
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import jinja2
import pyarrow as pa
import pytest
import sqlglot

import rsql
from rsql.engines.registry import DIALECTS
from rsql.queries import translated_queries, user_sql
from tests.support.engines import ENGINES

INF = float("inf")
TEXTS = ["a", "A", "b", "B", "ab", "a%", "a_b", "a\\b", "a!", " a ", "\xa0a", "a\t", "", "it's", "é", "straße", "İz"]
POOLS = {
    "i": (pa.int64(), [-7, -2, 0, 1, 2, 3, 7, 10]),
    "j": (pa.int64(), [-2, 2, 3]),
    "x": (pa.float64(), [-2.5, -0.0, 0.0, 0.1, 0.5, 1.5, 2.5, 1e30, INF, -INF, float("nan")]),
    "r": (pa.float32(), [0.1, 0.7, 0.5, 2.0]),
    "m": (pa.decimal128(9, 2), [Decimal(v) for v in ("-2.50", "0.10", "0.25", "2.50", "3.00")]),
    "s": (pa.string(), TEXTS),
    "u": (pa.string(), ["a", "b"]),
    "b": (pa.bool_(), [True, False]),
    "d": (pa.date32(), [date(2020, 1, 31), date(2020, 2, 29), date(2021, 12, 5)]),
    "t": (pa.timestamp("us"), [datetime(2020, 1, 31), datetime(2020, 1, 31, 13, 30), datetime(2021, 6, 1, 23, 59)]),
    "z": (pa.timestamp("us", "UTC"), [datetime(2020, 1, 31, hour, tzinfo=UTC) for hour in (0, 11, 23)]),
}
KIND_NAMES = "integer integer integer float float32 decimal text text boolean date timestamp instant"
KINDS = dict(zip(["id", *POOLS], KIND_NAMES.split(), strict=True))

EVERYWHERE = r"""
i = 1; i <> j; i < -2; x > 1; 1 >= x; x <= i; x = x; m >= 0.25; x = 0.1; x < 1e3; i = '3'; b; b = TRUE; NOT b
i > 0 AND x < 2 OR NOT s = 'a'; i IN (1, 2, NULL); i NOT IN (1, j); s IN ('a', 'B'); x NOT BETWEEN 0 AND 2
s IS NULL; x IS NOT NULL; b IS NOT TRUE; b IS FALSE; i IS DISTINCT FROM j; s IS NOT DISTINCT FROM u
i + j * 2 - 1 > 0; i - -2 = 0; -i > m; m * 2 = 0.5; i / 2 = 3; i / j > -1; x / 2 > 1; i % 3 = -1; abs(i) = 7
round(m) = -3; round(m, 1) = 0.3; floor(m) = -3; ceil(m) = 1; coalesce(i, j, 0) = 2; coalesce(s, 'a') = 'a'
nullif(i, 2) IS NULL; CASE WHEN i > 0 THEN x WHEN b THEN 1 END > 0; CASE u WHEN 'a' THEN i ELSE j END = 2
s LIKE 'a%'; s NOT LIKE '_'; s LIKE 'a\_b'; s LIKE 'a#%' ESCAPE '#'; s LIKE '%!'; s ILIKE 'A%'
lower(s) = 'a'; upper(s) IN ('STRASSE', 'B'); lower(s) LIKE 'a%'; lower(trim(s)) = lower('A')
trim(s) = 'a'; ltrim(s) = 'a '; rtrim(s) = ' a'; length(s) = 1; substr(s, 2, 1) = 'b'; left(s, 1) = 'a'
s || u = 'ab'; concat(s, u) = 'a'; CAST(b AS INT) = 1; CAST(i AS BIGINT) = 1
d = DATE '2020-02-29'; d > '2020-02-01'; t >= '2020-01-31 13:30:00'; t > '2020-01-31'; d < t; d < current_date
t < TIMESTAMP '2020-01-31 13:30:00'; CAST(t AS DATE) = d; d BETWEEN '2020-01-01' AND '2020-02-29'
z > '2020-01-31 12:00:00+02:00'; EXTRACT(YEAR FROM d) = 2020; EXTRACT(HOUR FROM t) = 13; EXTRACT(QUARTER FROM t) = 2
d + INTERVAL '1' MONTH = DATE '2020-02-29'; t - INTERVAL '2' HOUR < d; r > 0.5
"""
EXECUTED = "greatest(i, j) = 2; least(x, 1) = 1; r = 0.1; r >= 0.7"
OWN = {
    "duckdb": r"lower(s) = 'iz'; s LIKE 'a\b';"
    "i // 2 = -3; i / x > 0; j / i > 9; m / 3 > 0.08; s < 'a'; floor(x) = -3; ceil(x) > 1e20; year(d) = 2021;"
    "starts_with(s, 'a_'); contains(s, '%'); ends_with(s, '\\b'); if(b, i, j) = 2; i::varchar = '-7'; r IN (0.1, 0.7)",
    "postgres": r"i::float8 / 2 = 3.5; s LIKE 'a\\b';"
    "date_part('month', d) / 4 = 0.5; i::text LIKE '-%'; floor(x) = 2; s = 'it''s'; date(t) = d",
    "spark": "lower(s) = 'iz'; CAST(i AS DOUBLE) / 2 = 3.5;"
    r"""i DIV 2 = -3; s >= 'a'; i <=> j; s = "it's"; month(d) = 2; s LIKE 'a\\\\b'; CAST(i AS STRING) = '1'""",
}
SELECTS = [
    "SELECT id, i / 2 AS Half, s FROM {0} WHERE x > 0 AND s LIKE 'a%'",
    "SELECT DISTINCT u, b FROM {0}",
    "SELECT a.id, o.id AS other FROM {0} a LEFT JOIN {0} AS o ON a.id = o.i AND o.b WHERE a.id < 9",
    "SELECT * FROM (SELECT id, j FROM {0} WHERE id < 9) a JOIN (SELECT u, j FROM {0} WHERE id > 190) o USING (j)",
    "WITH q AS (SELECT * FROM {0} WHERE b) SELECT i + 1 AS k, count(*) AS n, sum(j) AS total, max(d) AS latest "
    "FROM q GROUP BY k HAVING count(DISTINCT u) > 1",
    "SELECT id FROM {0} WHERE i IN (SELECT j FROM {0}) UNION ALL SELECT j FROM {0} WHERE b",
    "SELECT id, i FROM {0} ORDER BY i DESC, 1 LIMIT 30",
]


def listed(text):
    return [part.strip() for part in text.replace("\n", ";").split(";") if part.strip()]


def describe(table):
    return list(KINDS.items())


def translated(text, read, write):
    columns = {name: (DIALECTS[write].identifier(name), kind) for name, kind in KINDS.items()}
    return translated_queries.predicate(text, DIALECTS[read], DIALECTS[write], columns, describe)


@pytest.fixture(scope="module")
def data():
    rng = random.Random(0)
    columns = {name: pa.array(rng.choices([*pool, None], k=200), kind) for name, (kind, pool) in POOLS.items()}
    return pa.table({"id": range(200), **columns})


@pytest.fixture(
    params=[
        pytest.param(pair, id="-".join(pair), marks=[getattr(pytest.mark, name) for name in pair])
        for pair in itertools.permutations(ENGINES, 2)
    ]
)
def pair(request, engine_named, data):
    engines = map(engine_named, request.param)
    return [(engine, engine.load(data)) for engine in engines]


def test_each_translated_construct_gives_the_same_truth_values(pair):
    (source, here), (target, there) = pair
    texts = listed(f"{EVERYWHERE};{EXECUTED};{OWN.get(source.name, '')}")
    written = [translated(text, source.name, target.name) for text in texts]

    def answers(engine, table, predicates):
        outputs = ", ".join(f"({predicate}) AS p{at}" for at, predicate in enumerate(predicates))
        return dict(
            zip(texts, zip(*engine.run(f"SELECT {outputs} FROM {table} ORDER BY id"), strict=True), strict=True)
        )

    expected, found = answers(source, here, texts), answers(target, there, written)
    assert [text for text in texts if expected[text] != found[text]] == []


def test_translated_selects_give_the_same_rows(pair):
    (source, here), (target, there) = pair
    for select in SELECTS:
        written = translated_queries.relation(f"({select.format(there)})", source.dialect, target.dialect, describe)
        found = target.run(f"SELECT * FROM {written} AS q")
        expected = source.run(select.format(here))
        assert expected
        assert sorted(found, key=numbers_first) == sorted(expected, key=numbers_first), select


def numbers_first(row):
    return [(value is None, value) for value in row]


@pytest.mark.parametrize("write", ["snowflake", "bigquery", "trino"])
def test_translations_for_warehouses_parse(write):
    for read in OWN:
        for text in listed(EVERYWHERE):
            assert isinstance(sqlglot.parse_one(translated(text, read, write), read=write), sqlglot.exp.Paren)


@pytest.mark.parametrize("text", ["x > 1", "1 < x", "x <= 1", "x = x", "x > i", "x <> 1", "x NOT BETWEEN 0 AND 2"])
def test_nan_stays_the_greatest_number_where_comparisons_with_it_are_false(text):
    assert ("IS_NAN" in translated(text, "duckdb", "bigquery")) == (text not in ("x <= 1", "x <> 1"))


@pytest.mark.parametrize(
    ("read", "write", "text", "named"),
    [
        ("duckdb", "spark", "log(x) > 1", "log()"),
        ("spark", "duckdb", "log(x) > 1", "log()"),
        ("duckdb", "spark", "x::int = 2", "CAST(x AS INT)"),
        ("duckdb", "postgres", "round(x) = 2", "round()"),
        ("duckdb", "snowflake", "regexp_matches(s, 'a')", "regexp_matches()"),
        ("duckdb", "bigquery", "greatest(i, j) = 2", "greatest()"),
        ("duckdb", "spark", "dayofweek(d) = 0", "dayofweek()"),
        ("postgres", "spark", "extract(dow FROM d) = 0", "DOW"),
        ("duckdb", "postgres", "hash(i) % 2 = 0", "hash()"),
        ("postgres", "duckdb", "s < 'b'", "the order of text"),
        ("postgres", "duckdb", "m / 3 > 1", "division of decimals"),
        ("duckdb", "postgres", "lower(s) = 'é'", "ASCII"),
        ("duckdb", "postgres", "z > '2020-01-31'", "offset"),
        ("duckdb", "postgres", "d > '1/2/2020'", "YYYY-MM-DD"),
        ("duckdb", "spark", "s LIKE u", "pattern"),
        ("duckdb", "spark", "b = 1", "boolean with integer"),
        ("duckdb", "spark", "substr(s, 0, 2) = 'a'", "substr()"),
        ("postgres", "spark", "i BETWEEN SYMMETRIC 2 AND 1", "BETWEEN"),
        ("duckdb", "spark", "i IN (SELECT j FROM t LIMIT 3)", "LIMIT 3"),
        ("duckdb", "spark", "i IN (SELECT j FROM t USING SAMPLE 3)", "SAMPLE"),
        ("duckdb", "spark", "i IN (SELECT j FROM 'a.csv')", "a.csv"),
    ],
)
def test_any_other_construct_is_refused_by_name(read, write, text, named):
    with pytest.raises(rsql.InputError, match=f"cannot translate .* from {read} to {write}") as refusal:
        translated(text, read, write)
    assert named in str(refusal.value)


def test_quoted_names_keep_their_spelling():
    own, snowflake = DIALECTS["duckdb"], DIALECTS["snowflake"]
    assert user_sql.printed_table('mart."orders"', snowflake) == 'mart."orders"'
    written = translated_queries.relation('(SELECT "i" FROM mart."orders")', own, snowflake, describe)
    assert 'rsql_t0."i" AS' in written
    assert 'FROM mart."orders" AS' in written


@pytest.mark.parametrize("table", ["{{ ref('orders') }}", '{{ source("a", "orders") }}', "{{ schema }}.orders"])
def test_dbt_expands_the_table_and_nothing_else(table):
    own = DIALECTS["duckdb"]
    values = ["{{ 1 + 1 }}", "{% if %}", "{# note #}", "{{{", "{\r\n", table]
    relation = user_sql.printed_table(table, own)
    sql = f'SELECT {", ".join(map(own.string, values))}, "{{{{n}}}}" FROM {relation} AS t'
    names = {"ref": str, "source": lambda _, name: name, "schema": "main"}
    rendered = jinja2.Template(user_sql.protect_from_dbt(sql, table)).render(names)
    with duckdb.connect() as connection:
        connection.execute('CREATE TABLE orders AS SELECT 1 AS "{{n}}"')
        assert connection.execute(rendered).fetchall() == [(*values, 1)]
    assert user_sql.protect_from_dbt(sql, "orders") == sql
    assert user_sql.table_name(table, own) == own.identifier(table)


def test_a_printed_filter_picks_the_rows_that_were_analyzed(engine, data):
    name = engine.load(data)
    with rsql.table(data, "u", as_is=True, where="I / 2 > 0.4 AND x < 9 AND (r = 0.1 OR s LIKE 'a%')") as table:
        measured = table.measure(["b"])
    assert engine.run(measured.to_sql(name, engine.name))[0][0] == measured.rows


@pytest.mark.parametrize("option", ["where", "concept"])
def test_printing_refuses_a_logarithm_for_another_engine_only(data, option):
    with rsql.table(data, "u", as_is=True) as table:
        found = table.approximate(attributes=["b"], **{"concept": "b", option: "log(id + 1) > 1"})
    assert "log(" in found.to_sql("t")
    with pytest.raises(rsql.InputError, match=r"cannot translate log\(\)"):
        found.to_sql("t", "spark")


def test_a_select_source_is_translated_after_its_connection_has_closed(postgres_engine, duckdb_engine, data):
    name = postgres_engine.load(data)
    duckdb_engine.target.from_arrow(data).create(name)
    with rsql.connect(postgres_engine.target) as database:
        measured = database.table(f"SELECT i / 2 AS Half, u FROM {name} WHERE i / 2 <> 0", "u").measure()
        refused = database.table(f"SELECT x::int AS whole, u FROM {name} WHERE abs(x) < 9", "u").measure()
    assert duckdb_engine.run(measured.to_sql(dialect="duckdb"))[0][:2] == (measured.rows, measured.blocks)
    with pytest.raises(rsql.InputError, match="cannot translate CAST"):
        refused.to_sql(dialect="duckdb")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dbt_renders_every_printed_select_as_that_for_the_table(dialect):
    orders = pa.table(
        {"{{ name }}": ["{{ a }}", "{% b %}"] * 15, "x": [n / 7 for n in range(30)], "d": ["{#", "n"] * 15}
    )
    with rsql.table(orders, "d", where=""" "{{ name }}" <> '{{ c }}' """) as table:
        rules = table.rules()
        results = [table.measure(), table.partition(), table.check(["x"]), table.discretize(), table.predict(rules)]
        for result in (*results, rules, table.approximate("n").every_row()):
            template = jinja2.Template(result.to_sql("{{ ref('orders') }}", dialect))
            assert template.render(ref=str) == result.to_sql("orders", dialect)
