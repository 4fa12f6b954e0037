"""The one check of whether an object has settled. A plan's verification, watches and `rollout status` all use it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cluster.health import assess, pod_trouble, restarts
from cluster.kinds import LONG_RUNNING
from cluster.objects import dig, is_ready, timestamp
from core.values import Json


class Readiness(NamedTuple):
    """How far an object is from running its spec. It is `held` if it is well, but its pods will not be updated."""

    state: Literal["ready", "held", "progressing", "failing"]
    summary: str
    restarts: int | None = None  # of its running pods; `None` if it has none, and so needs no time to settle


def progress(obj: Json, pods: Sequence[Json], since: float = 0) -> Readiness | None:
    """Return the progress of an object with these pods, or `None` if it has no status to go by.

    The pods that a fix replaces go on failing for a while, so only those created after `since` make it `failing`.
    """
    if (health := assess(obj)) is None:
        return None
    live = [pod for pod in pods if is_live(pod)]
    if health.state != "ready":
        fresh = (pod for pod in pods if "deletionTimestamp" not in pod["metadata"] and created(pod) + 1 > since)
        if obj["kind"] != "Pod" and (trouble := next(filter(None, map(pod_trouble, fresh)), None)):
            return Readiness("failing", f"{health.summary}; {str(trouble).rstrip('.')}")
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
