"""What a channel's schedules and watches share: their index, and where they post.

roster:KIND:CHANNEL    set of record ids; it lasts as long as the latest of them
"""

from dataclasses import dataclass
from typing import Generic, cast

from core.config import Posting
from core.records import R, load
from core.reply import Part, code, paragraph
from core.request import Conversation
from core.store import Commands, Effect, Store

LEASE_WAIT = 20  # seconds that a tool waits for a worker to finish with a record


@dataclass(frozen=True)
class Index(Generic[R]):
    """The records of one kind in the channel of `where`."""

    store: Store
    kind: type[R]
    where: Conversation

    @property
    def _key(self) -> str:
        return self.store.key("roster", self.kind.kind, self.where.channel_key)

    def records(self) -> list[R]:
        ids = sorted(map(bytes.decode, cast(set[bytes], self.store.redis.smembers(self._key))))
        found = {id: load(self.store, self.kind, id) for id in ids}
        if expired := [id for id, record in found.items() if record is None]:
            self.store.redis.srem(self._key, *expired)
        return [record for record in found.values() if record]

    def keeping(self, record: R) -> Effect:
        """Return the effect that lists the record. Commit it with every change, so that the index lasts as long."""
        return Commands(("SADD", self._key, record.id), ("EXPIRE", self._key, self.kind.retention))

    def deleting(self, record: R) -> Effect:
        return Commands(("SREM", self._key, record.id), ("DEL", self.store.key("record", record.reference)))


def channel_of(posting: Posting) -> Conversation:
    """Return the channel to which a schedule or an alert route in the config posts."""
    return Conversation(platform="slack" if posting.slack else "teams", channel=posting.slack or posting.teams or "")


def delivery_note(where: Conversation) -> tuple[Part, ...]:
    """Return a paragraph on how to see later posts, for a platform that does not deliver them unasked."""
    worker, chat = code("kubehand worker"), code(f"kubehand chat --thread {where.thread}")
    note = paragraph("This needs ", worker, " running. Press Enter in ", chat, " to see what it posts.")
    return () if where.capabilities.pushes else (note,)
