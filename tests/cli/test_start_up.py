"""Start-up stays fast."""

import subprocess
import sys

from tests.support.paths import ROOT


def test_a_small_reduct_needs_no_slow_import():
    script = (
        "import sys, rsql.cli\n"
        "rsql.cli.run(['reduct', 'datasets/tic-tac-toe.csv', '-d', 'class', '--format', 'json'])\n"
        "print({'numpy', 'pyarrow', 'pandas', 'sqlglot', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout
    assert '"witnesses"' in output
    assert output.endswith("set()\n")
