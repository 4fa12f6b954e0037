"""From a name or a selector to pods, and from pods to the containers whose logs are worth reading."""

from typing import NamedTuple

from cluster.health import restarts
from cluster.kinds import KINDS, TOP_LEVEL, resources
from cluster.objects import (
    condition,
    containers,
    default_container,
    dig,
    is_ready,
    name_of,
    namespace_of,
)
from cluster.ownership import is_controlled_by
from core.errors import KubehandError
from core.values import Json
from tool_store.arguments import Selection
from tool_store.context import Context
from tool_store.read.selection import one, require_namespace

_KINDS = resources(("Pod", *TOP_LEVEL, "Job", "Service"))


class Source(NamedTuple):
    namespace: str
    pod: str
    container: str


def find_pods(context: Context, selection: Selection, namespace: str) -> tuple[str, list[Json]]:
    """Return a label for the selection, and its pods. An empty namespace is the whole scope."""
    reader, selector, (kind, name) = context.reader, selection.selector, selection.kind_and_name()
    if kind and not name and reader.resource(kind).kind != "Pod":
        raise KubehandError(f"Say which {kind}, or leave the kind out for all the pods that match.")
    if name and selector:
        raise KubehandError("Give a name or a selector, not both.")
    if not name:
        label = " in ".join(filter(None, [selector, namespace])) or "all namespaces"
        if not (pods := list(reader.list("pods", namespace, labels=selector))):
            require_namespace(reader, namespace)
        return label, pods
    if not kind:
        found = context.names.one(name, _KINDS, namespace, "pod, workload or Service")
        kind, namespace = KINDS[found.kind].resource, found.namespace
    owner = one(context, kind, name, namespace)
    label = f"{namespace_of(owner)}/{name_of(owner)}"
    if owner["kind"] == "CronJob":
        jobs = [job for job in reader.list("jobs", namespace_of(owner)) if is_controlled_by(job, owner)]
        jobs.sort(key=lambda job: job["metadata"]["creationTimestamp"])
        return label, [pod for job in jobs[-5:] for pod in reader.pods_of(job)]
    if owner["kind"] not in ("Pod", "Service") and not dig(owner, "spec", "selector"):
        raise KubehandError(f"A {owner['kind']} has no pods; name a pod, a workload or a Service.")
    return label, reader.pods_of(owner)


def kubectl_choice(pods: list[Json]) -> Json:
    """Return the pod whose log kubectl would show: the one that has been running and ready for longest."""

    def order(pod: Json) -> tuple[object, ...]:
        phase = {"Running": 0, "Unknown": 1, "Pending": 2}.get(dig(pod, "status", "phase"), 0)
        ready_since = condition(pod, "Ready").get("lastTransitionTime", "") if is_ready(pod) else ""
        unplaced, created = not pod["spec"].get("nodeName"), pod["metadata"]["creationTimestamp"]
        return unplaced, phase, not is_ready(pod), ready_since, -restarts(pod), created

    return min(pods, key=order)


def unready_first(pods: list[Json]) -> list[Json]:
    return sorted(pods, key=lambda pod: (not pod["spec"].get("nodeName"), is_ready(pod), -restarts(pod)))


def container_names(pod: Json) -> list[str]:
    return [each["name"] for each in (*containers(pod["spec"]), *(pod["spec"].get("ephemeralContainers") or ()))]


def relevant_container(pod: Json) -> str:
    """Return the init container that the pod is stuck in, or else one that keeps failing, or else the default."""
    if condition(pod, "Initialized").get("status") == "False":
        for status in dig(pod, "status", "initContainerStatuses", default=()):
            if not status.get("ready"):
                return str(status["name"])
    statuses, default = dig(pod, "status", "containerStatuses", default=()), default_container(pod)
    failing = [status["name"] for status in statuses if not status.get("ready") and status.get("restartCount")]
    return str(failing[0]) if failing and default not in failing else default
