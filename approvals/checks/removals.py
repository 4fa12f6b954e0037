"""What to look for after a delete or an eviction: the object is gone, and a pod's replacement runs."""

from collections.abc import Iterator

from approvals.checks.nodes import check_drain
from approvals.inspection import Inspection, StepStatus, owner_ref
from approvals.plan import Outcome, Step
from approvals.steps.handler import handler_of
from cluster.kinds import LONG_RUNNING
from cluster.objects import condition, controller_of, dig, name_of
from core.values import Json
from core.wording import count, series


def check_removal(look: Inspection, step: Step, outcome: Outcome) -> Iterator[StepStatus]:
    """Yield what can be seen of a removal's effect."""
    if (revert := look.revert(step, outcome)) or look.has_verdict:
        yield from [revert] if revert else []
        return
    name, before, obj = step.operation.target.name, step.before or {}, look.find(step.operation.target)
    if (selector := handler_of(step).drains) is not None:
        yield check_drain(look, before["spec"]["nodeName"], selector)
    if obj and obj["metadata"]["uid"] == step.uid:
        holds = obj["metadata"].get("finalizers")
        yield StepStatus("watching", f"{name} is terminating" + (f", held by {series(holds)}" if holds else ""))
    elif left := _pods_left(look, step, before):
        yield StepStatus("watching", f"{name} is gone, but not yet {count(left, 'pod')} of it")
    else:
        if selector is None:
            yield StepStatus("ready", f"{name} was deleted and created anew" if obj else f"{name} is gone")
        yield from _replacement(look, step, before)


def _replacement(look: Inspection, step: Step, before: Json) -> Iterator[StepStatus]:
    if not (owner := controller_of(before)):
        return
    if workload := look.workload_of(before):
        yield from filter(None, [look.settling(workload, step.unwell)])
    elif before["kind"] == "Pod" and (found := look.find(owner_ref(before, owner))) and not _has_ended(found):
        yield StepStatus("written", f"I did not check that {owner['kind']} {owner['name']} replaces its pod")


def _has_ended(job: Json) -> bool:
    return any(condition(job, ending).get("status") == "True" for ending in ("Complete", "Failed"))


def _pods_left(look: Inspection, step: Step, workload: Json) -> int:
    """Return how many pods a deleted workload still has, unless they were meant to stay or to be replaced."""
    if workload["kind"] not in (*LONG_RUNNING, "Job") or controller_of(workload):
        return 0
    if handler_of(step).orphans:
        return 0
    owners = (dig(controller_of(pod), "name", default="") for pod in look.reader.pods_of(workload))
    return sum(name_of(workload) in (owner, owner.rpartition("-")[0]) for owner in owners)
