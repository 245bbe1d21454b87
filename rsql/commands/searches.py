"""What the commands that search for reducts share."""

from collections.abc import Sequence
from fractions import Fraction

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.reducts.search import Search
from rsql.session.job import Job
from rsql.values.names import Names

SEARCH_SECONDS = 60  # for searches that could run for ever, unless a time limit is given


def search_seconds(job: Job) -> float:
    return job.options.time_limit or SEARCH_SECONDS


def start_search(
    job: Job, attributes: Sequence[str] | None, epsilon: Fraction, keep: Sequence[str]
) -> tuple[Encoding, Search]:
    require(0 <= epsilon < 1, "--epsilon must be at least 0 and below 1")
    prepared = job.prepared.including(keep).only(None if attributes is None else [*attributes, *keep])
    encoding = Encoding(prepared)
    return encoding, Search(job.relation(encoding), epsilon, AttributeSet.of(prepared.positions(keep)))


def named(prepared: Prepared, attributes: AttributeSet) -> Names:
    return Names(map(prepared.names.__getitem__, attributes))
