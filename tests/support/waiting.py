"""Time in tests. Nothing may depend on how fast the machine is: wait for a condition, or use the fake clock."""

import threading
import time
from contextlib import contextmanager

GUARD_SECONDS = 300  # only keeps a broken test from hanging
TICK = 100  # so long that no real timer set for a tick goes off


def eventually(condition):
    deadline = time.monotonic() + GUARD_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)


@contextmanager
def as_soon_as(condition, action):
    """While the block runs, another thread waits for the condition and then acts."""
    thread = threading.Thread(target=lambda: (eventually(condition), action()))
    thread.start()
    try:
        yield
    finally:
        thread.join()


class TickingClock:
    """Stands in for `time.monotonic`. It moves only when it is read, by one TICK."""

    def __init__(self):
        self.now = 0

    def __call__(self):
        self.now += TICK
        return self.now
