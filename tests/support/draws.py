"""Samples of a coded table with given weights."""

from contextlib import closing

from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable
from rsql.engines.registry import open_backend
from rsql.sampling.samples import sample_rows


def draws(target, weights, copies, share, seeds=(0,), only=None):
    """For each seed and weight, what is left of each of `copies` rows. Their decisions are 0 and 1 in turn."""
    with closing(open_backend(target, None, None)) as backend, backend.scope():
        rows = range(len(weights) * copies)
        columns = {"k0": rows, "d": [n % 2 for n in rows], "w": [weights[n // copies] for n in rows]}
        select = f"SELECT * FROM {backend.dialect.constants('given', columns)}"
        table, found = CodedTable.stored(backend, Layout([20], backend.dialect), select, sum(weights) * copies, ""), []
        for seed in seeds:
            left = dict(
                backend.query(f"SELECT k0, w FROM {sample_rows(table, share, seed, only).relation} AS t", "test")
            )
            found += [[left.get(n, 0) for n in rows[at * copies : (at + 1) * copies]] for at in range(len(weights))]
        return found
