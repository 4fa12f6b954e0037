"""After the writes: did it work, and does it last? Each call looks once and says when to look again, so no worker
waits. Once there is a verdict, only a revert is looked for, until the time is up."""

import time
from functools import cache
from typing import Literal, NamedTuple

from approvals import ledger
from approvals.audit.history import AuditQuery, search
from approvals.plan import Check, Outcome, PlanRecord, Step
from approvals.reverts import reverted
from cluster.health import assess, pod_trouble, restarts
from cluster.objects import controller_of, pod_spec, timestamp
from cluster.operations import Exec
from cluster.reader import Reader
from core.config import Verification
from core.errors import KubehandError
from core.leases import Lease
from core.ref import Ref
from core.runtime import Runtime
from core.values import Json
from core.wording import duration, series

GRACE = 20  # seconds for which a failure may be part of starting up, and nobody is told

_WORST_FIRST = ("reverted", "superseded", "failing", "watching", "ready")
_KEEPERS = ("ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController")


class _Sight(NamedTuple):
    state: Literal["reverted", "superseded", "failing", "watching", "ready"]
    summary: str
    restarts: int | None = None  # `None` for an object with no pods, which needs no time to settle


def verify(runtime: Runtime, lease: Lease[PlanRecord], reader: Reader, limits: Verification) -> None:
    record, now = lease.record, time.time()
    last, age = record.check, now - (record.started or now)
    if last and last.final and age > limits.timeout:
        ledger.release(runtime, lease, record)
        return
    sights = _Inspection(runtime, reader, record).sights()
    check = _judge(sights, last, now, limits)
    over = check.state in ("reverted", "superseded")
    if last and last.final and not over:
        check = last
    elif not check.final and age > limits.timeout:
        state = "ready" if check.state == "ready" else "failing"
        check = check.model_copy(
            update={"state": state, "summary": f"After {duration(age)}: {check.summary}", "final": True}
        )
    check = check.model_copy(update={"announced": _announcement(check, last, now, limits)})
    lasting = any(
        not isinstance(step.operation, Exec) and step.operation.target.kind != "Pod" for step in record.plan.steps
    )
    finished = over or (check.final and (age > limits.timeout or not lasting))
    pause = min(max(5, age / 4), 60) if check.final else min(max(1, age / 10), 15)
    ledger.release(runtime, lease, record.but(check=check), due=None if finished else now + pause)


def _judge(sights: list[_Sight], last: Check | None, now: float, limits: Verification) -> Check:
    state = min((sight.state for sight in sights), key=_WORST_FIRST.index)
    summaries = list(dict.fromkeys(sight.summary for sight in sights if sight.state == state))
    summary, restarted = series(summaries, most=4), sum(sight.restarts or 0 for sight in sights)
    since = last.since if last and (last.state, last.restarts) == (state, restarted) else now
    if state in ("reverted", "superseded"):
        return Check(state=state, summary=summary, since=now, final=True)
    if state == "ready" and all(sight.restarts is None for sight in sights):
        return Check(state="verified", summary=summary, since=now, final=True)
    if state == "ready" and now - since >= limits.settle:
        summary = f"{summary}, no restarts for {duration(now - since)}"
        return Check(state="verified", summary=summary, since=now, final=True, settled=True)
    first_failure = (last and last.first_failure) or (now if state == "failing" else None)
    return Check(state=state, summary=summary, since=since, restarts=restarted, first_failure=first_failure)


def _announcement(check: Check, last: Check | None, now: float, limits: Verification) -> str:
    """The thread hears once of a failure, then of its end, and of a revert."""
    before = last.announced if last else ""
    persists = check.final or now - (check.first_failure or now) >= min(GRACE, limits.settle)
    if check.state == "reverted" or (check.state == "failing" and persists):
        return check.state
    return "verified" if before and check.state == "verified" else before


class _Inspection:
    def __init__(self, runtime: Runtime, reader: Reader, record: PlanRecord) -> None:
        self._runtime, self._reader, self._record = runtime, reader, record
        self._started = record.started or time.time()
        self._find = cache(self._read)  # a drain's pods share a few owners

    def sights(self) -> list[_Sight]:
        found = []
        for step, outcome in self._record.as_run:
            try:
                found.append(self._look(step, outcome))
            except KubehandError as error:
                found.append(
                    _Sight("watching", f"I cannot check {step.operation.target.name}: {str(error).rstrip('.')}")
                )
        return found

    def _read(self, target: Ref) -> Json | None:
        return self._reader.find(
            self._reader.discovery.of(target.api_version, target.kind), target.name, target.namespace
        )

    def _look(self, step: Step, outcome: Outcome) -> _Sight:
        target = step.operation.target
        if isinstance(step.operation, Exec):
            return _Sight("ready", "The command succeeded")
        obj = self._find(target)
        if phrase := reverted(step, outcome, obj):
            later = self._later_plan(target)
            return (
                _Sight("superseded", f"{later} has changed {target.name} since")
                if later
                else _Sight("reverted", phrase)
            )
        if step.after is None:
            return self._removal(step, obj)
        if obj is None:
            return _Sight("ready", f"{target.name} has been removed since")
        if self._record.check and self._record.check.final:
            return _Sight("ready", "")
        return self._health(obj)

    def _removal(self, step: Step, obj: Json | None) -> _Sight:
        target, owner = step.operation.target, controller_of(step.before or {"metadata": {}})
        if obj and obj["metadata"]["uid"] == step.uid:
            holds = obj["metadata"].get("finalizers")
            return _Sight("watching", f"{target.name} is terminating" + (f", held by {series(holds)}" if holds else ""))
        if owner and owner["kind"] in _KEEPERS:
            place = {"api_version": owner["apiVersion"], "kind": owner["kind"], "name": owner["name"]}
            try:
                keeper = self._find(target.model_copy(update=place))
            except KubehandError:
                keeper = None
            if keeper and (sight := self._health(keeper)).state != "ready":
                return sight
        return _Sight("ready", f"{target.name} is gone")

    def _health(self, obj: Json) -> _Sight:
        name = obj["metadata"]["name"]
        if (health := assess(obj)) is None:
            return _Sight("ready", f"{name} is in place")
        pods = self._reader.pods_of(obj) if pod_spec(obj) else []
        summary, live = f"{name}: {health.summary}", [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        if health.state == "ready":
            return _Sight(
                "ready", summary, sum(map(restarts, live)) if live and health.summary != "completed" else None
            )
        # The pods that a fix replaces go on failing for a while; only those made since say anything about the fix.
        fresh = (pod for pod in live if timestamp(pod["metadata"]["creationTimestamp"]) >= int(self._started))
        if obj["kind"] != "Pod" and (trouble := next(filter(None, map(pod_trouble, fresh)), None)):
            return _Sight("failing", f"{summary}; {trouble.rstrip('.')}")
        return _Sight("failing" if health.state == "failing" else "watching", summary)

    def _later_plan(self, target: Ref) -> str:
        """An approved change that overtakes this one is no revert."""
        wanted = AuditQuery(
            since=self._started,
            events=("write",),
            cluster=self._record.plan.cluster,
            namespace=target.namespace,
            kind=target.kind,
            name=target.name,
        )
        return next((entry.plan for entry, _ in search(self._runtime, wanted) if entry.plan != self._record.id), "")
