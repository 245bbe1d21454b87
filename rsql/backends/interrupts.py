"""Makes Ctrl-C reach DuckDB, which can be too deep in a scan to let Python handle the signal."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def on_interrupt(cancel: Callable[[], None]) -> Iterator[None]:
    """Stops the query from another thread. Python then runs its usual handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()

    def watch() -> None:
        while received := receiver.recv(1):
            if received[0] in (signal.SIGINT, signal.SIGTERM):
                cancel()
            if earlier != -1:
                with suppress(OSError):
                    os.write(earlier, received)  # a notebook's event loop listens too

    sender.setblocking(False)
    earlier = signal.set_wakeup_fd(sender.fileno())
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        sender.close()
        watcher.join()
        receiver.close()
