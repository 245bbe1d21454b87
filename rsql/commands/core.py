"""core: the columns that no reduct can do without."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsql.coded.attribute_sets import EMPTY
from rsql.coded.encoding import Encoding
from rsql.commands.searches import named
from rsql.commands.witnesses import WitnessedColumns, described_witnesses
from rsql.output.document import Block, Text
from rsql.reducts.search import Search
from rsql.session.job import Job
from rsql.values.names import Names
from rsql.values.wording import listing


@dataclass(frozen=True, kw_only=True, repr=False)
class Core(WitnessedColumns):
    title = "Core"

    @property
    def core(self) -> Names:
        return self.attributes

    def to_dict(self) -> dict[str, Any]:
        return {("core" if key == "attributes" else key): value for key, value in super().to_dict().items()}

    def summary(self) -> list[Block]:
        return [Text(core_sentence(self.attributes)), *self._proof()]


def core_sentence(core: Names) -> str:
    if not core:
        return "No single column is indispensable: the others can stand in for it (the core is empty)."
    return f"Indispensable (the core): {listing(core)}."


def core(job: Job, attributes: Sequence[str] | None) -> Core:
    encoding = Encoding(job.prepared.only(attributes))
    search = Search(job.relation(encoding))
    found = search.core()
    conflicts = {at: conflict for at in found if (conflict := search.clauses.conflict_for(EMPTY.plus(at)))}
    return Core(
        measure=search.relation.measure.name,
        attributes=named(encoding.prepared, found),
        witnesses=described_witnesses(encoding, conflicts, found),
        context=job.context(encoding.prepared),
    )
