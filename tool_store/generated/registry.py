"""Saved tools in Redis. Each channel has a shelf, and one more is shared by all.

    tool:SHELF:NAME        a keyed hash of the key and the record, then the record, with its latest versions
    tool-counts:SHELF:NAME hash: `N:uses` and `N:failures` for version N, and `streak`, the failures in a row
    tool-index:SHELF       hash: name -> search terms, for tools that are enabled
    tool-used:SHELF        sorted set: name -> when it was last saved or run

The hash is keyed by a secret that Redis never sees, so a record cannot be edited, renamed or moved to another shelf
there. Only ranking rests on the unsigned keys. A shelf prunes its unused tools whenever it is searched or listed, and
every key also expires, for the shelves that nobody comes back to.
"""

import hmac
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import cast

from core.audit import Entry, about, audited
from core.errors import KubehandError, Refusal
from core.request import Request, Sender
from core.runtime import Runtime
from core.store import Command, Commands, Effect
from core.values import Value
from core.wording import did_you_mean, shorten
from tool_store.generated.definition import Definition
from tool_store.generated.search import index_entry, ranked

SHARED = "shared"
MAX_TOOLS = 2_000  # on one shelf
MAX_VERSIONS = 10
MAX_FAILURES = 3  # in a row
UNUSED_FOR = 90 * 86400

_RETENTION = UNUSED_FOR + 30 * 86400

log = logging.getLogger(__name__)


class Damaged(Refusal):
    pass


class Version(Value):
    number: int = 0
    definition: Definition
    created: float
    author: Sender
    request: str  # its id
    asked: str  # in their words, which are shown only in `channel`
    channel: str
    model: str = ""  # empty if it was imported
    examiner: str = ""  # the model that wrote the examples
    shared_by: Sender | None = None


class ToolRecord(Value):
    versions: tuple[Version, ...]
    current: int
    disabled: str = ""  # why


@dataclass(frozen=True)
class Saved:
    shelf: str
    record: ToolRecord
    stored: str  # as it was read, so that a change to it can tell whether another came between

    @property
    def version(self) -> Version:
        return next(each for each in self.record.versions if each.number == self.record.current)

    @property
    def definition(self) -> Definition:
        return self.version.definition

    @property
    def name(self) -> str:
        return self.definition.name

    def __str__(self) -> str:
        return f"{self.name} v{self.record.current}"


def seal_of(runtime: Runtime, key: str, body: bytes) -> str:
    """Returns the keyed hash that ties a stored tool to its Redis key."""
    place = key.removeprefix(runtime.store.prefix).encode()
    return hmac.digest(runtime.key_for("tools"), place + b"\0" + body, "sha256").hex()


