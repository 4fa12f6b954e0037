"""Is this object doing what it was asked to? Judged from its own status, for any kind."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from cluster.objects import condition, dig, is_ready
from core.values import Json

_STARTING = ("ContainerCreating", "PodInitializing")
_GOOD_CONDITIONS = ("Ready", "Available", "Established")


class Health(NamedTuple):
    state: Literal["ready", "progressing", "failing"]
    summary: str


def assess(obj: Json) -> Health | None:
    """`None` for an object with no status to go by, such as a ConfigMap."""
    if obj["metadata"].get("deletionTimestamp"):
        return Health("progressing", "being deleted")
    built_in = obj["apiVersion"] in ("v1", "apps/v1", "batch/v1")
    return (_JUDGES.get(obj["kind"], _by_conditions) if built_in else _by_conditions)(obj)


def container_statuses(pod: Json) -> list[Json]:
    status = pod.get("status") or {}
    return [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]


def restarts(pod: Json) -> int:
    return sum(status.get("restartCount", 0) for status in container_statuses(pod))


def pod_trouble(pod: Json) -> str | None:
    """What is stopping a pod, in Kubernetes' words; `None` if it is running, starting or finished."""
    if dig(pod, "status", "phase") == "Succeeded":
        return None
    if (scheduled := condition(pod, "PodScheduled")).get("reason") == "Unschedulable":
        return f"Unschedulable: {scheduled.get('message', '')}"
    for status in container_statuses(pod):
        # A crash loop alternates between the two states, and shows CrashLoopBackOff only after about half a minute.
        waiting, ended = dig(status, "state", "waiting"), dig(status, "state", "terminated")
        if waiting and waiting.get("reason") == "CrashLoopBackOff":
            ended = dig(status, "lastState", "terminated")
        if ended and (ended.get("exitCode") or waiting):
            return f"{status['name']} exits with code {ended.get('exitCode')} ({ended.get('reason', 'Error')})"
        if waiting and waiting.get("reason") not in _STARTING:
            return ": ".join(filter(None, [waiting.get("reason"), waiting.get("message")]))
    return dig(pod, "status", "reason", default="Failed") if dig(pod, "status", "phase") == "Failed" else None


def _pod(pod: Json) -> Health:
    if trouble := pod_trouble(pod):
        return Health("failing", trouble)
    if dig(pod, "status", "phase") == "Succeeded":
        return Health("ready", "completed")
    ready = is_ready(pod)
    return Health("ready", "ready") if ready else Health("progressing", "not ready yet")


def _workload(obj: Json) -> Health:
    status = obj.get("status") or {}
    if obj["kind"] == "DaemonSet":
        wanted, total = status.get("desiredNumberScheduled", 0), status.get("currentNumberScheduled", 0)
        ready, updated = status.get("numberReady", 0), status.get("updatedNumberScheduled", 0)
    else:
        wanted, total = dig(obj, "spec", "replicas", default=1), status.get("replicas", 0)
        ready, updated = status.get("readyReplicas", 0), status.get("updatedReplicas", 0)
    summary = f"{ready}/{wanted} ready"
    if status.get("observedGeneration", 0) < obj["metadata"].get("generation", 0):
        return Health("progressing", summary)
    if (failure := condition(obj, "ReplicaFailure")).get("status") == "True":
        return Health("failing", f"{summary}: {failure.get('message', '')}")
    if condition(obj, "Progressing").get("reason") == "ProgressDeadlineExceeded":
        return Health("failing", f"{summary}, and the rollout passed its deadline")
    if updated < (expected := _expected_updated(obj, wanted)):
        return Health("progressing", f"{summary}, {updated}/{expected} updated")
    return Health("ready" if ready == wanted == total else "progressing", summary)


def _expected_updated(obj: Json, wanted: int) -> int:
    strategy = dig(obj, "spec", "updateStrategy", default={})
    never_rolls = obj["kind"] in ("ReplicaSet", "ReplicationController") or strategy.get("type") == "OnDelete"
    if never_rolls or dig(obj, "spec", "paused"):
        return 0
    return wanted - int(dig(strategy, "rollingUpdate", "partition", default=0))


def _job(job: Json) -> Health:
    if (failed := condition(job, "Failed")).get("status") == "True":
        return Health("failing", f"failed: {failed.get('message') or failed.get('reason')}")
    if condition(job, "Complete").get("status") == "True":
        return Health("ready", "completed")
    return Health("ready", "suspended") if dig(job, "spec", "suspend") else Health("progressing", "not finished yet")


def _claim(claim: Json) -> Health:
    phase = dig(claim, "status", "phase", default="Pending")
    return Health("ready" if phase == "Bound" else "failing" if phase == "Lost" else "progressing", phase.lower())


def _by_conditions(obj: Json) -> Health | None:
    found = next(filter(None, (condition(obj, name) for name in _GOOD_CONDITIONS)), None)
    if found is None:
        return None
    if found.get("observedGeneration", float("inf")) < obj["metadata"].get("generation", 0):
        return Health("progressing", "waiting for its controller")
    if found.get("status") == "True":
        return Health("ready", found["type"].lower())
    return Health("progressing", f"not {found['type'].lower()}: {found.get('message') or found.get('reason', '')}")


_JUDGES: dict[str, Callable[[Json], Health | None]] = {
    "Pod": _pod,
    "Job": _job,
    "PersistentVolumeClaim": _claim,
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"), _workload),
}
