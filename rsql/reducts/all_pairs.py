"""Every minimal clause of a table, from one self-join. It suits small tables with too many reducts to test one by one.

The engine returns the distinct clauses, which may still be millions. They are reduced to the minimal ones batch by
batch, so memory stays bounded: the shortest clause left is minimal, and removes every clause that contains it.
"""

from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from rsql.coded.attribute_sets import AttributeSet
from rsql.engines.base import Backend
from rsql.relations.base import Relation

_Clauses = NDArray[np.int64]  # clauses × words, with one bit for each attribute in the clause


def minimal_clauses(relation: Relation) -> list[AttributeSet]:
    backend, layout = relation.table.backend, relation.table.layout
    kept: _Clauses = np.empty((0, len(layout.words)), np.int64)
    with closing(backend.stream(relation.all_clauses(), "compare all pairs of rows")) as batches:
        for batch in batches:
            arrived = np.column_stack([np.from_dlpack(column) for column in batch.columns])
            kept = _minimal(np.concatenate([kept, arrived]), backend)
    return [layout.nonzero(words) for words in kept.tolist()]


def _minimal(clauses: _Clauses, backend: Backend) -> _Clauses:
    clauses = clauses[np.argsort(np.bitwise_count(clauses).sum(axis=1), kind="stable")]
    kept = [clauses[:0]]
    while len(clauses):
        backend.check_time()
        shortest = clauses[0].copy()
        kept.append(shortest[None])
        # The first word alone rules out nearly every clause that is no superset. The shortest is one of its own.
        supersets = np.flatnonzero(clauses[:, 0] & shortest[0] == shortest[0])
        supersets = supersets[(clauses[supersets] & shortest == shortest).all(axis=1)]
        clauses = clauses[1:] if len(supersets) == 1 else np.delete(clauses, supersets, axis=0)
    return np.concatenate(kept)
