"""Makes `**options: Unpack[SomeOptions]` a real signature while the program runs, as it already is in an editor."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import ParamSpec, TypeVar

from rsql.errors import choose

_Given = ParamSpec("_Given")
_Returned = TypeVar("_Returned")


def taking(shared: type) -> Callable[[Callable[_Given, _Returned]], Callable[_Given, _Returned]]:
    """Lists the keys of a TypedDict as parameters, for `help`, and answers any other keyword with the nearest.

    An option that is given as None counts as not given.
    """
    listed = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in shared.__annotations__.items()
    ]

    def decorate(function: Callable[_Given, _Returned]) -> Callable[_Given, _Returned]:
        signature = inspect.signature(function)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != Parameter.VAR_KEYWORD]
        signature = signature.replace(parameters=[*own, *listed])
        known = {name: parameter for name, parameter in signature.parameters.items() if name != "self"}

        @functools.wraps(function)
        def checked(*arguments: _Given.args, **options: _Given.kwargs) -> _Returned:
            for name, value in list(options.items()):
                if known[choose("option", name, known)].kind == Parameter.KEYWORD_ONLY and value is None:
                    del options[name]
            return function(*arguments, **options)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked

    return decorate
