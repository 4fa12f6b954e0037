"""The one check of whether an object has settled. A plan's verification, watches and `rollout status` all use it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from cluster.health import PodTrouble, assess, pod_trouble, restarts
from cluster.kinds import LONG_RUNNING
from cluster.objects import condition, dig, is_ready, last_seen, name_of, namespace_of, timestamp
from cluster.reader import Reader
from core.errors import KubehandError
from core.values import Json
from core.wording import count, shorten

# A pod's status says only ContainerCreating while the kubelet gives these warnings.
_SETUP_FAILURES = (
    "FailedMount",
    "FailedAttachVolume",
    "FailedMapVolume",
    "FailedCreatePodSandBox",
    "FailedCreatePodContainer",
    "NetworkNotReady",
)
_REPEATED = 3  # one or two such warnings are common while a pod starts
MAX_PODS_ASKED = 3  # whose events one look reads


class Readiness(NamedTuple):
    """How far an object is from running its spec. It is `held` if it is well, but its pods will not be updated."""

    state: Literal["ready", "held", "progressing", "failing"]
    summary: str
    restarts: int | None = None  # of its running pods; `None` if it has none, and so needs no time to settle


def progress(obj: Json, pods: Sequence[Json], since: float = 0, reader: Reader | None = None) -> Readiness | None:
    """Return the progress of an object with these pods, or `None` if it has no status to go by.

    The pods that a fix replaces go on failing for a while, so only those created after `since` make it `failing`.
    With a `reader`, so do the warnings of such a pod whose volumes or sandbox cannot be set up.
    """
    if (health := assess(obj)) is None:
        return None
    live = [pod for pod in pods if is_live(pod)]
    if health.state != "ready":
        fresh = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"] and created(pod) + 1 > since]
        troubles = filter(None, map(pod_trouble, fresh if obj["kind"] != "Pod" else ()))
        if trouble := next(troubles, None) or (reader and _setup_trouble(reader, fresh)):
            older = sum(is_ready(pod) and created(pod) + 1 <= since for pod in live) if health.ready else 0
            which = f", counting {count(older, 'older pod')} as ready; a new pod fails:" if older else ";"
            return Readiness("failing", f"{health.summary}{which} {str(trouble).rstrip('.')}")
        return Readiness(health.state, health.summary)
    if health.wanted and (ready := sum(map(is_ready, live))) < health.wanted:  # the status lags behind a deletion
        return Readiness("progressing", f"{ready}/{health.wanted} ready")
    restarted = sum(map(restarts, live)) if live and health.wanted != 0 and not health.completed else None
    if why := _why_held(obj, health.wanted or 0):
        return Readiness("held", f"{health.summary}, but {why}", restarted)
    return Readiness("ready", health.summary, restarted)


def steady_since(since: float | None, restarts_before: int, restarts_now: int, now: float) -> float:
    """Return since when something that is well now has been so. `since` is `None` if it was unwell at the last look."""
    return since if since is not None and restarts_before == restarts_now else now


def is_live(pod: Json) -> bool:
    """Return whether a pod has neither finished nor been deleted."""
    return "deletionTimestamp" not in pod["metadata"] and dig(pod, "status", "phase") not in ("Succeeded", "Failed")


def created(obj: Json) -> float:
    return timestamp(obj["metadata"]["creationTimestamp"])


def ready_since(pod: Json) -> float:
    """Return when a pod last became ready, or infinity if it is not."""
    changed = condition(pod, "Ready").get("lastTransitionTime")
    return timestamp(changed) if changed and is_ready(pod) else float("inf")


def _setup_trouble(reader: Reader, pods: Sequence[Json]) -> PodTrouble | None:
    """Return the latest warning of a pod that keeps failing to get its volumes or its sandbox."""
    for pod in sorted(filter(_awaits_sandbox, pods), key=created)[:MAX_PODS_ASKED]:
        about = f"type=Warning,involvedObject.name={name_of(pod)},involvedObject.uid={pod['metadata']['uid']}"
        with suppress(KubehandError):  # not everyone may list events
            events = reader.list("events", namespace_of(pod), fields=about)
            warnings = [each for each in events if each.get("reason") in _SETUP_FAILURES]
            if sum(dig(each, "series", "count") or each.get("count") or 1 for each in warnings) >= _REPEATED:
                latest = max(warnings, key=last_seen)
                return PodTrouble(latest["reason"], shorten(latest.get("message", ""), 400))
    return None


def _awaits_sandbox(pod: Json) -> bool:
    has_one = dig(pod, "status", "podIP") and condition(pod, "PodReadyToStartContainers").get("status") != "False"
    return dig(pod, "status", "phase") == "Pending" and bool(pod["spec"].get("nodeName")) and not has_one


def _why_held(obj: Json, wanted: int) -> str:
    if obj["kind"] not in LONG_RUNNING:
        return ""
    if dig(obj, "spec", "paused"):
        return "its rollout is paused"
    strategy = dig(obj, "spec", "updateStrategy", default={})
    updated = dig(obj, "status", "updatedReplicas") or dig(obj, "status", "updatedNumberScheduled", default=0)
    if strategy and updated < wanted:
        why = "the OnDelete strategy" if strategy.get("type") == "OnDelete" else "its partition"
        return f"only {updated} updated, because of {why}"
    return ""
