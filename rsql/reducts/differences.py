"""Reduces a stream of clauses, as words of flags, to the minimal ones in bounded memory."""

from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from rsql.backends.base import Backend


def minimal_differences(backend: Backend, select: str) -> list[list[int]]:
    kept: NDArray[np.int64] | None = None
    with closing(backend.stream(select)) as batches:
        for batch in batches:
            arrived = np.column_stack([np.from_dlpack(column) for column in batch.columns])
            kept = _minimal(arrived if kept is None else np.concatenate([kept, arrived]), backend)
    return [] if kept is None else kept.tolist()


def _minimal(rows: NDArray[np.int64], backend: Backend) -> NDArray[np.int64]:
    rows = rows[np.argsort(np.bitwise_count(rows).sum(axis=1), kind="stable")]
    kept = [rows[:0]]
    while len(rows):
        backend.check_time()
        shortest = rows[0].copy()
        kept.append(shortest[None])
        # Nearly every row that lacks part of the clause already does so in its first words.
        inside = np.flatnonzero(rows[:, 0] & shortest[0] == shortest[0])
        inside = inside[(rows[inside] & shortest == shortest).all(axis=1)]
        rows = rows[1:] if len(inside) == 1 else np.delete(rows, inside, axis=0)
    return np.concatenate(kept)
