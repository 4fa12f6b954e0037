"""Requests that need a model. Within a thread they take turns, since each continues the same transcript.

model-askers:CONVERSATION    set: the people who have asked Kubehand something there that took the model
"""

import time

from agents.memory.turns import in_line, joining
from agents.thread import RETENTION
from agents.turn import Turn
from core.intake import RequestRecord
from core.leases import Lease
from core.outbox import Message
from core.queues import has_workers
from core.records import NOW, WAKE_RETRY_DELAY, wake
from core.request import Request
from core.store import Commands, Store
from tool_store.context import Context
from workers.progress import Progress


def is_for_the_model(store: Store, request: Request) -> bool:
    """Return whether a message may go to the provider: it is addressed, or its sender has asked the model here."""
    return request.addressed or bool(store.redis.sismember(_askers(store, request), request.sender.key))


def hand_over(store: Store, lease: Lease[RequestRecord]) -> None:
    request = lease.record.request
    seen = [Message(conversation=request.conversation, acknowledge=request.message)]
    askers = _askers(store, request)
    asked = Commands(("SADD", askers, request.sender.key), ("EXPIRE", askers, RETENTION))
    effects = (joining(store, request), asked, *(seen if request.message and request.addressed else ()))
    lease.release(lease.record.model_copy(update={"stage": "model"}), *effects, due=NOW, queue="model")


def is_next(store: Store, request: Request) -> bool:
    line = in_line(store, request)
    ahead = line[: line.index(request.id)] if request.id in line else line
    if not has_workers(store, "model"):  # nobody will ever finish a turn whose terminal was interrupted
        ahead = [id for id in ahead if store.redis.exists(store.key("lease", RequestRecord.kind, id))]
    return not ahead


def wait(lease: Lease[RequestRecord]) -> None:
    """The turn before this one wakes it; the due time is for when that wake-up is lost."""
    lease.release(lease.record, due=time.time() + WAKE_RETRY_DELAY, queue="model")


def wake_next(store: Store, request: Request) -> None:
    if line := in_line(store, request):
        wake(store, f"{RequestRecord.kind}:{line[0]}", "model")


def converse(context: Context, lease: Lease[RequestRecord]) -> Turn:
    from agents import supervisor  # LangChain takes seconds to import, and only model workers load it

    return supervisor.converse(context, Progress(context.runtime.store, lease))


def _askers(store: Store, request: Request) -> str:
    return store.key("model-askers", request.conversation.key)
