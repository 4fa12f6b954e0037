"""Checks that a plan's writes worked, and that they last.

Each call looks once and says when to look again, so no worker waits. After a verdict, it only looks for a revert.
"""

import time
from functools import cache
from typing import Literal, NamedTuple

from approvals import ledger
from approvals.audit.history import AuditQuery, search
from approvals.plan import Check, Outcome, PlanRecord, Step
from approvals.reverts import reverted
from cluster.health import assess, pod_trouble, restarts
from cluster.kinds import LONG_RUNNING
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


class _Observation(NamedTuple):
    state: Literal["reverted", "superseded", "failing", "watching", "ready"]
    summary: str
    restarts: int | None = None  # `None` for an object with no pods, which needs no time to settle


def verify(runtime: Runtime, lease: Lease[PlanRecord], reader: Reader, limits: Verification) -> None:
    record, now = lease.record, time.time()
    last, age = record.check, now - (record.started or now)
    if last and last.final and age > limits.timeout:
        ledger.release(runtime, lease, record)
        return
    observations = _Inspection(runtime, reader, record).observations()
    check = _judge(observations, last, now, limits)
    over = check.state in ("reverted", "superseded")
    if last and last.final and not over:
        check = last
    elif not check.final and age > limits.timeout:
        state = "ready" if check.state == "ready" else "failing"
        check = check.but(state=state, summary=f"After {duration(age)}: {check.summary}", final=True)
    check = check.but(announced=_announcement(check, last, now, limits))
    lasting = any(
        not isinstance(step.operation, Exec) and step.operation.target.kind != "Pod" for step in record.plan.steps
    )
    finished = over or (check.final and (age > limits.timeout or not lasting))
    pause = min(max(5, age / 4), 60) if check.final else min(max(1, age / 10), 15)
    ledger.release(runtime, lease, record.but(check=check), due=None if finished else now + pause)


def _judge(observations: list[_Observation], last: Check | None, now: float, limits: Verification) -> Check:
    state = min((observation.state for observation in observations), key=_WORST_FIRST.index)
    summaries = list(dict.fromkeys(observation.summary for observation in observations if observation.state == state))
    summary, restarted = series(summaries, limit=4), sum(observation.restarts or 0 for observation in observations)
    since = last.since if last and (last.state, last.restarts) == (state, restarted) else now
    if state in ("reverted", "superseded"):
        return Check(state=state, summary=summary, since=now, final=True)
    if state == "ready" and all(observation.restarts is None for observation in observations):
        return Check(state="verified", summary=summary, since=now, final=True)
    if state == "ready" and now - since >= limits.settle:
        summary = f"{summary}, no restarts for {duration(now - since)}"
        return Check(state="verified", summary=summary, since=now, final=True, settled=True)
    first_failure = (last and last.first_failure) or (now if state == "failing" else None)
    return Check(state=state, summary=summary, since=since, restarts=restarted, first_failure=first_failure)


def _announcement(check: Check, last: Check | None, now: float, limits: Verification) -> str:
    """Return the last state that the thread has been told of, or should be: a failure, its end, or a revert."""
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

    def observations(self) -> list[_Observation]:
        found = []
        for step, outcome in self._record.as_run:
            try:
                found.append(self._look(step, outcome))
            except KubehandError as error:
                found.append(
                    _Observation("watching", f"I cannot check {step.operation.target.name}: {str(error).rstrip('.')}")
                )
        return found

    def _read(self, target: Ref) -> Json | None:
        return self._reader.find(
            self._reader.discovery.of(target.api_version, target.kind), target.name, target.namespace
        )

    def _look(self, step: Step, outcome: Outcome) -> _Observation:
        target = step.operation.target
        if isinstance(step.operation, Exec):
            return _Observation("ready", "The command succeeded")
        obj = self._find(target)
        if phrase := reverted(step, outcome, obj):
            later = self._later_plan(target)
            return (
                _Observation("superseded", f"{later} has changed {target.name} since")
                if later
                else _Observation("reverted", phrase)
            )
        if step.after is None:
            return self._removal(step, obj)
        if obj is None:
            return _Observation("ready", f"{target.name} has been removed since")
        if self._record.check and self._record.check.final:
            return _Observation("ready", "")
        return self._health(obj)

    def _removal(self, step: Step, obj: Json | None) -> _Observation:
        target, owner = step.operation.target, controller_of(step.before or {"metadata": {}})
        if obj and obj["metadata"]["uid"] == step.uid:
            holds = obj["metadata"].get("finalizers")
            return _Observation(
                "watching", f"{target.name} is terminating" + (f", held by {series(holds)}" if holds else "")
            )
        if owner and owner["kind"] in LONG_RUNNING:
            place = {"api_version": owner["apiVersion"], "kind": owner["kind"], "name": owner["name"]}
            try:
                workload = self._find(target.but(**place))
            except KubehandError:
                workload = None
            if workload and (observation := self._health(workload)).state != "ready":
                return observation
        return _Observation("ready", f"{target.name} is gone")

    def _health(self, obj: Json) -> _Observation:
        name = obj["metadata"]["name"]
        if (health := assess(obj)) is None:
            return _Observation("ready", f"{name} is in place")
        pods = self._reader.pods_of(obj) if pod_spec(obj) else []
        summary, live = f"{name}: {health.summary}", [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
        if health.state == "ready":
            return _Observation("ready", summary, sum(map(restarts, live)) if live and not health.completed else None)
        # The pods that a fix replaces go on failing for a while; only those made since say anything about the fix.
        fresh = (pod for pod in live if timestamp(pod["metadata"]["creationTimestamp"]) >= int(self._started))
        if obj["kind"] != "Pod" and (trouble := next(filter(None, map(pod_trouble, fresh)), None)):
            return _Observation("failing", f"{summary}; {str(trouble).rstrip('.')}")
        return _Observation("failing" if health.state == "failing" else "watching", summary)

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
        return next((entry.plan for entry, _ in search(self._runtime, wanted) if entry.plan != self._record.id), "")
