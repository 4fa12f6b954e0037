"""The one RQ job: look at a record, and do whatever it needs next. Running it twice, or for nothing, is harmless."""

import logging
from collections.abc import Callable
from functools import cache

from approvals.plan import PlanRecord
from core.intake import RequestRecord
from core.leases import LeaseLost
from core.queues import QueueName
from core.runtime import Runtime, open_runtime
from core.settings import read_settings
from workers.answering import answer
from workers.plans import advance_plan

log = logging.getLogger(__name__)

_HANDLERS: dict[str, Callable[[Runtime, str, QueueName], None]] = {
    RequestRecord.kind: answer,
    PlanRecord.kind: advance_plan,
}


@cache
def worker_runtime() -> Runtime:
    """Opened by the pool, and inherited by every job. Its Redis client reconnects after a fork."""
    return open_runtime(read_settings())


def wake(reference: str, queue: QueueName) -> None:
    work_on(worker_runtime(), reference, queue)


def work_on(runtime: Runtime, reference: str, queue: QueueName) -> None:
    kind, _, id = reference.partition(":")
    try:
        _HANDLERS[kind](runtime, id, queue)
    except LeaseLost:
        log.warning("Another worker has taken over %s.", reference)
