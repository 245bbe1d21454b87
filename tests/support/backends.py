"""Running single statements through a backend."""

from contextlib import closing, contextmanager

import pyarrow as pa

from rsql.engines.registry import open_backend

THREE = pa.table({"x": [1, 2, 3]})


@contextmanager
def scoped(target):
    with closing(open_backend(target)) as backend, backend.scope():
        yield backend


def total(backend, relation):
    return backend.query(f"SELECT sum(x) FROM {relation} AS s", "test")[0][0]


def streamed(backend, select):
    return pa.Table.from_batches(list(backend.stream(select, "test")))
