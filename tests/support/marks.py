"""The marks that follow from what a test uses, so that nobody keeps a list."""

from collections import defaultdict
from types import CodeType, FunctionType

import pytest

from tests.support.engines import CAPABILITIES, ENGINES

MARKS = {
    **{name: f"runs on {name}; leave out with -m 'not {name}'" for name in ENGINES},
    "needs(capability)": f"must fail on an engine that lacks it: one of {', '.join(CAPABILITIES)}",
    "quick": "the tier for use while working, chosen by rule: pytest -m quick",
    "xdist_group": "tests that share one worker",
}
# Fixtures that start an engine, besides <name>_engine, and parameters whose value may name one.
_FIXTURES = {"spark_url": "spark"}
_PARAMETERS = ("engine", "fast_engine", "route")
# What makes a test take seconds: another process, a browser, or large or many generated tables.
_COSTLY = {"subprocess", "browser", "planted", "coin_flips"}
_QUICK_TESTS_PER_FILE = 3  # so that the tier stays short however many tests a file gains


def _parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def _engines(item):
    names = {_parameters(item).get(parameter) for parameter in _PARAMETERS}
    names |= {_FIXTURES.get(name, name.removesuffix("_engine")) for name in item.fixturenames}
    names |= {mark.name for mark in item.iter_markers()}
    return [engine for name, engine in ENGINES.items() if name in names]


def mark_engines(item):
    for engine in _engines(item):
        item.add_marker(engine.name)
        if engine.is_slow:
            # One group, so that `pytest -n 2 --dist loadgroup` starts it once.
            item.add_marker(pytest.mark.xdist_group(engine.name))
        for capability in (name for mark in item.iter_markers("needs") for name in mark.args):
            assert capability in CAPABILITIES, f"{item.nodeid} needs {capability!r}, which is no capability"
            if capability in engine.lacks:
                item.add_marker(pytest.mark.xfail(reason=engine.lacks[capability], strict=True))


def _names_in(code):
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_costly(item):
    """Judged by the test's fixtures, the names that it uses, and those that its helpers use."""
    names = _names_in(item.function.__code__)
    helpers = [found for found in map(item.function.__globals__.get, names) if isinstance(found, FunctionType)]
    names = names.union(item.fixturenames, *(_names_in(helper.__code__) for helper in helpers))
    return bool(names & _COSTLY) or any(engine.is_server for engine in _engines(item))


def mark_quick(items):
    """In each file, the first case of the first few tests that are not costly."""
    taken = defaultdict(set)
    for item in items:
        tests = taken[item.path]
        if len(tests) < _QUICK_TESTS_PER_FILE and item.function not in tests and not _is_costly(item):
            tests.add(item.function)
            item.add_marker("quick")
