"""Edits that something else will put back: a workload's controller, an operator, or a deployment tool."""

from collections.abc import Iterator

import orjson

from approvals.classification import verb_of
from approvals.plan import SuggestedFix
from approvals.warnings.context import Edit, PlanContext, WarningText, called, check, kubectl_name
from cluster import ownership
from cluster.kinds import WORKLOADS
from cluster.masking import LAST_APPLIED
from cluster.objects import containers, controller_of, dig, pod_spec
from core.values import Json

_FLUX = {"kustomize.toolkit.fluxcd.io": "Kustomization", "helm.toolkit.fluxcd.io": "HelmRelease"}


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
                yield f"{called(owner)} owns this ReplicaSet and will make it again; change that instead."
        elif edit.kind == "Pod":
            text = f"{called(owner)} owns this pod, and its replacement will not have this change; edit that instead."
            yield text, _same_on_owner(context, edit, owner)
        elif edit.alters("spec"):
            text = f"{called(owner)} owns this ReplicaSet and will undo this; edit that instead."
            yield text, _same_on_owner(context, edit, owner)


def _same_on_owner(context: PlanContext, edit: Edit, owner: Json) -> SuggestedFix | None:
    label, name = f"Change {called(owner)} instead", kubectl_name(owner)
    old = {each["name"]: each.get("image") for each in containers(pod_spec(edit.before))}
    new = containers(pod_spec(edit.after))
    if owner["kind"] == "Job" or not pod_spec(owner):  # a Job's template cannot be changed
        return None
    if images := [f"{each['name']}={each['image']}" for each in new if each.get("image") != old.get(each["name"])]:
        return context.offer(label, edit.namespace, "set", "image", name, *images)
    if edit.alters("spec", "replicas"):
        return context.offer(label, edit.namespace, "scale", name, f"--replicas={edit.after['spec']['replicas']}")
    return None


def _may_be_reverted(edit: Edit) -> bool:
    """A restart's annotation is in nobody's source, so nothing removes it."""
    by_workload = dig(controller_of(edit.obj), "kind") in WORKLOADS
    return bool(edit.before) and edit.kind != "Pod" and not by_workload and verb_of(edit.step.operation) != "restart"


@check("who manages it", _may_be_reverted)
def managed_elsewhere(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        subject, outcome = called(edit.before), _outcome(edit)
        if (owner := controller_of(edit.before)) and not context.edit_of({"metadata": owner}):
            if not edit.after or any(change.path[0] != "metadata" for change in edit.step.changes):
                yield f"{owner['kind']} {owner['name']} controls {subject}, and its operator will {outcome}; edit that."
        elif (manager := _manager(context, edit)) and _is_in_source(edit):
            yield f"{manager[0]} manages {subject} and will {outcome} {manager[1]}."


def _manager(context: PlanContext, edit: Edit) -> tuple[str, str] | None:
    """Who, and when. Read from the object as it will be, since the plan may be what tells the tool to leave it."""
    labels, notes = (dig(edit.obj, "metadata", key, default={}) for key in ("labels", "annotations"))
    if application := _argo_application(context, edit, labels, notes):
        return f"Argo CD ({application})", "at its next sync, unless Git changes"
    for group, kind in _FLUX.items():
        if name := labels.get(f"{group}/name"):
            if "disabled" in (notes.get(f"{group}/reconcile"), notes.get(f"{group}/driftDetection")):
                return None
            return f"Flux ({kind} {name})", "unless Git changes"
    if release := notes.get("meta.helm.sh/release-name"):
        return f"Helm (release {release})", "at the next upgrade, unless the chart's values change"
    if labels.get("addonmanager.kubernetes.io/mode") == "Reconcile":
        return "The cluster's add-on manager", "within minutes"
    return None


def _argo_application(context: PlanContext, edit: Edit, labels: Json, notes: Json) -> str:
    tracked = notes.get("argocd.argoproj.io/tracking-id", "").partition(":")[0]
    if application := tracked or labels.get("argocd.argoproj.io/instance"):
        return str(application)
    # Before version 3 it tracked by a label that many charts set too, so only the field manager tells.
    if instance := labels.get("app.kubernetes.io/instance"):
        managers = dig(context.live(edit), "metadata", "managedFields", default=())
        return str(instance) if any(each.get("manager", "").startswith("argocd") for each in managers) else ""
    return ""


def _is_in_source(edit: Edit) -> bool:
    """These tools leave alone the labels, annotations and replica counts that their manifests do not set."""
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