class Registry:
    """As one channel sees it: its own tools first, then the shared ones."""

    def __init__(self, runtime: Runtime, request: Request, channel: str = "") -> None:
        self._runtime, self._request, self._store = runtime, request, runtime.store
        self.channel = channel or request.conversation.channel_key

    def find(self, name: str, shelf: str = "") -> Saved | None:
        for each in (shelf,) if shelf else (self.channel, SHARED):
            key = self._store.key("tool", each, name)
            if stored := cast(bytes | None, self._store.redis.get(key)):
                seal, _, body = stored.partition(b" ")
                if not hmac.compare_digest(seal, self._seal(key, body).encode()):
                    raise Damaged(
                        f"The tool {name} does not match its hash, so I will not use it: it was altered in Redis, or "
                        "KUBEHAND_SECRET_KEY has changed. Delete it, and import it or ask for it again."
                    )
                return Saved(each, ToolRecord.model_validate_json(body), stored.decode())
        return None

    def get(self, name: str) -> Saved:
        if saved := self.find(name):
            return saved
        hint = did_you_mean(name, self.names()) or " `list tools` shows what there is."
        raise KubehandError(f"There is no tool {shorten(name, 60)} here.{hint}")

    def shelf_of(self, name: str) -> str | None:
        """Works for a damaged tool too."""
        shelves = (self.channel, SHARED)
        return next((each for each in shelves if self._store.redis.exists(self._store.key("tool", each, name))), None)

    def names(self) -> list[str]:
        """The most recently used first."""
        self._prune()
        used: dict[bytes, float] = {}
        for shelf in (SHARED, self.channel):
            used.update(
                cast(list[tuple[bytes, float]], self._store.redis.zrange(self._used(shelf), 0, -1, withscores=True))
            )
        return [name.decode() for name in sorted(used, key=lambda name: -used[name])]

    def search(self, question: str, most: int) -> list[Saved]:
        """Enabled tools only."""
        self._prune()
        index: dict[str, str] = {}
        for shelf in (SHARED, self.channel):
            entries = cast(dict[bytes, bytes], self._store.redis.hgetall(self._store.key("tool-index", shelf)))
            index |= {name.decode(): entry.decode(errors="replace") for name, entry in entries.items()}
        return list(islice(self.usable(ranked(index, question)), most))

    def usable(self, names: Iterable[str]) -> Iterator[Saved]:
        for name in names:
            try:
                if (saved := self.find(name)) and not saved.record.disabled:
                    yield saved
            except Damaged as error:
                log.warning("%s", error)

    def counts(self, saved: Saved) -> Counter[str]:
        stored = cast(dict[bytes, bytes], self._store.redis.hgetall(self._counts(saved.shelf, saved.name)))
        return Counter({field.decode(): int(number) for field, number in stored.items()})

    def add(self, definition: Definition, model: str = "", examiner: str = "") -> Saved:
        """As the channel's next version of that name. The caller has proved it."""
        request = self._request
        version = Version(
            definition=definition,
            created=time.time(),
            author=request.sender,
            request=request.id,
            asked=shorten(request.text, 500),
            channel=self.channel,
            model=model,
            examiner=examiner,
        )
        return self._append(self.channel, version, "generated" if model else "imported")

    def share(self, saved: Saved) -> Saved:
        """Moves this one version, since the others were not reviewed."""
        version = saved.version.model_copy(update={"shared_by": self._request.sender})
        shared = self._append(SHARED, version, "shared")
        self._store.commit(
            self._removal(saved.shelf, saved.name),
            guard=self._store.key("tool", saved.shelf, saved.name),
            holds=saved.stored,
        )
        return shared

    def update(self, saved: Saved, event: str, **fields: object) -> Saved:
        return self._write(saved.shelf, saved.record.model_copy(update=fields), saved.stored, event)

    def remove(self, shelf: str, name: str) -> None:
        entry = about(self._request, "tool", state="deleted", summary=name)
        self._store.commit(self._removal(shelf, name), audited(self._runtime, entry))

    def count_run(self, saved: Saved, failed: bool = False) -> bool:
        """Whether that failure got it disabled."""
        counts, number = self._counts(saved.shelf, saved.name), saved.record.current
        commands: list[Command] = [("HINCRBY", counts, f"{number}:uses", 1)]
        if failed:
            commands += [("HINCRBY", counts, f"{number}:failures", 1), ("HINCRBY", counts, "streak", 1)]
        else:
            commands.append(("HDEL", counts, "streak"))
        key = self._store.key("tool", saved.shelf, saved.name)
        counted = self._store.commit(
            Commands(*commands), self._touch(saved.shelf, saved.name), guard=key, holds=saved.stored
        )
        if not (counted and failed and self.counts(saved)["streak"] >= MAX_FAILURES):
            return False
        self.update(saved, "disabled", disabled=f"it failed {MAX_FAILURES} times in a row")
        return True

    def _append(self, shelf: str, version: Version, event: str) -> Saved:
        before = self.find(version.definition.name, shelf)
        if not before and self._store.redis.zcard(self._used(shelf)) >= MAX_TOOLS:
            raise Refusal(f"There are already {MAX_TOOLS:,} tools here; delete some first.")
        earlier = before.record.versions if before else ()
        number = earlier[-1].number + 1 if earlier else 1
        versions = (*earlier, version.model_copy(update={"number": number}))[-MAX_VERSIONS:]
        return self._write(shelf, ToolRecord(versions=versions, current=number), before.stored if before else "", event)

    def _write(self, shelf: str, record: ToolRecord, replaces: str, event: str) -> Saved:
        name, body = record.versions[0].definition.name, record.model_dump_json()
        key, index = self._store.key("tool", shelf, name), self._store.key("tool-index", shelf)
        saved = Saved(shelf, record, f"{self._seal(key, body.encode())} {body}")
        dropped = record.versions[0].number - 1
        commands = Commands(
            ("SET", key, saved.stored),
            ("HDEL", index, name) if record.disabled else ("HSET", index, name, index_entry(saved.definition)),
            ("HDEL", self._counts(shelf, name), "streak", f"{dropped}:uses", f"{dropped}:failures"),
        )
        summary = f"{saved}: {record.disabled}" if record.disabled else str(saved)
        entry = about(self._request, "tool", state=event, summary=summary, digest=saved.definition.digest)
        if not self._store.commit(
            commands, self._touch(shelf, name), audited(self._runtime, entry), guard=key, holds=replaces
        ):
            raise KubehandError(f"Someone else changed the tool {name} just now; look at it, and try again.")
        return saved

    def _touch(self, shelf: str, name: str) -> Effect:
        key = self._store.key
        keys = (key("tool", shelf, name), self._counts(shelf, name), key("tool-index", shelf), self._used(shelf))
        return Commands(
            ("ZADD", self._used(shelf), time.time(), name), *(("EXPIRE", each, _RETENTION) for each in keys)
        )

    def _removal(self, shelf: str, name: str) -> Effect:
        return Commands(
            ("DEL", self._store.key("tool", shelf, name), self._counts(shelf, name)),
            ("HDEL", self._store.key("tool-index", shelf), name),
            ("ZREM", self._used(shelf), name),
        )

    def _prune(self) -> None:
        for shelf in (self.channel, SHARED):
            unused = self._store.redis.zrangebyscore(self._used(shelf), 0, time.time() - UNUSED_FOR)
            for name in map(bytes.decode, cast(list[bytes], unused)):
                entry = Entry(event="tool", state="pruned", summary=f"{name}: unused for {UNUSED_FOR // 86400} days")
                self._store.commit(self._removal(shelf, name), audited(self._runtime, entry))

    def _seal(self, key: str, body: bytes) -> str:
        return seal_of(self._runtime, key, body)

    def _counts(self, shelf: str, name: str) -> str:
        return self._store.key("tool-counts", shelf, name)

    def _used(self, shelf: str) -> str:
        return self._store.key("tool-used", shelf)
