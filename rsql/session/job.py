"""One run of a command: the prepared table, and what every result is built from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from rsql.coded.encoding import Encoding
from rsql.engines.reads import Reads, combined
from rsql.output.overwrites import input_paths
from rsql.output.result import Context
from rsql.prepare.table import Prepared
from rsql.relations.base import Relation
from rsql.relations.measures import MEASURES
from rsql.relations.registry import relation_on
from rsql.session.options import Options
from rsql.session.rows import RowHandle


@dataclass(frozen=True)
class Job:
    prepared: Prepared
    options: Options
    started: float
    first_query: int
    reopen: Callable[[], AbstractContextManager[Prepared]]  # for results that are read after the job has ended
    written: Callable[[Reads], None]
    consulted: set[Reads]  # grows as the job goes on

    def relation(self, encoding: Encoding) -> Relation:
        """Under the measure that the options name."""
        return relation_on(encoding, MEASURES[self.options.measure])

    def context(self, prepared: Prepared | None = None, notices: Sequence[str] = ()) -> Context:
        prepared = prepared or self.prepared
        return Context(
            source=prepared.rows.source.name,
            rows=prepared.rows.total,
            left_out=prepared.left_out,
            columns=prepared.roles,
            notices=(*prepared.notices, *notices),
            queries=prepared.backend.queries - self.first_query,
            files=input_paths(combined(self.consulted)),
        )

    def handle(self, attributes: Sequence[str] | None = None) -> RowHandle:
        """For reading rows later, from the table with only these conditions."""

        @contextmanager
        def reopen() -> Iterator[Prepared]:
            with self.reopen() as prepared:
                yield prepared.only(attributes)

        return RowHandle(reopen, self.written)
