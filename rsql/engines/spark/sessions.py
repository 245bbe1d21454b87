"""Opens a quiet SparkSession from a master or a Spark Connect URL, and keeps tokens out of every error."""

import logging
import os
import re
import signal
import subprocess
import tempfile
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from rsql.engines.base import first_line
from rsql.errors import EngineError, InputError, require

_CONNECT_URL = re.compile(r"sc://(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d+)?(/(;[\w.-]+=[^;\s?#]*)*)?")
_MASTER = re.compile(r"local(\[(\d+|\*)(,\s*\d+)?\])?|local-cluster\[[\d, ]+\]|yarn|(spark|k8s)://[^@;\s]+")


def open_session(url: str) -> tuple[SparkSession, Callable[[], object] | None]:
    """A session, and how to stop it unless it was already there."""
    if url.startswith("sc://"):
        session = _remote(url)
        return session, session.stop
    master = url if url.startswith("spark://") else url.removeprefix("spark:")
    require(
        bool(_MASTER.fullmatch(master)),
        "unknown Spark master: use spark:local[N], spark:local-cluster[N,CORES,MB], spark:yarn or spark://HOST:PORT",
    )
    from pyspark import SparkContext

    # A process has room for one context.
    if context := SparkContext._active_spark_context:
        existing = SparkSession.getActiveSession() or SparkSession._instantiatedSession
        return existing or SparkSession(context), None
    handler = signal.getsignal(signal.SIGINT)
    # Spark makes this folder as soon as it looks up any name.
    litter = [] if os.path.exists("spark-warehouse") else [os.path.abspath("spark-warehouse")]
    try:
        session = _start(master)
    finally:
        # PySpark installs a Ctrl-C handler that would outlive its context.
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
    tidy = weakref.finalize(session, _remove_if_empty, litter)

    def stop() -> None:
        tidy()
        session.stop()

    return session, stop


def _remove_if_empty(folders: list[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


@contextmanager
def quiet() -> Iterator[None]:
    """PySpark and py4j log an error with its whole stack just before they raise it."""

    def not_theirs(record: logging.LogRecord) -> bool:
        return record.name == "root" and "py4j" not in record.pathname

    loggers = [PySparkLogger.getLogger(f"{api}QueryContextLogger") for api in ("SQL", "DataFrame")]
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support")  # of pandas, unused here
        warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED\]")
        for logger in (*loggers, logging.getLogger()):
            logger.addFilter(not_theirs)
            stack.callback(logger.removeFilter, not_theirs)
        yield


def reason(error: BaseException) -> str:
    """The line of a Spark, Java or gRPC error that says what went wrong."""
    text = str(error)
    found = (
        re.search(r"details = \"(.*)", text)
        or re.search(r"(\[[A-Z_]{4,}[A-Z_.\d]*\] .*)", text)
        or re.search(r"^: (?:[\w.$]+: )?(.*)", text, re.MULTILINE)
    )
    return (found[1].rstrip('"') if found else first_line(error)).partition(" SQLSTATE:")[0]


def _start(master: str) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.java_gateway import launch_gateway

    home = _find_spark_home()
    options = {
        "spark.master": master,
        "spark.app.name": "rsql",
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
    }
    if master.startswith("local"):
        options |= _local_options(master, home)
    # Hive only where there is a metastore to read: starting one takes seconds and litters the folder.
    site = os.path.join(os.environ.get("SPARK_CONF_DIR", os.path.join(home, "conf")), "hive-site.xml")
    if os.path.isdir("metastore_db") or os.path.isfile(site):
        options["spark.sql.catalogImplementation"] = "hive"
    with tempfile.TemporaryFile() as log:
        try:
            if SparkContext._gateway is None:
                # The JVM talks before any log level applies, so it does not get our terminal.
                conf = SparkConf(loadDefaults=False).setAll(list(options.items()))
                streams = {"stdout": subprocess.DEVNULL, "stderr": log}
                SparkContext._ensure_initialized(gateway=launch_gateway(conf, streams))  # type: ignore[no-untyped-call]
            session = SparkSession.builder.config(map=dict(options)).getOrCreate()
            # Our shuffles are small: one task a core, unless spark-defaults.conf says otherwise.
            if "spark.sql.shuffle.partitions" not in session.conf.getAll:
                session.conf.set("spark.sql.shuffle.partitions", str(_cores(master, session)))
        except Exception as error:
            why = reason(error)
            if "JAVA_GATEWAY_EXITED" in why:
                log.seek(0)
                said = [line for line in log.read().decode(errors="replace").splitlines() if line[:1].strip()]
                why = f"it needs Java 17 or later ({said[0] if said else why})"
            raise EngineError(f"cannot start Spark: {why}") from error
    return session


def _local_options(master: str, home: str) -> dict[str, str]:
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.locality.wait": "0",
    }
    if master.startswith("local-cluster"):
        # Its workers build their executors' command line from these two.
        os.environ.setdefault("SPARK_HOME", home)
        os.environ.setdefault("SPARK_SCALA_VERSION", "2.13")
        options["spark.executor.memory"] = re.findall(r"\d+", master)[-1] + "m"
    elif "SPARK_DRIVER_MEMORY" not in os.environ:
        # The driver does all the work here. A quarter of the machine is Java's own default; Spark's is 1 GB.
        with suppress(AttributeError, ValueError):
            megabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
            options["spark.driver.memory"] = f"{max(megabytes // 4, 1024)}m"
    return options


def _cores(master: str, session: SparkSession) -> int:
    if master.startswith("local-cluster"):
        workers, cores, _ = map(int, re.findall(r"\d+", master))
        return workers * cores
    # A cluster's executors may not have registered yet.
    return max(session.sparkContext.defaultParallelism, 1 if master.startswith("local") else 64)


def _remote(url: str) -> SparkSession:
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    if not _CONNECT_URL.fullmatch(url):
        raise InputError("malformed URL: use sc://HOST:PORT/;NAME=VALUE, and percent-encode each value")
    session = None
    try:
        # Not through the builder, which would make this the process's default session.
        session = RemoteSession(connection=url)
        # By default an unreachable server is retried for ten minutes.
        session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        _ = session.version
        return session  # type: ignore[return-value]
    except ImportError:
        raise
    except Exception as error:
        why = reason(error.__cause__ or error)
    if session is not None:
        session.client.close()
    for secret in re.findall(r";[\w.-]*(?:token|auth|secret|password)[\w.-]*=([^;]+)", url, re.IGNORECASE):
        why = why.replace(secret, "***")
    # Raised out here, so that the client's error is not chained to it.
    raise EngineError(f"cannot connect to Spark: {why}")
