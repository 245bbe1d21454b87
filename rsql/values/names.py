"""Collections that results hold, which cannot be changed."""

from typing import Any, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def _refuse(*_: Any, **__: Any) -> Any:
    raise TypeError("results are immutable")


class Names(list[str]):
    """Column names. A list, so that it indexes a data frame, but one that cannot change."""

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (list(self),)


class FrozenDict(dict[_Key, _Value]):
    """A dict that cannot change. Unlike a read-only view of one, it pickles."""

    pop = popitem = clear = update = setdefault = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)
