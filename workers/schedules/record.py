"""A schedule, and how far it has got."""

from typing import ClassVar

from agents.errands import Digest
from core.config import Schedule
from core.records import Record
from core.request import Conversation, Sender
from core.timing import Timing
from workers.digests.memory import Memory


class ScheduleRecord(Record):
    kind: ClassVar[str] = "schedule"
    retention: ClassVar[int] = 90 * 86400  # it is rewritten at least daily, paused or not

    conversation: Conversation
    timing: Timing
    digest: Digest | None = None
    command: str = ""  # if it is not a digest
    cluster: str | None = None  # for the command
    namespace: str | None = None
    author: Sender | None = None  # it runs as this person, or else as `written` says
    written: Schedule | None = None  # its entry in the config
    done_until: float  # no slot up to here will run any more
    paused_by: str = ""
    stopped: str = ""  # why its author may no longer run it
    stopped_at: float = 0
    memory: Memory | None = None
    sampled: float = 0

    def but(self, **fields: object) -> "ScheduleRecord":
        return self.model_copy(update=fields)

    @property
    def what(self) -> str:
        place = self.digest or self
        cluster = f" on {place.cluster}" if place.cluster else ""
        if not self.digest:
            return self.command + (f" (in {self.namespace}{cluster})" if self.namespace else cluster)
        return f"digest of {place.namespace or 'everything'}{cluster}"

    @property
    def runs_as(self) -> str:
        if self.author:
            return self.author.name or self.author.id
        return self.written.run_as.user if self.written else ""
