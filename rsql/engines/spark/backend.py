"""Spark, through PySpark: a master, a Spark Connect URL or a borrowed session.

Jobs run on a thread of the backend's own. Tags belong to a thread, so the user's are never touched, and
Ctrl-C finds the main thread waiting rather than halfway through a message to the JVM.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar, cast
from urllib.parse import unquote

import pyarrow as pa
import pyspark
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StringType, StructField, StructType

from rsql.engines.base import CANCEL_AGAIN_SECONDS, DESCRIBING, WRITING, Backend, Row, table_exists
from rsql.engines.budget import Budget
from rsql.engines.lakes import refuse_lakes_under
from rsql.engines.reads import Reads, combined
from rsql.engines.spark import lineage
from rsql.engines.spark.clients import Classic, Connect
from rsql.engines.spark.dialect import Spark
from rsql.engines.spark.sessions import open_session, quiet, reason
from rsql.engines.spark.types import kind_of
from rsql.engines.versions import require_version
from rsql.errors import EngineError, InputError, require
from rsql.values.kinds import Kind

T = TypeVar("T")

_OLDEST_VERSION = "4.2"  # the first whose to_arrow_schema takes a time zone; pyproject.toml says the same
# What our SQL relies on, whatever the session's own choices.
_SETTINGS = {
    "spark.sql.ansi.enabled": "true",  # or an overflow wraps
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.variable.substitute": "false",  # or ${x} vanishes from a name
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.files.ignoreMissingFiles": "false",  # or an answer could be partial
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # HotSpot never compiles a longer method
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.maxMetadataStringLength": str(2**30),  # or a plan does not show every path that it reads
}
_BAD_DATA = re.compile(r"SQLSTATE: (0A|21|22|42(?!501))|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE_SCHEMAS")
_DENIED = re.compile(r"SQLSTATE: 42501|Permission denied|AccessControlException|AccessDenied")


def connect(target: object, **_: object) -> Backend:
    require_version("PySpark", pyspark.__version__, _OLDEST_VERSION)
    return SparkBackend(target)


class SparkBackend(Backend):
    dialect = Spark()
    budget = Budget(query_overhead=2_000_000)  # about 0.1 s a query, at 20 million rows a second

    def __init__(self, target: object) -> None:
        super().__init__(target)
        if isinstance(target, str):
            with quiet():
                self.session, self._stop = open_session(target)
        else:
            # Connect's SparkSession is no subclass of the classic one.
            require(hasattr(target, "createDataFrame"), "give a SparkSession, spark:MASTER or sc://HOST")
            self.session, self._stop = cast(SparkSession, target), None
        self.borrowed = self._stop is None
        client = Connect if ".connect." in type(self.session).__module__ else Classic
        self._client = client(self.session, next(self._names))
        self._worker = ThreadPoolExecutor(1, "rsql-spark")
        self._checkpoints: dict[str, DataFrame] = {}
        self._tagged = False
        try:
            with self._translated():
                require_version("Spark", self.session.version, _OLDEST_VERSION)
        except EngineError:
            self.close()
            raise

    def _call(self, work: Callable[[], T]) -> T:
        """Do `work` on the tagged thread. If the wait is interrupted, cancel its jobs."""

        def tagged() -> T:
            if not self._tagged:
                self._client.tag_thread()
                self._tagged = True
            with quiet():
                return work()

        future = self._worker.submit(tagged)
        try:
            return future.result()
        finally:
            # A cancel that arrives before the job has started is lost, so repeat it.
            while not future.done():
                self._cancel()
                wait([future], timeout=CANCEL_AGAIN_SECONDS)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        def put_back(key: str, value: str | None) -> None:
            with suppress(Exception):  # the session is gone
                self._call(lambda: conf.unset(key) if value is None else conf.set(key, value))

        def change() -> None:
            explicit = conf.getAll
            for key, value in _SETTINGS.items():
                if conf.get(key) != value:
                    stack.callback(put_back, key, explicit.get(key))
                    conf.set(key, value)

        with ExitStack() as stack:
            with self._translated():
                conf = self._call(lambda: self.session.conf)
                self._call(change)
            yield

    def _fetch(self, sql: str) -> list[Row]:
        with self.scope():
            return self._call(lambda: [tuple(row) for row in self.session.sql(sql).collect()])

    def _batches(self, select: str) -> Iterator[pa.RecordBatch]:
        with ExitStack() as stack:
            if not self._scopes:
                stack.enter_context(self.scope())
            frame = self._call(lambda: self.session.sql(select))
            schema = self._call(lambda: to_arrow_schema(frame.schema, timezone="UTC"))
            yield pa.RecordBatch.from_pylist([], schema=schema)
            batches = self._client.batches(frame, schema)
            while (batch := self._call(lambda: next(batches, None))) is not None:
                yield batch
                self.check_time()

    def describe(self, select: str) -> list[tuple[str, Kind]]:
        with self.scope(), self.statement(f"DESCRIBE {select}", DESCRIBING):
            fields = self._call(lambda: self.session.sql(select).schema.fields)
        return [(f.name, kind_of(f.dataType)) for f in fields]

    def _create(self, name: str, select: str, purpose: str) -> bool:
        # Not a cache: Spark recomputes that when its source is written to, and shares it with the user's.
        def checkpoint() -> None:
            self._checkpoints[name] = self._client.checkpoint(self.session.sql(select))
            self._checkpoints[name].createTempView(name)

        with self.statement(f"-- checkpoint as {name}\n{select}", purpose):
            self._call(checkpoint)
        return True

    def _drop(self, name: str) -> None:
        def free() -> None:
            self.session.catalog.dropTempView(name)
            if name in self._checkpoints:
                self._client.free(self._checkpoints.pop(name))

        with self._translated():
            self._call(free)

    def parquet(self, path: str, text_keys: Sequence[str] = ()) -> str:
        """A relation over the Parquet files that a path, folder or glob holds now. Nothing is copied."""
        with self._translated():
            self._call(lambda: lineage.refuse_lakes(self.session, path))
        self.consulted.add(lineage.under([lineage.place(path)]))
        return self._view(path, lambda: self._read_parquet(path, text_keys))

    def _read_parquet(self, path: str, text_keys: Sequence[str]) -> DataFrame:
        frame = self.session.read.parquet(path, mergeSchema=True)
        if not text_keys:
            return frame
        # Spark takes the folder key=007 for the number 7, unless a schema says otherwise.
        # A recursive lookup ignores folder names, and so shows which columns the files type themselves.
        stored = self.session.read.parquet(path, mergeSchema=True, recursiveFileLookup=True).schema
        keys = set(text_keys) - {field.name for field in stored if field.dataType != StringType()}
        fields = [StructField(field.name, StringType()) if field.name in keys else field for field in frame.schema]
        return self.session.read.schema(StructType(fields)).parquet(path)

    def files_of(self, relation: str) -> list[str]:
        with self._translated():
            return [
                lineage.place(unquote(file)) for file in self._call(lambda: self.session.table(relation).inputFiles())
            ]

    def _view(self, what: str, read: Callable[[], DataFrame]) -> str:
        name = self.temporary_name()
        with self.statement(f"-- read the files of {what} as {name}", "fix the list of files"):
            # Dropping a view uncaches any equal plan. This filter, true for all rows, makes ours unique.
            self._call(lambda: read().where(f"'{name}' IS NOT NULL").createTempView(name))
        return name

    def pin(self, table: str) -> str:
        facts = self.query(f"DESCRIBE TABLE EXTENDED {table}", "see how the source is stored")
        details = _details(facts)
        self.consult(f"SELECT * FROM {table}")
        if details.get("Provider", "").lower() == "parquet" and "Location" in details:
            # Parquet files are never edited, so a fixed list of them is a snapshot, or fails aloud.
            with self.statement(f"-- list the files of {table}", "fix the list of files"):
                frame = self._call(lambda: self.session.table(table))
                files, schema = self._call(lambda: ([unquote(f) for f in frame.inputFiles()], frame.schema))
            partitioned = any(row[0] == "# Partition Information" for row in facts)
            if files and (base := _common_root(files, details["Location"], partitioned)):
                paths = [re.sub(r"([\\*?\[\]{}])", r"\\\1", file) for file in files]
                return self._view(
                    table, lambda: self.session.read.schema(schema).option("basePath", base).parquet(*paths)
                )
        return self.materialize(f"SELECT * FROM {table}", "copy the source, which has no snapshot")

    def reads(self, select: str) -> Reads:
        plans = self._look_up(f"EXPLAIN EXTENDED {select}")[0][0]
        plain = {*lineage.plain_roots(plans), *lineage.named_paths(select)}
        for root in plain:
            refuse_lakes_under(root)
        names = lineage.tables(plans)
        own = Reads(tables=frozenset(names), random=lineage.is_random(plans))
        return combined([own, lineage.under(plain), *map(self._stored, names)])

    def _stored(self, table: str) -> Reads:
        """A table's full name and its folder, if it exists."""
        try:
            details = _details(self._look_up(f"DESCRIBE TABLE EXTENDED {table}"))
        except InputError:
            return Reads()
        name = details.get("Name") or ".".join(details.get(part, "") for part in ("Catalog", "Database", "Table"))
        folders = [lineage.place(unquote(details["Location"]))] if "Location" in details else []
        return lineage.under(folders)._replace(tables=frozenset([name.lower()] if details else []))

    def occupied_by(self, table: str) -> Reads:
        if (stored := self._stored(table)).tables:
            return stored
        # A new table takes a folder in its schema's, where files may lie already.
        *schema, name = re.findall(r"`(?:[^`]|``)*`|[^.]+", table)
        current = self.dialect.identifier(self._look_up("SELECT current_schema()")[0][0])
        facts = {row[0]: row[1] for row in self._look_up(f"DESCRIBE SCHEMA {'.'.join(schema) or current}")}
        folders = [f"{unquote(facts['Location'])}/{name.strip('`').lower()}"] if facts.get("Location") else []
        return lineage.under(map(lineage.place, folders))

    def _condition_query(self, condition: str, origin: str) -> str:
        return f"SELECT {condition} {origin}"  # Spark explains only a query whose columns it can find

    def write(self, select: str, table: str, replace: bool) -> None:
        with self.scope():
            # Overwriting drops the table first, so have the rows in hand: the query may fail, or read it.
            rows = f"SELECT * FROM {self.materialize(select, 'compute the new rows')}" if replace else select
            with self.statement(f"-- save as {table}\n{rows}", WRITING):
                self._call(lambda: self._save(rows, table, replace))

    def _save(self, select: str, table: str, replace: bool) -> None:
        writer = self.session.sql(select).write.mode("overwrite" if replace else "error")
        try:
            writer.saveAsTable(table)
        except PySparkException as error:
            if error.getCondition() not in ("TABLE_OR_VIEW_ALREADY_EXISTS", "LOCATION_ALREADY_EXISTS"):
                raise
            if not replace:
                raise table_exists(table) from error
            # A catalog in memory forgets its tables, but their folders stay.
            folder = (error.getMessageParameters() or {}).get("location")
            if not folder or self.session.conf.get("spark.sql.catalogImplementation") != "in-memory":
                raise
            writer.saveAsTable(table, path=folder.strip("'"))

    def _cancel(self) -> None:
        with suppress(Exception):  # then there is no session, and no job
            self._client.cancel()

    def _explain(self, error: Exception) -> BaseException | None:
        if isinstance(error, ConnectionError | AssertionError | AttributeError):
            # The last two are how PySpark's classic client fails once its context is stopped.
            stopped = isinstance(self._client, Classic) and self._client.stopped
            return EngineError("lost the connection to Spark") if stopped or isinstance(error, OSError) else None
        if not type(error).__module__.startswith(("pyspark", "py4j", "grpc")):
            return None
        bad_input = isinstance(error, AnalysisException) or _BAD_DATA.search(str(error))
        return (InputError if bad_input and not _DENIED.search(str(error)) else EngineError)(reason(error))

    def close(self) -> None:
        self._worker.shutdown()
        stop, self._stop = self._stop, None
        if stop:
            with quiet(), suppress(Exception):
                stop()


def _details(description: list[Row]) -> dict[str, str]:
    heading = ("# Detailed Table Information", "", "")
    return {row[0]: row[1] for row in description[description.index(heading) :]} if heading in description else {}


def _common_root(files: list[str], location: str, partitioned: bool) -> str | None:
    """A table's folder, if its files' paths alone give their partitions' values."""
    root = re.sub(r"^file:/+", "file:///", unquote(location)).rstrip("/")
    folders = r"([^/=]+=[^/]*/)+" if partitioned else ""
    layout = re.compile(f"{re.escape(root)}/{folders}[^/]+")
    return root if all(map(layout.fullmatch, files)) else None
