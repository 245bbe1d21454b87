"""Chooses the reader for some files."""

from rsql.backends.duck import DuckDBBackend
from rsql.errors import require
from rsql.sources import paths
from rsql.sources.source import Column, ReadOptions, Source


def open_files(backend: DuckDBBackend, given: list[str], options: ReadOptions) -> Source:
    require(bool(given), "the list of files is empty")
    found = list({file.path: file for text in given for file in paths.find(text)}.values())
    title = paths.stem(given[0])
    if paths.format_of(found[0].path) == "parquet":
        from rsql.sources.parquet import open_parquet

        return open_parquet(backend, found, title)
    files = [file.path for file in found]
    scan = f"read_csv({paths.as_sql(files)}, header = true, nullstr = ['', '?'], auto_type_candidates = ['BIGINT', 'DOUBLE'], sample_size = -1)"
    relation = backend.materialize(f"SELECT * FROM {scan}")
    columns = tuple(
        Column(n, backend.dialect.identifier(n), k) for n, k in backend.describe(f"FROM {relation}")
    )
    return Source(relation, columns, title, scan, tuple(files))
