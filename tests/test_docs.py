"""The manual's examples run as printed, and it names every command, option and method."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pytest

import rsql
from rsql.cli.commands import cli
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def transcript(block, environment):
    lines = []
    for command in re.findall(r"^\$ ((?:.*\\\n)*.*)$", block, re.MULTILINE):
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        lines.append(f"$ {command}\n{done.stdout}{done.stderr if 'spark' not in command else ''}")
    return "".join(lines)


def warehouse(request):
    request.getfixturevalue("spark_session")  # skips where there is no Spark
    engine = request.getfixturevalue("postgres_engine")
    name = engine.load(pyarrow.csv.read_csv(ROOT / "datasets" / "monks-1.csv"))
    engine.run(f"CREATE SCHEMA mart; CREATE TABLE mart.robots AS SELECT * FROM {name}")
    return {"WAREHOUSE": engine.target}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.name, marks=[pytest.mark.spark, pytest.mark.postgres] * (p.stem == "warehouses"))
        for p in PAGES
    ],
)
def test_examples(page, tmp_path, monkeypatch, request):
    for folder in ("datasets", "sql"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["COLUMNS"] = "100"
    environment |= warehouse(request) if "$WAREHOUSE" in text else {}
    if "rsql.sklearn" in text:
        pytest.importorskip("sklearn")
    names = {}

    def run(found):
        language, block = found.groups()
        if language == "console":
            return f"```console\n{transcript(block, environment)}```"
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(test, clear_globs=False).failed
            names.update(test.globs)
        else:
            assert (page.name, language) == ("README.md", "sh"), "nothing runs this block"  # .ci/run runs those
        return found[0]

    current = FENCE.sub(run, text)
    if os.environ.get("RSQL_UPDATE_DOCS"):
        page.write_text(text := current, encoding="utf-8")
    assert current == text


def test_every_command_is_documented_and_no_option_is_made_up():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^## ([a-z]+)$", manual, re.MULTILINE)) == set(cli.commands)
    options = {name for command in cli.commands.values() for p in command.params for name in p.opts if name[0] == "-"}
    assert options >= set(re.findall(r"`(--?[a-z][a-z-]*)", manual))


def test_every_command_is_a_documented_method():
    methods = {name for name in dir(rsql.Table) if not name.startswith("_")}
    assert set(cli.commands) - methods == {"macros"}
    assert methods <= set(re.findall(r"`(\w+)", (ROOT / "docs" / "python.md").read_text(encoding="utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
