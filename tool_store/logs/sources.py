"""From a name or a selector to pods, and from pods to the containers whose logs are worth reading."""

from contextlib import suppress
from typing import NamedTuple

from cluster.errors import Forbidden, NotFound
from cluster.health import restarts
from cluster.objects import (
    condition,
    containers,
    controller_of,
    default_container,
    dig,
    is_ready,
    name_of,
    namespace_of,
)
from core.errors import KubehandError, Question
from core.values import Json
from core.wording import did_you_mean, series
from tool_store.arguments import Selection
from tool_store.context import Context
from tool_store.read.selection import one, require_namespace

_KINDS = ("pods", "deployments", "statefulsets", "daemonsets", "cronjobs", "jobs", "services")


class Source(NamedTuple):
    namespace: str
    pod: str
    container: str


def find_pods(context: Context, selection: Selection, namespace: str) -> tuple[str, list[Json]]:
    """What to call the target, and its pods. An empty namespace is the whole scope."""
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
    owner = _find_owner(context, kind, name, namespace)
    label = f"{namespace_of(owner)}/{name_of(owner)}"
    if owner["kind"] == "CronJob":
        jobs = [job for job in reader.list("jobs", namespace_of(owner)) if _owned_by(job, owner)]
        jobs.sort(key=lambda job: job["metadata"]["creationTimestamp"])
        return label, [pod for job in jobs[-5:] for pod in reader.pods_of(job)]
    if owner["kind"] not in ("Pod", "Service") and not dig(owner, "spec", "selector"):
        raise KubehandError(f"A {owner['kind']} has no pods; name a pod, a workload or a Service.")
    return label, reader.pods_of(owner)


def _owned_by(obj: Json, owner: Json) -> bool:
    return bool(dig(controller_of(obj), "uid") == owner["metadata"]["uid"])


def _find_owner(context: Context, kind: str, name: str, namespace: str) -> Json:
    reader = context.reader
    if kind:
        return one(context, kind, name, namespace)
    denied: list[Forbidden] = []
    for each in _KINDS:
        try:
            if namespace:
                found = list(filter(None, [reader.find(each, name, namespace)]))
            else:
                found = list(reader.list(each, fields=f"metadata.name={name}"))
        except Forbidden as error:
            denied.append(error)
            continue
        if len(found) > 1:
            places = [namespace_of(obj) for obj in found]
            raise Question(f"There is a {name} in {series(places)}. Which namespace?")
        if found:
            return found[0]
    if denied and not namespace:  # they may still be allowed to look in one namespace
        return _find_owner(context, kind, name, context.kubectl_namespace)
    if len(denied) == len(_KINDS):
        raise denied[0]
    require_namespace(reader, namespace)
    known: list[str] = []
    for each in _KINDS[:4]:
        with suppress(Forbidden):
            known += map(name_of, reader.list(each, namespace, metadata_only=True))
    place = f"{namespace} on {context.cluster}" if namespace else context.cluster
    what = "pod, workload or Service" + (" that you may see" if denied else "")
    raise NotFound(f"There is no {what} called {name} in {place}.{did_you_mean(name, known)}", 404)


def kubectl_choice(pods: list[Json]) -> Json:
    """The one pod of a workload whose log kubectl shows: running and ready for longest."""

    def order(pod: Json) -> tuple[object, ...]:
        phase = {"Running": 0, "Unknown": 1, "Pending": 2}.get(dig(pod, "status", "phase"), 0)
        ready_since = condition(pod, "Ready").get("lastTransitionTime", "") if is_ready(pod) else ""
        unplaced, created = not pod["spec"].get("nodeName"), pod["metadata"]["creationTimestamp"]
        return unplaced, phase, not is_ready(pod), ready_since, -restarts(pod), created

    return min(pods, key=order)


def troubled_first(pods: list[Json]) -> list[Json]:
    return sorted(pods, key=lambda pod: (not pod["spec"].get("nodeName"), is_ready(pod), -restarts(pod)))


def container_names(pod: Json) -> list[str]:
    return [each["name"] for each in (*containers(pod["spec"]), *(pod["spec"].get("ephemeralContainers") or ()))]


def telling_container(pod: Json) -> str:
    """The default container, unless the pod is stuck before it or it is another that keeps failing."""
    if condition(pod, "Initialized").get("status") == "False":
        for status in dig(pod, "status", "initContainerStatuses", default=()):
            if not status.get("ready"):
                return str(status["name"])
    statuses, default = dig(pod, "status", "containerStatuses", default=()), default_container(pod)
    failing = [status["name"] for status in statuses if not status.get("ready") and status.get("restartCount")]
    return str(failing[0]) if failing and default not in failing else default
