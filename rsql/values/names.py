"""Collections that results hold, which cannot be changed."""

from typing import Any


class Names(list[str]):
    """Column names. A list, so that it indexes a data frame, but one that cannot change."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("results are immutable")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (list(self),)
