"""Reads the end of containers' logs, each once and only so many, so that calls do not grow with the cluster."""

from collections.abc import Iterable

from cluster.errors import ClusterError, Forbidden
from cluster.fan_out import in_parallel
from cluster.objects import dig, name_of, namespace_of
from cluster.snapshot import Snapshot
from core.ref import Ref
from core.tool_call import call
from core.values import Json
from tool_store.diagnosis.causes import Output

MAX_LOGS = 60
TAIL = 40
RUNNING_WINDOW = 10 * 60


class PodLogs:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._reader = snapshot, snapshot.reader
        self._read: dict[tuple[str, str, bool], Output] = {}
        self.gap = ""  # why some logs went unread
        self.unread: list[Json] = []  # the pods that they belong to

    def of(self, pod: Json, status: Json, ended: bool) -> Output:
        """Return what a container printed before it last `ended`, or else lately."""
        if (key := (pod["metadata"]["uid"], status["name"], ended)) not in self._read:
            previous = ended and bool(dig(status, "lastState", "terminated"))
            options = {"container": status["name"], "previous": previous, "tail": 100, "raw": True}
            lines = self._lines(pod, status["name"], previous, None if ended else RUNNING_WINDOW)
            if previous and not lines:  # that run may just have been cleared away
                lines = self._lines(pod, status["name"], False, None)
            more = call("logs", Ref.of(pod), self._reader.cluster, **options)
            self._read[key] = Output(lines or (), more, ended, read=lines is not None)
            if lines is None:
                self.unread.append(pod)
        self._snapshot.failed_reads += not self._read[key].read
        return self._read[key]

    def read_ahead(self, wanted: Iterable[tuple[Json, Json, bool]]) -> None:
        in_parallel(lambda each: self.of(*each), list(wanted)[:MAX_LOGS])

    def _lines(self, pod: Json, container: str, previous: bool, since: int | None) -> tuple[str, ...] | None:
        """Return the lines, or `None` if they could not be read."""
        if len(self._read) >= MAX_LOGS:
            self.gap = self.gap or f"logs beyond the first {MAX_LOGS} (ask about one workload)"
            return None
        try:
            lines = self._reader.logs(
                name_of(pod), namespace_of(pod), container, previous=previous, tail=TAIL, since=since
            )
            return tuple(line for line in lines if line.strip())
        except Forbidden:
            self.gap = "logs (not permitted)"
        except ClusterError as error:
            if error.status not in (400, 404):  # those mean that the container or the pod has just gone
                self.gap = self.gap or "some logs (the node did not answer)"
        return None
