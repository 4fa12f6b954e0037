"""What the benchmarks look at: a small shop with one crashing workload, and as many more pods as are asked for."""

from concurrent.futures import ThreadPoolExecutor

from core.values import Json
from lab.cluster import APP_IMAGES, NODE_NAME, Lab

SHOP, FIFTY = "shop", "fifty"
_PER_NAMESPACE = 250
_CRASHED = {
    "name": "app",
    "image": APP_IMAGES[0],
    "ready": False,
    "restartCount": 7,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
}


def open_shop(lab: Lab) -> None:
    """Does nothing on a lab that has it already."""
    if lab.api.answers(f"/api/v1/namespaces/{SHOP}"):
        return
    lab.create_namespace(SHOP)
    for name in ("cart", "checkout"):
        template = {"metadata": {"labels": {"app": name}}, "spec": _spec()}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        lab.api.call("POST", f"/apis/apps/v1/namespaces/{SHOP}/deployments", {"metadata": {"name": name}, "spec": spec})
    _add_pods(lab, FIFTY, 50)
    running = f"/api/v1/namespaces/{SHOP}/pods?labelSelector=app%3Dcheckout&fieldSelector=status.phase%3DRunning"
    (pod,) = lab.wait_for(lambda: lab.api.get(running)["items"], 120, "checkout's pod")
    status = {"containerStatuses": [_CRASHED], "conditions": [{"type": "Ready", "status": "False"}]}
    lab.api.call("PATCH", f"/api/v1/namespaces/{SHOP}/pods/{pod['metadata']['name']}/status", {"status": status})


def count_pods(lab: Lab) -> int:
    first = lab.api.get("/api/v1/pods?limit=1")
    return len(first["items"]) + int(first["metadata"].get("remainingItemCount", 0))


def grow(lab: Lab, pods: int) -> None:
    """Adds running pods until the cluster has that many."""
    while (present := count_pods(lab)) < pods:
        _add_pods(lab, f"fleet-{present:05}", min(pods - present, _PER_NAMESPACE))


def _add_pods(lab: Lab, namespace: str, count: int) -> None:
    def add(number: int) -> None:
        metadata = {"name": f"web-{number:04}", "labels": {"app": f"web-{number // 10}"}}
        lab.api.call("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": metadata, "spec": _spec()})

    lab.create_namespace(namespace)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(count)))
    pending = f"/api/v1/namespaces/{namespace}/pods?limit=1&fieldSelector=status.phase%3DPending"
    lab.wait_for(lambda: not lab.api.get(pending)["items"], 300, f"the pods of {namespace} to run")


def _spec() -> Json:
    container = {
        "name": "app",
        "image": APP_IMAGES[0],
        "env": [{"name": "LOG_LEVEL", "value": "info"}],
        "resources": {"requests": {"cpu": "1m", "memory": "8Mi"}, "limits": {"memory": "64Mi"}},
    }
    return {"nodeName": NODE_NAME, "containers": [container]}
