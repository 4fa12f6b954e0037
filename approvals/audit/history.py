"""Reading the audit log: all of it for an administrator, or the part that one person in one channel may see."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import orjson
from pydantic import ValidationError

from approvals.audit.chain import lines, seal
from cluster.errors import NotFound
from cluster.reader import Reader
from core.audit import Entry, Event
from core.config import matches
from core.ref import Ref
from core.request import Conversation
from core.runtime import Runtime


@dataclass(frozen=True)
class AuditQuery:
    """An empty field matches everything. `namespace`, `kind` and `name` must all be true of one target."""

    since: float = 0
    until: float | None = None
    events: tuple[Event, ...] = ()
    cluster: str = ""
    namespace: str = ""
    kind: str = ""
    name: str = ""
    plan: str = ""
    actor: str = ""  # an id or a name
    conversation: Conversation | None = None

    def accepts(self, entry: Entry) -> bool:
        names = (entry.actor.id, entry.actor.name, entry.actor.key) if entry.actor else ()
        return (
            self.since <= entry.at <= (self.until or entry.at)
            and self.cluster in ("", entry.cluster)
            and self.plan in ("", entry.plan)
            and self.actor in ("", *names)
            and (not self.conversation or self.conversation.key == (entry.conversation and entry.conversation.key))
            and (not (self.namespace or self.kind or self.name) or any(map(self._is_about, entry.targets)))
        )

    def _is_about(self, target: Ref) -> bool:
        return (
            self.namespace in ("", _namespace(target))
            and self.kind.lower() in ("", target.kind.lower())
            and self.name in ("", target.name)
        )


def search(runtime: Runtime, wanted: AuditQuery, newest_first: bool = False) -> Iterator[tuple[Entry, bytes]]:
    """Entries with their lines as stored, whoever may see them."""
    seal(runtime)
    for line in lines(runtime.store, wanted.since, newest_first):
        try:
            fields = orjson.loads(line)
            if wanted.events and fields["event"] not in wanted.events:
                continue
            entry = Entry.model_validate({key: value for key, value in fields.items() if key not in ("seq", "link")})
        except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError, AttributeError):
            continue  # `verify` reports it
        if wanted.accepts(entry):
            yield entry, line


def history(runtime: Runtime, reader: Reader, here: Conversation, wanted: AuditQuery, most: int = 200) -> list[Entry]:
    """The latest `most` entries that may be shown to the reader's person in `here`, oldest first.

    An entry about objects needs them all to be in the reader's cluster and scope, and readable under its RBAC. What
    people said, and were answered, stays in the channel where they said it.
    """
    readable: dict[tuple[str, str, str], bool] = {}

    def may_read(target: Ref) -> bool:
        key = (target.api_version, target.kind, _namespace(target))
        if key not in readable:
            readable[key] = _may_read(reader, target)
        return readable[key]

    def shown(entry: Entry) -> Entry | None:
        local = entry.conversation is not None and _same_audience(entry.conversation, here)
        if entry.targets and not (entry.cluster == reader.cluster and all(map(may_read, entry.targets))):
            return None
        if local:
            return entry
        public = entry.targets and entry.event not in ("request", "answer", "refusal")
        return entry.model_copy(update={"text": "", "conversation": None}) if public else None

    found = filter(None, (shown(entry) for entry, _ in search(runtime, wanted, newest_first=True)))
    return list(islice(found, most))[::-1]


def _same_audience(one: Conversation, other: Conversation) -> bool:
    return one.channel_key == other.channel_key if one.capabilities.shared_channels else one.key == other.key


def _may_read(reader: Reader, target: Ref) -> bool:
    namespace = _namespace(target)
    try:
        resource = reader.discovery.of(target.api_version, target.kind)
        group, plural, names = resource.group, resource.plural, resource.names
    except NotFound:  # its definition has been deleted since
        group, plural, names = target.api_version.rpartition("/")[0], "*", [target.kind.lower()]
    kinds = [kind.lower() for kind in reader.scope.cluster_kinds]
    in_scope = reader.scope.allows(namespace) if namespace else any(matches(kinds, name) for name in names)
    if not (in_scope or reader.scope.unlimited):
        return False
    attributes = {"verb": "get", "group": group, "resource": plural, "namespace": namespace}
    return reader.may(attributes)


def _namespace(target: Ref) -> str:
    return target.name if target.kind == "Namespace" else target.namespace
