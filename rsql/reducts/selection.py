"""The record of how a search arrived at its set."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from rsql.coded.attribute_sets import EMPTY, AttributeSet

Action = Literal["keep", "core", "add", "drop"]  # the first two add an attribute that was forced in, or is in the core


class Step(NamedTuple):
    action: Action
    attribute: int
    loss: int | None = None  # of the set so far, where the method scores exactly


class Selection:
    """A set of attributes, with the steps that led to it."""

    def __init__(self, keep: AttributeSet = EMPTY, core: AttributeSet = EMPTY) -> None:
        self.steps: list[Step] = []
        self.order: list[int] = []  # the attributes, as they were added
        self.attributes = EMPTY
        self.add(keep, action="keep")
        self.add(core - keep, action="core")

    def add(self, attributes: Iterable[int], loss: int | None = None, action: Action = "add") -> None:
        for attribute in attributes:
            self.steps.append(Step(action, attribute, loss))
            self.order.append(attribute)
            self.attributes = self.attributes.plus(attribute)

    def drop(self, attributes: Iterable[int]) -> None:
        for attribute in attributes:
            self.steps.append(Step("drop", attribute))
            self.order.remove(attribute)
            self.attributes = self.attributes.minus(attribute)

    def first(self, count: int) -> "Selection":
        """As it was after this many steps, none of which dropped an attribute."""
        earlier = Selection()
        for step in self.steps[:count]:
            earlier.add([step.attribute], step.loss, step.action)
        return earlier
