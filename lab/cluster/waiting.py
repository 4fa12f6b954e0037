"""Polling and locking: everything in the lab happens in another process, some time later."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from lab.cluster.errors import LabError

T = TypeVar("T")


def wait_for(
    predicate: Callable[[], T | None], timeout: float = 60, what: str = "a condition", pause: float = 0.01
) -> T:
    """Return the predicate's first true value, or raise LabError naming what never came.

    The pause between tries grows to half a second, unless it is longer to begin with.
    """
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:g} s for {what}.")
        time.sleep(pause)
        pause = max(pause, min(pause * 1.5, 0.5))
    return value


def try_lock(folder: Path, shared: bool = False) -> int | None:
    """Lock a folder and return the descriptor that holds it, or None if another process has it.

    The kernel frees the lock when its last holder dies, so unlike a process id it cannot go stale.
    """
    import fcntl  # Windows lacks it, and must still get as far as being told what to use instead.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
