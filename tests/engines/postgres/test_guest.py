"""Whole searches as a guest in PostgreSQL. The conformance suite has the same promises one statement at a time."""

import pytest
from planted import planted

import rsql
from rsql.cli import run
from tests.support import servers
from tests.support.answers import answer
from tests.support.engines import PostgresEngine
from tests.support.mixed_tables import continuous
from tests.support.waiting import GUARD_SECONDS


@pytest.fixture(scope="module")
def reader(postgres_engine):
    """A database in which a role may only SELECT: the engine as its owner, and that role's URL."""
    import psycopg

    postgres_engine.run("CREATE DATABASE guarded")
    postgres_engine.run("CREATE ROLE analyst LOGIN PASSWORD 'secret'")
    url = postgres_engine.target.rpartition("/")[0] + "/guarded"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("REVOKE TEMPORARY ON DATABASE guarded FROM PUBLIC")
        connection.execute("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO analyst")
        yield PostgresEngine(url, connection), url.replace("postgres@", "analyst:secret@")


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("analyze", {}),
        ("reduct", {"method": "greedy", "measure": "entropy"}),
        ("reducts", {"missing": "any"}),
        ("discretize", {"method": "global"}),
        ("rules", {"method": "lem2"}),
        ("partition", {}),
    ],
)
def test_a_role_with_only_select_gets_the_same_answers(reader, verb, options):
    owner, url = reader
    data, statements = continuous(150), []
    with rsql.connect(url, show_sql=lambda sql, _: statements.append(sql)) as database, rsql.table(data, "d") as here:
        there = database.table(owner.load(data), "d", time_limit=GUARD_SECONDS)
        assert answer(getattr(there, verb)(**options)) == answer(getattr(here, verb)(**options))
    assert not [sql for sql in statements if sql.startswith("CREATE")]


@pytest.mark.parametrize("role", ["owner", "reader"])
def test_writes_between_the_queries_of_a_search_do_not_reach_it(reader, role):
    owner, url = reader
    data, relevant = planted(3000, columns=8, relevant=3, seed=5)
    name, seen = owner.load(data), []

    def scramble(sql, _):
        if seen or "SUM(" in sql:
            seen.append(owner.run(f"UPDATE {name} SET decision = floor(random() * 3), c0 = c0 + 100"))

    with rsql.connect(owner.target if role == "owner" else url, show_sql=scramble) as database:
        assert database.table(name, "decision").reduct().attributes == relevant
    assert len(seen) > 5
    assert owner.leftovers() == []


def test_a_server_that_dies_in_a_search_gives_one_line_and_no_answer(postgres_url, monkeypatch, capsys):
    import psycopg

    server = servers.postgres()
    url = server.__enter__()
    with psycopg.connect(url, autocommit=True) as connection:
        name = PostgresEngine(url, connection).load(planted(3000, columns=8, relevant=3)[0])

    def stop_at_the_first_step(sql, _):
        if "spread" in sql:
            server.__exit__(None, None, None)

    monkeypatch.setattr("rsql.output.trace.print_query", stop_at_the_first_step)
    try:
        assert run(["reducts", name, "-d", "decision", "--connect", url, "--show-sql"]) == 3
    finally:
        server.__exit__(None, None, None)
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.startswith("rsql: error: lost the connection to PostgreSQL")
    assert output.err.count("\n") == 1
