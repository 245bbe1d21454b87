"""Imports go one way, as docs/architecture.md lays out."""

import ast
import re
import subprocess
import sys

from tests.support.paths import ROOT


def layers():
    section = (ROOT / "docs" / "architecture.md").read_text().split("## Layers")[1].split("##")[0]
    cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    return {name: depth for depth, cell in enumerate(cells) for name in re.findall(r"`(\w+)`", cell)}


def imported_layers(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, _, rest in (name.partition(".") for name in names):
            if package == "rsql":
                yield rest.split(".")[0] if rest.split(".")[0] in layers() else "api"


def test_no_import_goes_up():
    depth = layers()
    for path in (ROOT / "rsql").rglob("*.py"):
        own = path.relative_to(ROOT / "rsql").parts[0].removesuffix(".py")
        if not own.startswith("__"):
            upward = {layer for layer in imported_layers(path.read_text()) if depth[layer] < depth[own]}
            assert not upward, f"{path} imports {upward}"


def test_the_check_sees_every_form_of_import():
    source = "import rsql\ndef f():\n    from rsql.cli.options import flag\n    from rsql import coded"
    assert list(imported_layers(source)) == ["api", "cli", "coded"]


def test_a_small_reduct_needs_no_slow_import():
    script = (
        "import sys, rsql.cli\n"
        "rsql.cli.run(['reduct', 'datasets/tic-tac-toe.csv', '-d', 'class', '--format', 'json'])\n"
        "print({'numpy', 'pyarrow', 'pandas', 'sqlglot', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout
    assert '"witnesses"' in output
    assert output.endswith("set()\n")
