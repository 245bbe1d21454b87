"""Makes Ctrl-C reach DuckDB, which can be too deep in a scan to let Python handle the signal."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def stop_like_ctrl_c() -> None:
    """Makes a kill, or the loss of the terminal, unwind and clean up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows has no SIGHUP, and nohup has us ignore it.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _hang_up)


def _hang_up(number: int, _frame: object) -> None:
    # The shell and the terminal each send one, and the second must not stop the cleaning up.
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


@contextmanager
def on_interrupt(cancel: Callable[[], None]) -> Iterator[None]:
    """Stops the query from another thread. Python then runs its usual handler."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    stopping = {signal.SIGINT, signal.SIGTERM}
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is _hang_up:
        stopping.add(signal.SIGHUP)

    def watch() -> None:
        while received := receiver.recv(1):
            if received[0] in stopping:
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
