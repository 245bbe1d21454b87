"""Running code in a new interpreter."""

import subprocess
import sys

from tests.support.waiting import GUARD_SECONDS


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=GUARD_SECONDS, **options
    )
