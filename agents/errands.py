"""Requests about Kubehand's own standing work: digests, schedules, watches and the record of an incident.

Phrasings can understand these but not act on them, since the records belong to `workers`.
"""

from dataclasses import dataclass
from typing import Literal

from agents.turn import Turn
from core.ref import Ref
from core.values import Value
from tool_store.context import Context


class Digest(Value):
    cluster: str = ""  # empty: each of the channel's
    namespace: str = ""  # empty: the channel's whole scope


class Snooze(Value):
    name: str  # of an item in a digest: `checkout`, `shop/checkout` or `deployment/checkout`; empty to list them
    namespace: str = ""
    seconds: int | None = None  # 0 ends the snooze


class ManageSchedules(Value):
    verb: Literal["list", "pause", "resume", "delete", "run"]
    words: tuple[str, ...] = ()  # that tell which: an id, or part of its description
    every: bool = False


class Watch(Value):
    target: Ref
    seconds: int | None = None


class ManageWatches(Value):
    verb: Literal["list", "stop"]
    name: str = ""


class Summarise(Value):
    channel: bool = False
    seconds: int | None = None


Order = Digest | Snooze | ManageSchedules | Watch | ManageWatches | Summarise


@dataclass(frozen=True, kw_only=True)
class Errand(Turn):
    context: Context
    order: Order
