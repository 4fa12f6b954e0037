"""Requests that need a model. Within a thread they take turns, since each continues the same transcript."""

import time
from typing import cast

from agents.turn import Turn
from core.intake import RequestRecord
from core.leases import Lease
from core.outbox import Message
from core.records import NOW, PATIENCE, load, wake
from core.request import Request
from core.store import Commands, Store
from tool_store.context import Context


def hand_over(store: Store, lease: Lease[RequestRecord]) -> None:
    request = lease.record.request
    line = _line(store, request)
    join = Commands(("RPUSH", line, request.id), ("EXPIRE", line, RequestRecord.retention))
    seen = Message(conversation=request.conversation, acknowledge=request.message)
    effects = (join, seen) if request.message and request.addressed else (join,)
    lease.release(lease.record.model_copy(update={"stage": "model"}), *effects, due=NOW, queue="model")


def is_next(store: Store, request: Request) -> bool:
    return _first_in_line(store, request) in (request.id, None)


def wait(lease: Lease[RequestRecord]) -> None:
    """The turn before this one wakes it; the due time is for when that wake-up is lost."""
    lease.release(lease.record, due=time.time() + PATIENCE, queue="model")


def wake_next(store: Store, request: Request) -> None:
    if id := _first_in_line(store, request):
        wake(store, f"{RequestRecord.kind}:{id}", "model")


def converse(context: Context, lease: Lease[RequestRecord]) -> Turn:
    from agents import supervisor  # LangChain takes seconds to import, and only model workers load it

    return supervisor.converse(context)


def _first_in_line(store: Store, request: Request) -> str | None:
    line = _line(store, request)
    while first := cast(bytes | None, store.redis.lindex(line, 0)):
        record = load(store, RequestRecord, first.decode())
        if record and record.stage == "model":
            return record.id
        store.redis.lrem(line, 1, first.decode())
    return None


def _line(store: Store, request: Request) -> str:
    return store.key("turns", request.conversation.key)
