"""Real engines on loopback, for tests and benchmarks. Each is a context manager that cleans up after it."""

import glob
import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

SPARK_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts sooner
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.catalogImplementation": "in-memory",
}


class EngineAbsent(Exception):
    """The engine is not installed; the message says what to install."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _postgres_programs():
    if importlib.util.find_spec("psycopg") is None:
        raise EngineAbsent("psycopg is not installed: pip install '.[postgres]'")
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True)
    initdb = shutil.which("initdb") or next(iter(debian), None)
    if initdb is None:
        raise EngineAbsent("PostgreSQL is not installed: apt-get install postgresql")
    return Path(initdb).resolve().parent


@contextmanager
def postgres(**settings):
    """A new server; yields its superuser's URL. Other roles need a password."""
    programs = _postgres_programs()
    with tempfile.TemporaryDirectory(prefix="rsql-postgres-") as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        data, port = Path(folder, "data"), free_port()

        def run(program, *arguments, check=True):
            command = [programs / program, "-D", data, *arguments]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
            if check and done.returncode:
                raise RuntimeError(f"{program} failed: {done.stderr}")

        run("initdb", "--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync")
        (data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        local = {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": "", "fsync": "off"}
        with open(data / "postgresql.conf", "a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in (local | settings).items())
        try:
            run("pg_ctl", "--wait", "--log", Path(folder, "log"), "start")
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "--wait", "--mode=immediate", "stop", check=False)


@contextmanager
def pgbouncer(url):
    """A pooler in transaction mode with one connection to the server at `url`; yields its own URL."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        raise EngineAbsent("PgBouncer is not installed: apt-get install pgbouncer")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="rsql-pgbouncer-") as folder:
        os.chmod(folder, 0o755)
        Path(folder, "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(url).port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, user=user) as pooler:
            try:
                _await_port(pooler, port, "PgBouncer")
                yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
            finally:
                pooler.kill()


def _await_port(server, port, name):
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        if server.poll() is not None:
            raise RuntimeError(f"{name} did not start")
        time.sleep(0.2)


def require_spark():
    if importlib.util.find_spec("pyspark") is None:
        raise EngineAbsent("pyspark is not installed: pip install '.[spark]'")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        raise EngineAbsent("Java is not installed: apt-get install openjdk-17-jre-headless")


@contextmanager
def spark(settings=None):
    """A SparkSession in local mode, with its warehouse in a temporary folder."""
    require_spark()
    from pyspark.sql import SparkSession

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory(prefix="rsql-spark-") as folder:
        options = SPARK_SETTINGS | {"spark.sql.warehouse.dir": folder} | (settings or {})
        session = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
        try:
            yield session
        finally:
            session.stop()


@contextmanager
def spark_connect():
    """A Spark Connect server in a process of its own; yields its URL."""
    require_spark()
    port = free_port()
    command = [sys.executable, __file__, str(port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        _await_port(server, port, "the Spark Connect server")
        yield f"sc://127.0.0.1:{port}"


if __name__ == "__main__":
    connect_server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": sys.argv[1],
    }
    with spark(connect_server):
        sys.stdin.read()  # until the parent closes the pipe, or dies
