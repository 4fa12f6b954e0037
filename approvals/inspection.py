"""What a step's handler is given to see whether the step worked, and what it answers."""

import time
from functools import cache
from typing import Literal, NamedTuple

from approvals.audit.history import AuditQuery, search
from approvals.plan import Outcome, PlanRecord, Step
from approvals.reverts import reverted
from cluster.health import assess, pod_trouble, restarts
from cluster.objects import pod_spec, timestamp
from cluster.reader import Reader
from core.ref import Ref
from core.runtime import Runtime
from core.values import Json


class Observation(NamedTuple):
    state: Literal["reverted", "superseded", "failing", "watching", "ready"]
    summary: str
    restarts: int | None = None  # `None` for an object with no pods, which needs no time to settle


class Inspection:
    def __init__(self, runtime: Runtime, reader: Reader, record: PlanRecord) -> None:
        self.runtime, self.reader, self._record = runtime, reader, record
        self._started = record.started or time.time()
        self.find = cache(self._read)  # a drain's pods share a few owners

    def _read(self, target: Ref) -> Json | None:
        return self.reader.find(
            self.reader.discovery.of(target.api_version, target.kind), target.name, target.namespace
        )

    @property
    def has_verdict(self) -> bool:
        return bool(self._record.check and self._record.check.final)

    def revert(self, step: Step, outcome: Outcome) -> Observation | None:
        """Return how the step's change to its target was reverted or superseded; `None` while it stands."""
        target = step.operation.target
        if not (phrase := reverted(step, outcome, self.find(target))):
            return None
        if later := self._later_plan(target):
            return Observation("superseded", f"{later} has changed {target.name} since")
        return Observation("reverted", phrase)

    def health(self, obj: Json) -> Observation:
        name = obj["metadata"]["name"]
        if (health := assess(obj)) is None:
            return Observation("ready", f"{name} is in place")
        pods = self.reader.pods_of(obj) if pod_spec(obj) else []
        summary, live = f"{name}: {health.summary}", [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        if health.state == "ready":
            return Observation("ready", summary, sum(map(restarts, live)) if live and not health.completed else None)
        # The pods that a fix replaces go on failing for a while; only those made since say anything about the fix.
        fresh = (pod for pod in live if timestamp(pod["metadata"]["creationTimestamp"]) >= int(self._started))
        if obj["kind"] != "Pod" and (trouble := next(filter(None, map(pod_trouble, fresh)), None)):
            return Observation("failing", f"{summary}; {str(trouble).rstrip('.')}")
        return Observation("failing" if health.state == "failing" else "watching", summary)

    def _later_plan(self, target: Ref) -> str:
        """Return the id of another plan that has changed the object since, or "". Such a change is not a revert."""
        wanted = AuditQuery(
            since=self._started,
            events=("write",),
            cluster=self._record.plan.cluster,
            namespace=target.namespace,
            kind=target.kind,
            name=target.name,
        )
        return next((entry.plan for entry, _ in search(self.runtime, wanted) if entry.plan != self._record.id), "")
