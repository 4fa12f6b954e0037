"""Edits that something else will put back: a workload's controller, an operator, or a deployment tool."""

from collections.abc import Iterator
from functools import partial

import orjson

from approvals.fixes import SuggestedFix
from approvals.steps.handler import handler_of
from approvals.warnings.context import Edit, PlanContext, WarningText, check
from cluster import ownership
from cluster.kinds import WORKLOADS
from cluster.masking import LAST_APPLIED
from cluster.objects import containers, controller_of, dig, named, pod_spec
from core.values import Json

_WHEN = {
    "Argo CD": ("Argo CD ({name})", "at its next sync, unless Git changes"),
    "Flux": ("Flux ({kind} {name})", "unless Git changes"),
    "Helm": ("Helm (release {name})", "at the next upgrade, unless the chart's values change"),
    "add-on manager": ("The cluster's add-on manager", "within minutes"),
}


def _edits_a_replica(edit: Edit) -> bool:
    replica = edit.kind == "ReplicaSet" or (edit.kind == "Pod" and bool(edit.after))
    return replica and bool(edit.before and controller_of(edit.before))


@check("owners", _edits_a_replica)
def owner_needs_the_edit(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        owner = ownership.workload_of(context.now, edit.before)
        if owner is edit.before:
            reference = controller_of(edit.before) or {}
            owner = {**reference, "metadata": reference}
        if (same_plan := context.edit_of(owner)) and (same_plan.retemplates or edit.kind == "ReplicaSet"):
            continue
        if not edit.after:
            if dig(edit.before, "spec", "replicas"):
                yield f"{named(owner)} owns this ReplicaSet and will make it again; change that instead."
        elif edit.kind == "Pod":
            text = f"{named(owner)} owns this pod, and its replacement will not have this change; edit that instead."
            yield text, _same_on_owner(context, edit, owner)
        elif edit.alters("spec"):
            text = f"{named(owner)} owns this ReplicaSet and will undo this; edit that instead."
            yield text, _same_on_owner(context, edit, owner)


def _same_on_owner(context: PlanContext, edit: Edit, owner: Json) -> SuggestedFix | None:
    label = f"Change {named(owner)} instead"
    old = {each["name"]: each.get("image") for each in containers(pod_spec(edit.before))}
    new = containers(pod_spec(edit.after))
    if owner["kind"] == "Job" or not pod_spec(owner):  # a Job's template cannot be changed
        return None
    if images := {each["name"]: each["image"] for each in new if each.get("image") != old.get(each["name"])}:
        return context.fix(label, "set_containers", owner, images=images)
    if edit.alters("spec", "replicas"):
        return context.fix(label, "scale", owner, replicas=edit.after["spec"]["replicas"])
    return None


def _may_be_reverted(edit: Edit) -> bool:
    """Return whether a deployment tool or an operator could undo this edit. None of them undoes a restart."""
    by_workload = dig(controller_of(edit.obj), "kind") in WORKLOADS
    return bool(edit.before) and edit.kind != "Pod" and not by_workload and handler_of(edit.step).verb != "restart"


@check("who manages it", _may_be_reverted)
def managed_elsewhere(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        subject, outcome = named(edit.before), _outcome(edit)
        if (owner := controller_of(edit.before)) and not context.edit_of({"metadata": owner}):
            if not edit.after or any(change.path[0] != "metadata" for change in edit.step.changes):
                yield f"{owner['kind']} {owner['name']} controls {subject}, and its operator will {outcome}; edit that."
            continue
        # The object as it will be is what counts, since the plan may be what tells the tool to leave it alone.
        manager = ownership.manager_of(edit.obj, partial(context.live, edit))
        if manager and manager.reconciles and _is_in_source(edit):
            who, when = _WHEN[manager.tool]
            yield f"{who.format(kind=manager.kind, name=manager.name)} manages {subject} and will {outcome} {when}."


def _is_in_source(edit: Edit) -> bool:
    """Return whether the edit touches what the tool's manifest sets. It leaves other metadata and replicas alone."""
    applied = dig(edit.before, "metadata", "annotations", LAST_APPLIED, default="")
    try:
        sets_replicas = dig(orjson.loads(applied), "spec", "replicas") is not None
    except orjson.JSONDecodeError:
        sets_replicas = True
    return not edit.after or any(
        sets_replicas if change.path == ("spec", "replicas") else change.path[0] != "metadata" or change.before
        for change in edit.step.changes
    )


def _outcome(edit: Edit) -> str:
    if not edit.after:
        return "create it again"
    changes = [change for change in edit.step.changes if change.path[-1] != LAST_APPLIED]
    old = next((each.before for each in changes if each.path[-1] == "image" and each.before), None)
    if len(changes) == 1 and changes[0].path == ("spec", "replicas"):
        old = f"replicas: {changes[0].before}"
    return f"restore {old}" if old else "undo this"
