"""The relations, and which of them a table is to be analyzed under."""

from rsql.coded.encoding import Encoding
from rsql.errors import require
from rsql.prepare.table import Prepared
from rsql.relations.base import Relation
from rsql.relations.equality import Equality
from rsql.relations.measures import DEPENDENCY, Measure
from rsql.relations.tolerance import Tolerance

# The first that is asked for applies. Equality is the default, so it stays last.
RELATIONS: tuple[type[Relation], ...] = (Tolerance, Equality)


def relation_type(prepared: Prepared) -> type[Relation]:
    return next(relation for relation in RELATIONS if relation.is_asked_for(prepared))


def relation_on(encoding: Encoding, measure: Measure = DEPENDENCY) -> Relation:
    return relation_type(encoding.prepared)(encoding.table, measure, encoding.keys_only)


def require_blocks(prepared: Prepared, subject: str) -> None:
    """Refuses what needs disjoint blocks. `subject` goes before "no definition", as in "rules have"."""
    relation = relation_type(prepared)
    require(relation.has_blocks, f"{subject} no definition under {relation.option}, where blocks overlap")
