"""The HTML report and notebook fragments, as a browser shows them."""

import dataclasses
import os
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.commands.measure import DecisionClass
from rsql.prepare.roles import Role
from rsql.values.names import Names

IMAGE = "<img src=x onerror=alert(1)>"
SCRIPT = "</script><script>alert(2)</script>"
QUOTES = "\"q\" 'r' $x$ {{ 7 * 7 }} &amp;"
LONG = "很长的名字" * 20 + "w" * 200
CONTROL = "a\u202eb\tc"
OUTCOME = "</title></style><b>y"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    absent = pytest.fail if os.environ.get("RSQL_REQUIRE_ENGINES") == "1" else pytest.skip
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        absent("playwright is not installed")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not found:
        absent("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=FLAGS)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page from a file, and checks on leaving that it stayed silent, offline and within the screen."""

    @contextmanager
    def open_page(html, width=390):
        path, events = tmp_path / "report.html", []
        path.write_text(html, encoding="utf-8")
        size = {"width": width, "height": 800}
        with browser.new_context(
            viewport=size, offline=True, permissions=["clipboard-read", "clipboard-write"]
        ) as context:
            page = context.new_page()
            page.on("request", lambda request: events.append(request.url))
            for event in ("console", "pageerror"):
                page.on(event, lambda problem: events.append(str(problem)))
            page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
            page.goto(path.as_uri())
            yield page
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert events == [path.as_uri()]

    return open_page


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path, rng, rows = tmp_path_factory.mktemp("private") / "<i>&.parquet", random.Random(0), []
    for _ in range(900):
        first, amount, copied = rng.choice([SCRIPT, QUOTES, LONG]), rng.random(), rng.randrange(3)
        usual = IMAGE if amount > 0.6 else SCRIPT if first == QUOTES else QUOTES
        outcome = IMAGE if copied == 0 and rng.random() < 0.3 else usual
        rows.append([first, amount, rng.choice([IMAGE, CONTROL]), copied, -copied, outcome])
    names = [IMAGE, SCRIPT, QUOTES, LONG, CONTROL, OUTCOME]
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names), path)
    return path


@pytest.fixture(scope="module")
def table(source):
    with rsql.table(source, [OUTCOME]) as table:
        yield table


@pytest.fixture(scope="module")
def analysis(table):
    return table.analyze()


@pytest.mark.parametrize("width", [390, 1280])
def test_users_text_stays_text(opened, analysis, width):
    with opened(analysis.to_html(), width) as page:
        shown = page.inner_text("body")
        for text in (IMAGE, SCRIPT, QUOTES, LONG, OUTCOME, r"a\u202eb\tc"):
            assert text in shown
        assert "\u202e" not in page.content()
        assert page.title() == "Analysis: <i>&"
        assert page.locator("img, i").count() == 0
        assert page.locator("script").count() == page.locator("svg").count() == 1
        assert page.locator("section").count() >= 7
        assert page.inner_text(".rsql-lead") == analysis.headline()


def test_rules_sort_by_exact_value_both_ways(opened, analysis):
    sizes = sorted([*(rule.decides for rule in analysis.rules), analysis.default_decides])
    assert len(set(sizes)) > 1
    with opened(analysis.to_html()) as page:
        cells = page.locator("td[data-label=decides]")
        for expected in (sizes[::-1], sizes):
            page.get_by_role("button", name="decides").click()
            assert [int(text) for text in cells.all_text_contents()] == expected


def test_copied_sql_is_exact_and_runs(opened, analysis):
    copied = []
    with opened(analysis.to_html()) as page:
        for details in page.locator("details").all():
            details.locator("summary").click()
            details.get_by_role("button").click()
            details.get_by_role("button", name="Copied").wait_for()
            copied.append(page.evaluate("navigator.clipboard.readText()"))
    assert sorted(copied) == sorted(analysis.statements().values())
    assert duckdb.connect().sql(copied[0]).fetchall()[0][0] == analysis.rows


def test_report_is_repeatable_and_names_folders_only_in_sql(opened, table, analysis, source):
    assert analysis.to_html() == table.analyze().to_html()
    context = analysis.context._replace(notices=(f"{source} has a short line",))
    with opened(dataclasses.replace(analysis, context=context).to_html()) as page:
        assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")
        page.evaluate("document.querySelectorAll('details').forEach(d => d.remove())")
        assert "has a short line" in page.content()
        assert str(source.parent) not in page.content()


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"a": [1, 1, 2, 2], "b": [1, 2, 1, 1]}, {}),
        ({"a": [1, 1, 2, 2], "d": ["x"] * 4}, {"decision": "d"}),
        ({"a": [1, None, 2, 2], "d": list("xyyy")}, {"decision": "d", "missing": "any"}),
        ({"a": [n / 7 for n in range(100)], "b": [0, 1] * 50}, {}),
    ],
    ids=["no decision", "one class", "tolerance", "bins without a decision"],
)
def test_unusual_tables(opened, columns, options):
    analysis = rsql.table(pa.table(columns), **options).analyze()
    with opened(analysis.to_html()) as page:
        assert analysis.headline() in page.inner_text("body")


def test_parts_cut_short_are_named(opened, analysis):
    absent = dict.fromkeys(["core", "significance", "reduct", "reducts", "robust", "rules"])
    cut = dataclasses.replace(analysis, **absent, curve=(), witnesses=(), cut_short=("the rules, for now",))
    with opened(cut.to_html()) as page:
        assert "Cut short: the rules, for now." in page.inner_text("body")
        assert "None" not in page.inner_text("body")


def test_large_results_are_capped_and_say_so(opened, analysis):
    names = Names(f"gene{n}" for n in range(7070))
    large = dataclasses.replace(
        analysis,
        context=analysis.context._replace(columns=tuple(Role(name, "condition", "") for name in names)),
        classes=tuple(DecisionClass(n, 1, 1, 1, 1) for n in range(1000)),
        rules=analysis.rules[:1] * 5000,
        outline=dataclasses.replace(analysis.outline, where=f"'{'x' * 400_000}' <> ''"),
    )
    assert len(large.to_html()) < 500_000
    with opened(large.to_html()) as page:
        for note in ("of 7,070 columns", "of 1,000 classes", "of 5,000 rules", "SQL left out"):
            assert note in page.inner_text("body")


@pytest.mark.parametrize(
    ("command", "options", "picture"),
    [
        ("analyze", {}, "svg"),
        ("measure", {}, ".rsql-track"),
        ("significance", {}, ".rsql-track"),
        ("reduct", {"method": "robust"}, "svg"),
        ("reducts", {}, ".rsql-matrix"),
        ("discretize", {}, ".rsql-bins"),
        ("rules", {}, "table"),
        ("partition", {}, "table"),
    ],
)
def test_results_have_pages_and_fragments_that_keep_to_themselves(opened, table, command, options, picture):
    result = getattr(table, command)(**options)
    with opened(result.to_html()) as page:
        assert page.locator(picture).count()
    with opened(f"<!DOCTYPE html><meta charset=utf-8>{result._repr_html_()}") as page:
        assert page.locator(picture).count()
        selectors = page.evaluate(
            "[...document.styleSheets[0].cssRules].flatMap(r => r.selectorText ? r : [...r.cssRules])"
            ".flatMap(r => r.selectorText.replace(/\\(.*?\\)/g, '').split(', '))"
        )
        assert all(selector.startswith(".rsql") for selector in selectors)


def test_other_output_does_not_import_the_report():
    code = "import sys, rsql.cli, rsql.commands.analyze; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
