"""After the writes: did it work? Each call looks once and says when to look again, so no worker waits."""

import time
from typing import Literal, NamedTuple

from approvals import ledger
from approvals.plan import Check, PlanRecord, Step
from cluster.health import assess, pod_trouble, restarts
from cluster.objects import pod_spec, timestamp
from cluster.operations import Delete, Evict, Exec
from cluster.reader import Reader
from core.config import Verification
from core.errors import KubehandError
from core.leases import Lease
from core.runtime import Runtime
from core.wording import duration, series


class _Sight(NamedTuple):
    state: Literal["failing", "watching", "ready"]
    summary: str
    restarts: int | None = None  # `None` for an object with no pods, which needs no time to settle


def verify(runtime: Runtime, lease: Lease[PlanRecord], reader: Reader, limits: Verification) -> None:
    record, now = lease.record, time.time()
    started = record.started or now
    sights = [_look(reader, step, started) for step in record.plan.steps]
    check = _judge(sights, record.check, now, limits)
    if not check.final and now - started > limits.timeout:
        state = "ready" if check.state == "ready" else "failing"
        summary = f"After {duration(now - started)}: {check.summary}"
        check = check.model_copy(update={"state": state, "summary": summary, "final": True})
    pause = min(max(1, (now - started) / 10), 15)
    ledger.release(runtime, lease, record.but(check=check), None if check.final else now + pause)


def _judge(sights: list[_Sight], last: Check | None, now: float, limits: Verification) -> Check:
    state = min((sight.state for sight in sights), key=("failing", "watching", "ready").index)
    summaries = list(dict.fromkeys(sight.summary for sight in sights if sight.state == state))
    summary, restarted = series(summaries, most=4), sum(sight.restarts or 0 for sight in sights)
    since = last.since if last and (last.state, last.restarts) == (state, restarted) else now
    if state == "ready" and all(sight.restarts is None for sight in sights):
        return Check(state="verified", summary=summary, since=now, final=True)
    if state == "ready" and now - since >= limits.settle:
        return Check(
            state="verified", summary=f"{summary}, no restarts for {duration(now - since)}", since=now, final=True
        )
    return Check(state=state, summary=summary, since=since, restarts=restarted)


def _look(reader: Reader, step: Step, started: float) -> _Sight:
    target = step.operation.target
    if isinstance(step.operation, Exec):
        return _Sight("ready", "The command succeeded")
    try:
        obj = reader.find(reader.discovery.of(target.api_version, target.kind), target.name, target.namespace)
        pods = reader.pods_of(obj) if obj and pod_spec(obj) else []
    except KubehandError as error:
        return _Sight("watching", f"I cannot check {target.name}: {str(error).rstrip('.')}")
    if isinstance(step.operation, Delete | Evict):
        gone = obj is None or obj["metadata"]["uid"] != step.uid
        return (
            _Sight("ready", f"{target.name} is gone") if gone else _Sight("watching", f"{target.name} is terminating")
        )
    if obj is None:
        return _Sight("failing", f"{target.name} has been deleted since")
    if (health := assess(obj)) is None:
        return _Sight("ready", f"{target.name} is in place")
    summary, live = (
        f"{target.name}: {health.summary}",
        [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]],
    )
    if health.state == "ready":
        return _Sight("ready", summary, sum(map(restarts, live)) if live and health.summary != "completed" else None)
    # The pods that a fix replaces go on failing for a while; only those made since say anything about the fix.
    fresh = (pod for pod in live if timestamp(pod["metadata"]["creationTimestamp"]) >= int(started))
    if obj["kind"] != "Pod" and (trouble := next(filter(None, map(pod_trouble, fresh)), None)):
        return _Sight("failing", f"{summary}; {trouble.rstrip('.')}")
    return _Sight("failing" if health.state == "failing" else "watching", summary)
