"""Makes Ctrl-C reach DuckDB, which can be too deep in a scan to let Python handle the signal."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rsql.backends.base import Backend
from rsql.backends.duck import DuckDBBackend


@contextmanager
def interruptible(backend: Backend) -> Iterator[None]:
    """Stops the query from another thread. Python then runs its usual handler."""
    if not isinstance(backend, DuckDBBackend) or threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()

    def watch() -> None:
        while received := receiver.recv(1):
            if received[0] in (signal.SIGINT, signal.SIGTERM):
                backend.connection.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    sender.setblocking(False)
    earlier = signal.set_wakeup_fd(sender.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        sender.close()
        watcher.join()
        receiver.close()
