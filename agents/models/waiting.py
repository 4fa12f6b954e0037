"""Waiting for slow work in a way that `stop` and a deadline can cut short."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

_CHECK_INTERVAL = 0.2  # seconds


def run_interruptibly(jobs: Sequence[Callable[[], T]], check: Callable[[], None]) -> list[T]:
    """Run the jobs in threads and return their values. If `check` raises they are abandoned, so none may write."""
    futures: list[Future[T]] = [Future() for _ in jobs]
    for job, future in zip(jobs, futures, strict=True):
        # Not an executor: the process could not exit until its threads had.
        threading.Thread(target=copy_context().run, args=(_run, job, future), daemon=True).start()
    while wait(futures, _CHECK_INTERVAL).not_done:
        check()
    return [future.result() for future in futures]


def _run(job: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)
