"""TRANSITION: delete this file once answering calls `Thread.note_exchange`, and unprompted posts `noted_post`."""

from collections.abc import Iterator
from dataclasses import dataclass

from agents.thread import Thread
from agents.turn import Turn
from core.request import Request
from core.store import Command, Store


@dataclass
class Entry:
    request: Request
    turn: Turn

    @classmethod
    def of(cls, request: Request, turn: Turn) -> "Entry":
        return cls(request, turn)

    def commands(self, store: Store) -> Iterator[Command]:
        thread = Thread.load(store, self.request.conversation)
        thread.note_exchange(self.request.sender.name or self.request.sender.id, self.request.text, self.turn)
        return thread.commands(store)
