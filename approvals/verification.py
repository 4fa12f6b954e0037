"""Checks that a plan's writes worked, and that they last.

Each call looks once and says when to look again, so no worker waits. After a verdict, it only looks for a revert.
"""

import time

from approvals import ledger
from approvals.inspection import Inspection, Observation
from approvals.plan import Check, Outcome, PlanRecord, Step
from approvals.steps.handler import handler_of
from cluster.reader import Reader
from core.config import Verification
from core.errors import KubehandError
from core.leases import Lease
from core.runtime import Runtime
from core.wording import duration, series

GRACE = 20  # seconds for which a failure may be part of starting up, and nobody is told

_WORST_FIRST = ("reverted", "superseded", "failing", "watching", "ready")


def verify(runtime: Runtime, lease: Lease[PlanRecord], reader: Reader, limits: Verification) -> None:
    record, now = lease.record, time.time()
    last, age = record.check, now - (record.started or now)
    if last and last.final and age > limits.timeout:
        ledger.release(runtime, lease, record)
        return
    inspection = Inspection(runtime, reader, record)
    observations = [_observe(inspection, step, outcome) for step, outcome in record.as_run]
    check = _judge(observations, last, now, limits)
    over = check.state in ("reverted", "superseded")
    if last and last.final and not over:
        check = last
    elif not check.final and age > limits.timeout:
        state = "ready" if check.state == "ready" else "failing"
        check = check.but(state=state, summary=f"After {duration(age)}: {check.summary}", final=True)
    check = check.but(announced=_announcement(check, last, now, limits))
    lasting = any(handler_of(step).changes_target and step.operation.target.kind != "Pod" for step in record.plan.steps)
    finished = over or (check.final and (age > limits.timeout or not lasting))
    pause = min(max(5, age / 4), 60) if check.final else min(max(1, age / 10), 15)
    ledger.release(runtime, lease, record.but(check=check), due=None if finished else now + pause)


def _judge(observations: list[Observation], last: Check | None, now: float, limits: Verification) -> Check:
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


def _observe(inspection: Inspection, step: Step, outcome: Outcome) -> Observation:
    try:
        return handler_of(step).verify(inspection, step, outcome)
    except KubehandError as error:
        return Observation("watching", f"I cannot check {step.operation.target.name}: {str(error).rstrip('.')}")
