"""The RQ queues. A job only wakes a record by its id, so it may be lost or repeated without harm."""

from typing import TYPE_CHECKING, Literal

from core.store import Store

if TYPE_CHECKING:
    from rq import Queue

QueueName = Literal["fast", "model"]

JOB = "workers.jobs.wake"
JOB_TIMEOUT = 15 * 60
HEARTBEAT_TTL = 5  # seconds for which a pool's last sign of life counts

_NOTE_JOB = "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], 'job', ARGV[1]) end"


def rq_queue(store: Store, name: QueueName) -> "Queue":
    from rq import Queue  # a terminal that runs its own jobs never pays for this import
    from rq.serializers import JSONSerializer

    return Queue(f"{store.prefix}-{name}", connection=store.redis, serializer=JSONSerializer)


def enqueue(store: Store, name: QueueName, reference: str) -> None:
    """Queue a job for the record, and note the job's id on it so that the sweeper can tell whether it still waits."""
    together = store.redis.pipeline()
    job = rq_queue(store, name).enqueue(
        JOB, reference, name, job_timeout=JOB_TIMEOUT, result_ttl=0, failure_ttl=3600, ttl=3600, pipeline=together
    )
    together.eval(_NOTE_JOB, 1, store.key("record", reference), job.id)
    together.execute()


def is_waiting(store: Store, name: QueueName, job: str) -> bool:
    return store.redis.lpos(rq_queue(store, name).key, job) is not None


def report_alive(store: Store, name: QueueName) -> None:
    store.redis.set(store.key("workers", name), 1, ex=HEARTBEAT_TTL)


def has_workers(store: Store, name: QueueName) -> bool:
    return bool(store.redis.exists(store.key("workers", name)))
