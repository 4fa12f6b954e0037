"""A fix is a kubectl command line. Clicking it is like typing it, so it becomes a plan and needs approval."""

import shlex
from collections.abc import Sequence

import orjson

from cluster.objects import dig, name_of, namespace_of
from core.values import Json
from tool_store.diagnosis.causes import Fix

EDITABLE = ("Deployment", "StatefulSet", "DaemonSet")  # a change to their template replaces their pods


def kubectl(cluster: str, namespace: str, *words: str) -> str:
    return shlex.join(["kubectl", *words, *(["-n", namespace] if namespace else []), "--context", cluster])


def address(obj: Json) -> str:
    return f"{obj['kind'].lower()}/{name_of(obj)}"


def patch(cluster: str, label: str, obj: Json, body: Json | list[Json], style: str = "strategic") -> Fix:
    words = ("patch", address(obj), f"--type={style}", "-p", orjson.dumps(body).decode())
    return Fix(label, kubectl(cluster, namespace_of(obj), *words))


def container_patch(cluster: str, label: str, workload: Json, container: str, fields: Json) -> Fix | None:
    """`None` where the workload's template cannot be changed, or does not have the container."""
    for group in ("containers", "initContainers") if workload["kind"] in EDITABLE else ():
        if any(each["name"] == container for each in dig(workload, "spec", "template", "spec", group, default=())):
            body = {"spec": {"template": {"spec": {group: [{"name": container, **fields}]}}}}
            return patch(cluster, label, workload, body)
    return None


def delete_pods(cluster: str, pods: Sequence[Json]) -> str:
    return kubectl(cluster, namespace_of(pods[0]), "delete", "pod", *map(name_of, pods))
