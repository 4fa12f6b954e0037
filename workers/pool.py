"""`kubehand worker`: keeps RQ workers alive on both queues, and sweeps for records that are due.

A model turn gets a fork of its own, as it may leave threads behind. A fast job runs in its worker, because forking
and copying pages cost several times what the job does. That worker closes its connections to the clusters after each
job, and gives way to a new fork of the pool once it has grown.
"""

import ctypes
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cached_property
from multiprocessing.process import BaseProcess

import psutil
from redis import RedisError
from rq import Queue, SimpleWorker, Worker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker import BaseWorker

from approvals.audit.chain import publish
from cluster.reader import close_connections
from core.errors import KubehandError
from core.probes import Pulse
from core.queues import QueueName, report_alive, rq_queue
from core.records import sweep
from core.store import open_store
from workers.jobs import worker_runtime
from workers.preloading import preload, preload_model, refresh_credentials
from workers.schedules.running import adopt_schedules

TICK = 0.25  # seconds between sweeps
DRAIN = 25  # seconds that jobs get to finish; Kubernetes kills a pod 30 s after SIGTERM
MOST_JOBS = 1000  # of one fast worker
MOST_GROWTH = 50_000_000  # bytes; Python seldom gives back what a large list took
_RESPAWN_PAUSE = 1
_CONFIG_CHECK = 5  # seconds until a schedule that was added to the config is noticed
_PR_SET_PDEATHSIG = 1

log = logging.getLogger(__name__)


class _Upkeep(BaseWorker):
    max_connection_wait_time = 2.0  # RQ backs off for up to a minute after Redis was away

    def subscribe(self) -> None:
        """Nothing sends RQ's remote commands, and the thread that awaits them can hold up a shutdown for a minute."""


class _ModelWorker(_Upkeep, Worker):
    def execute_job(self, job: Job, queue: Queue) -> None:
        refresh_credentials(worker_runtime())
        super().execute_job(job, queue)


class _FastWorker(_Upkeep, SimpleWorker):
    @cached_property
    def _largest_size(self) -> int:
        return psutil.Process().memory_info().rss + MOST_GROWTH

    def execute_job(self, job: Job, queue: Queue) -> None:
        largest = self._largest_size
        super().execute_job(job, queue)
        close_connections()
        if psutil.Process().memory_info().rss > largest:
            self._stop_requested = True


def run_pool(fast: int, model: int, pulse: Pulse) -> None:
    """Runs until SIGTERM or SIGINT, then lets the jobs in hand finish."""
    runtime = worker_runtime()
    sizes: dict[QueueName, int] = {"fast": fast, "model": model if runtime.settings.model else 0}
    wanted = [name for name, size in sizes.items() for _ in range(size)]
    preload()
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    workers = [(_spawn(name), time.monotonic()) for name in wanted]
    log.info("Working with %d fast and %d model workers.", *sizes.values())
    adopted = float("-inf")
    while True:
        pulse.beat()
        for index, (process, started) in enumerate(workers):
            if not process.is_alive() and time.monotonic() - started > _RESPAWN_PAUSE:
                if status := process.exitcode:
                    log.warning("A %s worker ended with status %s; starting another.", wanted[index], status)
                workers[index] = _spawn(wanted[index]), time.monotonic()
        try:
            for name in set(wanted):
                report_alive(runtime.store, name)
            sweep(runtime.store, time.time())
            publish(runtime, _print)
            if time.monotonic() - adopted > _CONFIG_CHECK:
                adopted = time.monotonic()
                adopt_schedules(runtime, time.time())
        except (RedisError, KubehandError) as error:
            log.warning("Cannot sweep: %s", error)
            stop.wait(1)
        if stop.wait(TICK):
            break
    pulse.beat(ready=False)
    _drain([process for process, _ in workers])


def _print(audit_lines: str) -> None:
    """Standard output carries the audit log and nothing else."""
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(audit_lines.encode())
        sys.stdout.buffer.flush()


def _spawn(name: QueueName) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=_work, args=(name,), name=f"{name} worker")
    process.start()
    return process


def _work(name: QueueName) -> None:
    os.setpgrp()  # Ctrl-C is for the pool, which passes it on once: a second signal makes RQ kill the job
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    try:
        _take_jobs(name)
    except (RedisError, KubehandError) as error:  # the pool starts another
        log.warning("A %s worker cannot go on: %s", name, error)


def _take_jobs(name: QueueName) -> None:
    runtime = worker_runtime()
    if name == "model":
        preload_model(runtime)
    refresh_credentials(runtime)
    # RQ raises its connection's timeout to minutes, which must not apply to the records.
    store = open_store(runtime.settings.redis_url or "", runtime.store.prefix)
    store.redis.connection_pool.reset()
    kind = _FastWorker if name == "fast" else _ModelWorker
    worker = kind([rq_queue(store, name)], connection=store.redis, serializer=JSONSerializer, worker_ttl=60)
    worker.work(logging_level="WARNING", max_jobs=MOST_JOBS if name == "fast" else None)


def _drain(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + DRAIN
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        if process.is_alive():
            with suppress(ProcessLookupError):
                process.terminate()  # the job is stopped, its lease lapses, and another worker takes the record
            process.join(2)
            process.kill()
