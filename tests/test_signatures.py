"""The command line, the Python signatures and the option reference agree."""

import dataclasses
import inspect
import pydoc
import re
import runpy

import pyarrow as pa
import pytest

import rsql
from rsql.cli.commands import cli
from rsql.prepare.options import Preparation
from rsql.session.options import CallOptions, Options
from rsql.sources.source import ReadOptions
from tests.support.paths import ROOT

COMMANDS = sorted(set(cli.commands) - {"macros"})
METHODS = [name for name in vars(rsql.Table) if not name.startswith("_") and name != "close"]
SHARED = set(CallOptions.__annotations__)
ENGINE = {"memory_limit", "threads", "show_sql"}
# In Python these are the arguments of connect and table, and methods of the result.
ELSEWHERE = {"source", "connect", *ENGINE, "format", "output", "quiet", "dialect", "table", "into", "replace"}
ELSEWHERE |= {"save", "rows", "exceptions"}


def parameters(function):
    return {name: found for name, found in inspect.signature(function).parameters.items() if name != "self"}


def options_of(command):
    named = {"header" if option.name == "no_header" else option.name: option for option in cli.commands[command].params}
    return {name: option for name, option in named.items() if name not in ELSEWHERE}


@pytest.fixture(scope="module")
def table():
    with rsql.table(pa.table({"a": [1, 1, 2, 2], "b": [1, 2, 1, 2], "d": list("xxyy")}), "d") as table:
        yield table


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_and_its_method_take_the_same_options(command):
    in_python, in_shell = set(parameters(getattr(rsql.Table, command))), set(options_of(command))
    assert in_shell <= in_python
    # A prediction gives no column a role.
    assert in_python - in_shell <= (SHARED if command == "predict" else {"text_columns"})


@pytest.mark.parametrize("command", COMMANDS)
def test_the_defaults_that_help_states_are_the_real_ones(command):
    shared = vars(Options()) | vars(Preparation())
    own = {name: found.default for name, found in parameters(getattr(rsql.Table, command)).items()}
    defaults = shared | {name: default for name, default in own.items() if default is not None}
    for name, option in options_of(command).items():
        if (stated := re.search(r"; default (\S+)\.$", option.help)) and name in defaults:
            assert stated[1].replace(",", "") == str(defaults[name]), name


def test_the_typed_options_are_those_that_a_job_reads():
    read = {field.name for home in (Options, ReadOptions, Preparation) for field in dataclasses.fields(home)}
    assert read - {"read", "preparation", "set_aside", "bins_conditions", "takes_number"} == SHARED


@pytest.mark.parametrize(
    "function", [rsql.table, rsql.Database.table, *(getattr(rsql.Table, name) for name in METHODS)]
)
def test_signatures_and_help_list_every_option(function):
    listed, text = parameters(function), pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert SHARED | (ENGINE if function is rsql.table else set()) <= set(listed)
    assert inspect.Parameter.VAR_KEYWORD not in {found.kind for found in listed.values()}
    assert [name for name in listed if f"{name}:" not in text] == []


def test_a_misspelt_option_gets_the_nearest(table):
    for call, meant in (
        (lambda: table.rules(min_suport=2), "min_support"),
        (lambda: table.reduct(mesure=None), "measure"),
        (lambda: rsql.table("absent.csv", thread=1), "threads"),
    ):
        with pytest.raises(rsql.InputError, match=f"did you mean '{meant}'"):
            call()


def test_none_leaves_an_option_as_it_was(table):
    assert table.rules(method=None, min_support=None, decision=None) == table.rules()


def test_leading_arguments_may_be_positional(table):
    assert table.approximate("x") == table.approximate(class_="x")
    assert table.relative_granularity(["b"], ["a"]) == table.relative_granularity(attributes=["b"], of=["a"]) > 0
    assert table.rules(["a"]) == table.rules(attributes=["a"])


def test_the_option_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "options.py"))
    page = generator["PAGE"].read_text(encoding="utf-8")
    assert page == generator["reference"](), "run python docs/options.py"
    spellings = {name for command in cli.commands.values() for option in command.params for name in option.opts}
    assert set(re.findall(r"`(--?[a-z][a-z-]*)`", page)) == spellings - {"source"}
