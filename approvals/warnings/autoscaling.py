"""Scaling against an autoscaler, and autoscalers that have nothing to work with."""

from collections.abc import Iterator

from approvals.fixes import SuggestedFix
from approvals.warnings.context import Edit, PlanContext, WarningText, check, uid_of
from cluster import relations
from cluster.kinds import SCALABLE, TOP_LEVEL
from cluster.objects import controller_of, dig, name_of, named, namespace_of, pod_spec
from cluster.quantities import container_resources
from cluster.snapshot import kind_of
from core.values import Json
from core.wording import series

_HPA = "HorizontalPodAutoscaler"


@check("autoscalers", lambda edit: edit.alters("spec", "replicas"), [_HPA])
def overridden_scale(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        had, wanted = (dig(side, "spec", "replicas", default=1) for side in (edit.before, edit.after))
        for autoscaler in relations.autoscalers_of(context.then, edit.after):
            low, high = autoscaler["spec"].get("minReplicas", 1), autoscaler["spec"]["maxReplicas"]
            name, workload = name_of(autoscaler), name_of(edit.after)
            if wanted == 0:
                yield f"HPA {name} stops at 0 replicas: {workload} stays down until someone scales it up."
            elif wanted != (low if wanted > had else high) and (had or not low <= wanted <= high):
                bounds = (wanted, max(wanted, high)) if wanted > had else (min(wanted, low), wanted)
                certainty = "may" if low <= wanted <= high else "will"
                yield (
                    f"HPA {name} keeps {workload} between {low} and {high} replicas, and {certainty} undo this.",
                    _new_bounds(context, autoscaler, *bounds),
                )


def _new_bounds(context: PlanContext, autoscaler: Json, low: int, high: int) -> SuggestedFix:
    bounds = f"{low}–{high}" if low < high else low
    label, owner = f"Set the autoscaler to {bounds} instead", controller_of(autoscaler)
    if owner and owner["kind"] == "ScaledObject":  # KEDA rewrites the HPA from it
        scaled = {**owner, "metadata": {"name": owner["name"], "namespace": namespace_of(autoscaler)}}
        return context.patch_fix(label, scaled, {"spec": {"minReplicaCount": low, "maxReplicaCount": high}})
    return context.patch_fix(label, autoscaler, {"spec": {"minReplicas": low, "maxReplicas": high}})


def _bears_on_autoscaler(edit: Edit) -> bool:
    if edit.kind == _HPA:
        return bool(edit.after)
    lost_requests = edit.retemplates and any(_unrequested(edit.after, each) for each in ("cpu", "memory"))
    return edit.kind in SCALABLE and edit.kind in TOP_LEVEL and (not edit.after or lost_requests)


@check("autoscalers", _bears_on_autoscaler, [_HPA])
def idle_autoscaler(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        if edit.kind == _HPA:
            yield from _faults(context, edit.after)
            continue
        for autoscaler in relations.autoscalers_of(context.then, edit.obj):
            if not edit.after:
                yield (
                    f"HPA {name_of(autoscaler)} is left with nothing to scale.",
                    context.fix(f"Delete HPA {name_of(autoscaler)}", "delete", autoscaler, afterwards=True),
                )
            elif not list(_blind_spots(context, autoscaler, edit.before)):
                yield from _blind_spots(context, autoscaler, edit.after)


def _faults(context: PlanContext, autoscaler: Json) -> Iterator[str]:
    target, namespace = autoscaler["spec"]["scaleTargetRef"], namespace_of(autoscaler)
    kind = kind_of(target)
    if context.then.lacks(kind, target["name"], namespace):
        yield f"HPA {name_of(autoscaler)} scales {target['kind']} {target['name']}, which does not exist."
    elif workload := context.then.get(kind, target["name"], namespace):
        yield from _blind_spots(context, autoscaler, workload)
        rivals = [
            name_of(e) for e in relations.autoscalers_of(context.then, workload) if uid_of(e) != uid_of(autoscaler)
        ]
        if rivals:
            yield f"HPA {series(rivals)} already scales {named(workload)}; with two, neither acts."


def _blind_spots(context: PlanContext, autoscaler: Json, workload: Json) -> Iterator[str]:
    metrics = [each.get("resource") for each in dig(autoscaler, "spec", "metrics", default=())]
    shares = [each["name"] for each in metrics if dig(each, "target", "type") == "Utilization"]
    for resource in shares + ["cpu"] * ("targetCPUUtilizationPercentage" in autoscaler["spec"]):
        lacking = _unrequested(workload, resource)
        if lacking and not context.then.all("LimitRange", namespace_of(workload)):  # which may supply a default
            yield (
                f"HPA {name_of(autoscaler)} scales on a share of the {resource} request, and container "
                f"{series(lacking)} of {name_of(workload)} has none, so it cannot act."
            )


def _unrequested(workload: Json, resource: str) -> list[str]:
    running = pod_spec(workload).get("containers") or ()
    return [each["name"] for each in running if resource not in container_resources(each, "requests")]
