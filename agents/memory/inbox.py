"""What was said in a thread without the model, for its next turn to catch up on.

inbox:CONVERSATION    stream of the latest entries; the checkpoint holds how far the model has read
"""

from collections.abc import Iterator
from typing import cast

from agents.thread import RETENTION
from agents.turn import Turn
from core.request import Conversation, Request
from core.store import Command, Store
from core.values import Value
from core.wording import shorten

MAX_ENTRIES = 12
LONGEST_TEXT = 600
LONGEST_ANSWER = 2_000
START = "0"


class Entry(Value):
    """An exact command and its answer. As an effect, it joins the inbox in the step that sends that answer."""

    conversation: str
    who: str
    text: str
    headline: str = ""
    answer: str = ""
    plan: str = ""  # an id: how it fared is read when the model needs to know

    @classmethod
    def of(cls, request: Request, turn: Turn) -> "Entry":
        reply = None if turn.reply and turn.reply.private else turn.reply
        return cls(
            conversation=request.conversation.key,
            who=request.sender.name or request.sender.id,
            text=shorten(request.text, LONGEST_TEXT),
            headline=reply.headline if reply else "",
            answer=shorten(reply.as_text(), LONGEST_ANSWER) if reply else "",
            plan=turn.plan.id if turn.plan else "",
        )

    def commands(self, store: Store) -> Iterator[Command]:
        key = store.key("inbox", self.conversation)
        yield "XADD", key, "MAXLEN", MAX_ENTRIES, "*", "entry", self.model_dump_json()
        yield "EXPIRE", key, RETENTION


def unread(store: Store, conversation: Conversation, after: str) -> tuple[list[Entry], str]:
    """The entries after a position, and the position after them."""
    found = store.redis.xrange(store.key("inbox", conversation.key), f"({after}")
    rows = cast(list[tuple[bytes, dict[bytes, bytes]]], found)
    return [Entry.model_validate_json(row[b"entry"]) for _, row in rows], rows[-1][0].decode() if rows else after
