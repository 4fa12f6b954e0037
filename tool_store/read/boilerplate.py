"""Removes what the API server fills in by itself from an object, to leave what a reader needs."""

from typing import Any

from cluster.masking import LAST_APPLIED
from cluster.objects import dig
from core.values import Json

_DEFAULTS = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "enableServiceLinks": True,
    "preemptionPolicy": "PreemptLowerPriority",
    "priority": 0,
    "securityContext": {},
    "creationTimestamp": None,
    "lastState": {},
}
_BOOKKEEPING = {"uid", "resourceVersion", "generation", "annotations"}


def without_boilerplate(obj: Json) -> Json:
    """Return the object without bookkeeping or default values. It is for a model, which pays for every line."""
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _BOOKKEEPING}
    annotations = {k: v for k, v in dig(obj, "metadata", "annotations", default={}).items() if k != LAST_APPLIED}
    spec = {"spec": pruned(obj["spec"], set())} if "spec" in obj else {}
    return {**obj, "metadata": metadata | ({"annotations": annotations} if annotations else {}), **spec}


def pruned(value: Any, noise: set[str]) -> Any:
    """Return the value without defaults, injected items, or the keys in `noise`, at any depth."""
    if isinstance(value, dict):
        kept = {key: each for key, each in value.items() if key not in noise and _DEFAULTS.get(key, ...) != each}
        return {key: pruned(each, noise) for key, each in kept.items()}
    if isinstance(value, list):
        return [pruned(each, noise) for each in value if not _is_injected(each)]
    return value


def _is_injected(item: Any) -> bool:
    """Return whether it is the token volume or one of the two tolerations that every pod is given."""
    return str(dig(item, "name")).startswith("kube-api-access-") or (
        dig(item, "tolerationSeconds") == 300 and str(dig(item, "key")).startswith("node.kubernetes.io/")
    )
