"""Nodes with no kubelet. They mark pods as running, complete deletions and keep their leases, and run nothing.

A node's status is written once, so a test may set conditions on it and they will stay.
"""

import ipaddress
import itertools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from lab.cluster.api import Api, Json
from lab.cluster.errors import LabError
from lab.cluster.programs import KUBERNETES_VERSION

SIMULATED_LABEL = "lab.local/simulated"
SIMULATED_TOLERATION = {"key": SIMULATED_LABEL, "operator": "Exists", "effect": "NoSchedule"}

_NODES = "/api/v1/nodes"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_CAPACITY = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "5000"}
_POD_NETWORK = ipaddress.ip_network("198.18.0.0/15")  # Reserved for benchmarks, and routed nowhere.


def create_node(api: Api, name: str, labels: Mapping[str, str], taints: Sequence[Mapping[str, str]]) -> None:
    times = {"lastHeartbeatTime": _now(), "lastTransitionTime": _now()}
    healthy = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}
    usual = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    node = {
        "metadata": {"name": name, "labels": {**usual, **labels, SIMULATED_LABEL: "true"}},
        "spec": {"taints": [dict(taint) for taint in taints]},
        "status": {
            "capacity": _CAPACITY,
            "allocatable": _CAPACITY,
            "conditions": [
                {"type": kind, "status": is_, "reason": "Simulated", **times} for kind, is_ in healthy.items()
            ],
            "nodeInfo": {
                "kubeletVersion": f"v{KUBERNETES_VERSION}",
                "operatingSystem": "linux",
                "architecture": "amd64",
            },
        },
    }
    api.call("POST", _NODES, node)


def is_schedulable(api: Api, name: str) -> bool:
    """Whether a node, real or not, is ready and the controller manager has lifted the taint that it was born with."""
    if not api.answers(f"{_NODES}/{name}"):
        return False
    node = api.get(f"{_NODES}/{name}")
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"].get("conditions", []))
    return ready and all(taint["key"] != "node.kubernetes.io/not-ready" for taint in node["spec"].get("taints", []))


class Simulator:
    """Stands in for the kubelet of every node that has the simulated label."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._nodes: dict[str, str] = {}  # Names by uid, since a name can be used again.
        self._addresses = itertools.count(1)

    def start(self) -> None:
        _repeat(self._follow_nodes, pause=1)
        _repeat(self._renew_leases, pause=10)

    def _follow_nodes(self) -> None:
        for change, node in self._api.watch(_NODES, f"labelSelector={SIMULATED_LABEL}"):
            uid, name = node["metadata"]["uid"], node["metadata"]["name"]
            if change == "DELETED":
                self._nodes.pop(uid, None)
            elif uid not in self._nodes:
                self._adopt(uid, name)

    def _adopt(self, uid: str, name: str) -> None:
        self._nodes[uid] = name
        _repeat(lambda: self._follow_pods(uid, name), pause=0.1, wanted=lambda: uid in self._nodes)

    def _renew_leases(self) -> None:
        for uid, name in self._nodes.copy().items():
            spec = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": _now()}
            try:
                self._api.call("PATCH", f"{_LEASES}/{name}", {"spec": spec})
            except LabError:
                owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}
                self._api.call("POST", _LEASES, {"metadata": {"name": name, "ownerReferences": [owner]}, "spec": spec})

    def _follow_pods(self, uid: str, name: str) -> None:
        for change, pod in self._api.watch("/api/v1/pods", f"fieldSelector=spec.nodeName%3D{name}"):
            if uid not in self._nodes:
                return
            if change != "DELETED":
                with suppress(LabError):  # The pod went or changed; the next event or the next watch catches up.
                    self._tend(pod)

    def _tend(self, pod: Json) -> None:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if "deletionTimestamp" in metadata:
            if metadata.get("deletionGracePeriodSeconds"):
                self._api.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})
        elif pod["status"]["phase"] == "Pending" and "startTime" not in pod["status"]:
            address = str(_POD_NETWORK[next(self._addresses) % _POD_NETWORK.num_addresses])
            # The version keeps this from overwriting a status that a test has just set by hand.
            version = {"resourceVersion": metadata["resourceVersion"]}
            self._api.call("PATCH", f"{path}/status", {"metadata": version, "status": _running(pod["spec"], address)})


def _running(spec: Json, address: str) -> Json:
    now = _now()

    def status(container: Json, finished: bool) -> Json:
        completed = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
        return {
            "name": container["name"],
            "image": container["image"],
            "ready": True,
            "started": not finished,
            "state": {"terminated": completed} if finished else {"running": {"startedAt": now}},
        }

    conditions = ("PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready")
    return {
        "phase": "Running",
        "startTime": now,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in conditions],
        "initContainerStatuses": [
            status(c, c.get("restartPolicy") != "Always") for c in spec.get("initContainers", [])
        ],
        "containerStatuses": [status(container, False) for container in spec["containers"]],
    }


def _repeat(step: Callable[[], None], pause: float, wanted: Callable[[], bool] = lambda: True) -> None:
    def loop() -> None:
        while wanted():
            with suppress(LabError):  # The API server may be restarting.
                step()
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
