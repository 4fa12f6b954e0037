"""The operations that restore what a plan changed, and nothing else. They become a plan like any other."""

import copy
from collections.abc import Iterator
from typing import Any

from approvals.changes import Change, children
from approvals.classification import LAST_APPLIED_PATH, verb_of
from approvals.description import step_title
from approvals.plan import Outcome, PlanRecord, Step
from approvals.reversibility import has_hidden, no_undo, without_hidden_record
from cluster.objects import dig
from cluster.operations import Create, Delete, Operation, Patch
from cluster.reader import Reader
from core.errors import Refusal
from core.values import Json

# What the server gave the deleted object, and would refuse or misread in a new one.
_ASSIGNED = {
    "Service": ("clusterIP", "clusterIPs"),
    "Pod": ("nodeName", "ephemeralContainers", "priority"),
    "Job": ("selector",),
}
_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def can_undo(record: PlanRecord) -> bool:
    finished = record.state in ("done", "failed", "unknown")
    return finished and any(outcome.state != "failed" and not no_undo(step) for step, outcome in record.as_run)


def reversal(reader: Reader, record: PlanRecord) -> tuple[list[Operation], list[str]]:
    """Return the operations that undo the plan, last step first, and a note on each step that they leave out."""
    if record.state in ("proposed", "approved", "running"):
        raise Refusal(
            f"{record.id} has not run yet" + ("; `cancel` withdraws it." if record.state == "proposed" else ".")
        )
    ran = [(step, outcome) for step, outcome in record.as_run if outcome.state != "failed"]
    if not ran:
        raise Refusal(f"{record.id} changed nothing, so there is nothing to undo.")
    notes = [f"No undo for “{step_title(step)}”: {why}." for step, _ in ran if (why := no_undo(step))]
    if len(notes) == len(ran):
        raise Refusal(" ".join(notes[:3]))
    operations = (_inverse(reader, step, outcome) for step, outcome in reversed(ran) if not no_undo(step))
    return [operation for operation in operations if operation], notes


def _inverse(reader: Reader, step: Step, outcome: Outcome) -> Operation | None:
    """Return the operation that undoes the step, or `None` if it is undone already."""
    operation, target = step.operation, step.operation.target
    now = reader.find(reader.discovery.of(target.api_version, target.kind), target.name, target.namespace)
    uid = now["metadata"]["uid"] if now else None
    if step.before is None:
        if now and uid != outcome.uid:
            raise Refusal(f"I cannot be sure that today's {target} is the one that was created, so I leave it.")
        return Delete(target=target) if now else None
    if step.after is None:
        if now and uid == step.uid and "deletionTimestamp" in now["metadata"]:
            raise Refusal(f"{target} is still being deleted; undo again once it is gone.")
        return None if now else Create(target=target, body=_recreated(step.before))
    if now is None or uid != step.uid:
        raise Refusal(f"{target} has been {'replaced' if now else 'deleted'} since, so I cannot restore it.")
    if verb_of(operation) == "scale":
        before, after = (dig(side, "spec", "replicas") for side in (step.before, step.after))
        needed = [*_restore(step, before, after, dig(now, "spec", "replicas", default=after), ("spec", "replicas"), "")]
        body = {"spec": {"replicas": before}}
        return Patch(target=target, style="merge", subresource="scale", body=body) if needed else None
    patch = [*_restore(step, step.before, step.after, now, (), "")]
    subresource = operation.subresource if isinstance(operation, Patch) else ""
    return Patch(target=target, style="json", body=patch, subresource=subresource) if patch else None


def _restore(step: Step, before: Any, after: Any, now: Any, path: tuple[str, ...], pointer: str) -> Iterator[Json]:
    """Yield JSON patch steps that take `now` back to `before` wherever `before` and `after` differ."""
    if before in (after, now) or (path == LAST_APPLIED_PATH and (now != after or has_hidden(before))):
        return
    old, new, current = children(before), children(after), children(now)
    alike = len({type(side) for side in (before, after, now) if side is not None}) == 1
    reordered = any(change.path == path for change in step.changes) and None not in (before, after)
    if now == after and (None in (before, now) or None in (old, new) or reordered or not alike):
        operation = "remove" if before is None else "add" if now is None else "replace"
        yield {"op": operation, "path": pointer, **({} if before is None else {"value": before})}
    elif old is None or new is None or current is None or now is None or reordered or not alike:
        field = Change(path=path).field
        raise Refusal(f"{field} of {step.operation.target} has changed again since, and an undo would overwrite that.")
    elif isinstance(now, dict):
        for key in {**old, **new}:
            below = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
            yield from _restore(step, old.get(key), new.get(key), now.get(key), (*path, key), below)
    else:
        yield from _restore_items(step, old, new, current, path, pointer)


def _restore_items(step: Step, old: Json, new: Json, now: Json, path: tuple[str, ...], pointer: str) -> Iterator[Json]:
    """Yield the patch steps for a list of named items: removals from the end first, and then additions."""
    length = len(now)
    for index, key in reversed([*enumerate(now)]):
        steps = [*_restore(step, old.get(key), new.get(key), now[key], (*path, key), f"{pointer}/{index}")]
        if steps:
            yield from ({"op": "test", "path": f"{pointer}/{index}/name", "value": now[key]["name"]}, *steps)
            length -= key not in old
    for index, key in enumerate(old):
        if key not in now:
            position = f"{pointer}/{min(index, length)}"
            steps = [*_restore(step, old[key], new.get(key), None, (*path, key), position)]
            yield from steps
            length += len(steps)


def _recreated(before: Json) -> Json:
    body = copy.deepcopy(without_hidden_record(before))
    for key in ("deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"):  # the owner may be gone too
        body["metadata"].pop(key, None)
    spec = body.get("spec") or {}
    if spec.get("clusterIP") != "None" and not spec.get("manualSelector"):
        for key in _ASSIGNED.get(body["kind"], ()):
            spec.pop(key, None)
    for holder in (body, spec.get("template")) if body["kind"] == "Job" else ():
        for label in _JOB_LABELS:
            dig(holder, "metadata", "labels", default={}).pop(label, None)
    return body
