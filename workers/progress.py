"""The one message that shows a model's turn under way. However the turn ends, it does not stay at "working".

    progress:REQUEST    exists once the message does: the diagnosis that it shows, or nothing

It ends as the answer, or, if it shows a diagnosis, as that diagnosis with the answer below.
"""

from typing import cast

from core.intake import RequestRecord
from core.leases import Lease
from core.outbox import Message
from core.reply import Button, Reply, joined, say
from core.request import Request
from core.store import Commands, Store
from core.tool_call import call

_STOP = Button(label="Stop", action=call("stop"))


class Progress:
    def __init__(self, store: Store, lease: Lease[RequestRecord]) -> None:
        self._store, self._lease = store, lease

    def __call__(self, doing: str, diagnosis: Reply | None) -> None:
        request, shown = self._lease.record.request, diagnosis or Reply(tone="working", headline="Working on it")
        reply = shown.but(buttons=(*shown.buttons, _STOP), footer=(f"Now: {doing}…",))
        kept = diagnosis.model_dump_json() if diagnosis else ""
        mark = Commands(("SET", _key(self._store, request), kept, "EX", RequestRecord.retention))
        self._lease.emit(mark, *([_in_place(request, reply)] if request.conversation.capabilities.pushes else []))


def settled(store: Store, request: Request, reply: Reply | None) -> list[Message]:
    """Return the messages that end the progress message and carry a model turn's reply to a chat."""
    shown = cast(bytes | None, store.redis.get(_key(store, request)))
    answer = reply if reply and reply.as_text() else None
    below = [Message(conversation=request.conversation, reply=answer)] if answer else []
    if shown is None:
        return below
    if shown:
        return [_in_place(request, Reply.model_validate_json(shown)), *below]
    return [_in_place(request, answer or say("I had a look, and have nothing to add."))]


def with_diagnosis(store: Store, request: Request, reply: Reply) -> Reply:
    """Return the reply below any diagnosis that was shown, for a platform that gets only one reply."""
    shown = cast(bytes | None, store.redis.get(_key(store, request)))
    return joined([Reply.model_validate_json(shown).but(findings=()), reply]) if shown else reply


def _in_place(request: Request, reply: Reply) -> Message:
    return Message(conversation=request.conversation, reply=reply, slot=f"turn-{request.id}")


def _key(store: Store, request: Request) -> str:
    return store.key("progress", request.id)
