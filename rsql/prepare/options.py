"""The options that decide the prepared table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preparation:
    """What decides the prepared table."""

    decision: tuple[str, ...] = ()
    id: str | None = None
    ignore: tuple[str, ...] = ()
    weight: str | None = None
    where: str | None = None
    as_is: bool = False
    missing: str = "value"
    category: tuple[str, ...] = ()  # taken as they are, whatever the defaults would do
    bin: tuple[str, ...] = ()  # binned, whatever the defaults would do
    binning: str = "auto"
    bins: int | None = None
    cuts: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, Any] = field(default_factory=dict)
    # The rest are set by commands, and are no options of the user's.
    set_aside: bool = True  # whether the defaults may leave a column out
    bins_conditions: bool = True  # if not, continuous conditions are left for each rule to cut
    takes_number: bool = False  # whether a continuous decision is analyzed as a number, and not refused

    @property
    def bins_by_default(self) -> bool:
        return self.binning == "auto" and self.bins is None
