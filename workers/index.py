"""Which schedules or watches a channel has.

roster:KIND:CHANNEL    set of record ids; it lasts as long as the latest of them
"""

from dataclasses import dataclass
from typing import Generic, cast

from core.records import R, load
from core.request import Conversation
from core.store import Commands, Effect, Store


@dataclass(frozen=True)
class Index(Generic[R]):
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
        """Goes with every change to the record, since that is what renews its own expiry."""
        return Commands(("SADD", self._key, record.id), ("EXPIRE", self._key, self.kind.retention))

    def deleting(self, record: R) -> Effect:
        return Commands(("SREM", self._key, record.id), ("DEL", self.store.key("record", record.reference)))
