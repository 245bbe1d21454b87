"""Opening a backend from a URL."""

import traceback

import pytest

from rsql.engines.registry import open_backend
from rsql.errors import EngineError, InputError
from tests.support import servers
from tests.support.processes import python


@pytest.mark.parametrize(
    ("package", "url", "extra"),
    [("psycopg", "postgresql://", "postgres"), ("pyspark", "spark:local", "spark")],
)
def test_a_missing_extra_says_what_to_install(package, url, extra):
    hide = f"import sys; sys.modules[{package!r}] = None"
    done = python(f"{hide}; from rsql.engines.registry import open_backend; open_backend({url!r})")
    assert f"pip install '.[{extra}]' in a clone of rsql" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://u:{secret}@{host}/d", EngineError),
        ("postgresql://u@{host}/d?password={secret}", EngineError),
        ("postgresql://u:{secret}%zz@{host}/d", InputError),
        ("postgresql://u@{host}/d?password=a&{secret}", InputError),
        ("postgresql://u:{secret}@@{host}/d", InputError),
        ("postgresql://127.0.0.1:{secret}/x@{host}/d", InputError),
        ("sc://{host}/;use_ssl=false;token={secret}", EngineError),
        ("sc://{host}/;token{secret}", InputError),
        ("sc://{host};token={secret}", InputError),
        ("spark://u:{secret}@{host}", InputError),
    ],
)
def test_passwords_never_show(url, error):
    pytest.importorskip("psycopg" if url.startswith("postgres") else "pyspark")
    secret = "hunter" + "2"
    url = url.format(secret=secret, host=f"127.0.0.1:{servers.free_port()}")
    with pytest.raises(error) as caught:
        open_backend(url)
    assert secret not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
    assert caught.value.__context__ is None and "\n" not in str(caught.value)
