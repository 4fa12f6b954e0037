"""The states that a list of objects can be filtered by. It only looks at objects, so parsers may import it."""

from collections.abc import Callable
from typing import NamedTuple

from cluster.health import assess, container_statuses, pod_trouble, restarts
from cluster.kinds import ROLLING
from cluster.objects import condition, dig
from core.values import Json


class ObjectState(NamedTuple):
    kinds: tuple[str, ...]  # that can be in it
    label: str
    holds: Callable[[Json], object]


def is_healthy(obj: Json) -> bool:
    return (health := assess(obj)) is not None and health.state == "ready"


def _field(*path: str, equals: str = "") -> Callable[[Json], object]:
    return lambda obj: dig(obj, *path) == equals if equals else dig(obj, *path)


def _reason(*reasons: str) -> Callable[[Json], bool]:
    """Return a test of whether any of a pod's containers is waiting, ended or last ended for one of these reasons."""
    places = (("state", "waiting"), ("state", "terminated"), ("lastState", "terminated"))
    return lambda pod: any(dig(each, *at, "reason") in reasons for each in container_statuses(pod) for at in places)


def _crashing(pod: Json) -> bool:
    trouble = pod_trouble(pod)
    return trouble is not None and (trouble.exit_code is not None or trouble.reason == "CrashLoopBackOff")


def _unschedulable(obj: Json) -> object:
    return dig(obj, "spec", "unschedulable") or condition(obj, "PodScheduled").get("reason") == "Unschedulable"


_POD, _CLAIM = ("Pod",), "PersistentVolumeClaim"
STATES = {
    "unready": ObjectState(("Pod", "Job", "Node", _CLAIM, *ROLLING), "not ready", lambda obj: not is_healthy(obj)),
    "ready": ObjectState(("Pod", "Node", *ROLLING), "ready", is_healthy),
    "crashing": ObjectState(_POD, "crashing", _crashing),
    "restarted": ObjectState(_POD, "restarted", restarts),
    "oom": ObjectState(_POD, "OOM-killed", _reason("OOMKilled")),
    "pending": ObjectState(("Pod", _CLAIM), "pending", _field("status", "phase", equals="Pending")),
    "bound": ObjectState((_CLAIM, "PersistentVolume"), "bound", _field("status", "phase", equals="Bound")),
    "failed": ObjectState(("Pod", "Job"), "failed or failing", lambda obj: (h := assess(obj)) and h.state == "failing"),
    "completed": ObjectState(("Pod", "Job"), "completed", lambda obj: (h := assess(obj)) and h.completed),
    "evicted": ObjectState(_POD, "evicted", _field("status", "reason", equals="Evicted")),
    "terminating": ObjectState(("Pod", "Namespace", _CLAIM), "terminating", _field("metadata", "deletionTimestamp")),
    "cordoned": ObjectState(("Node",), "cordoned", _field("spec", "unschedulable")),
    "unschedulable": ObjectState(("Node", "Pod"), "unschedulable", _unschedulable),
    "tainted": ObjectState(("Node",), "tainted", _field("spec", "taints")),
    "suspended": ObjectState(("CronJob", "Job"), "suspended", _field("spec", "suspend")),
    "paused": ObjectState(("Deployment",), "paused", _field("spec", "paused")),
    "imagepull": ObjectState(_POD, "unable to pull an image", _reason("ImagePullBackOff", "ErrImagePull")),
    "creating": ObjectState(_POD, "being created", _reason("ContainerCreating")),
}
