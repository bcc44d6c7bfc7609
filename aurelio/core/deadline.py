"""A limit on a thread's own work, so that a busy machine does not change what is sent."""

import threading
import time

STALE_SECONDS = 0.05

_last_reading = threading.local()


class Deadline:
    """Reading a thread's clock is a system call, and often costs it the processor. So a recent reading
    serves as the start, and the next is only taken when the wall clock says that time may be up."""

    def __init__(self, seconds: float) -> None:
        now = time.monotonic()
        if now - getattr(_last_reading, "taken", -STALE_SECONDS) >= STALE_SECONDS:
            _last_reading.taken, _last_reading.worked = now, time.thread_time()
        self._not_before, self._worked = now + seconds, _last_reading.worked + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() > self._not_before and time.thread_time() > self._worked
