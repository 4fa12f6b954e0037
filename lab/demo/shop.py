"""The demo's application, and the deploy that breaks it."""

import json

from core.values import Json
from lab.cluster import APP_IMAGES, CHECKOUT_IMAGES, Lab

_SERVE = """\
echo "checkout is starting"
echo "connecting to $DATABASE_HOST:5432"
if [ "$DATABASE_HOST" != orders-db ]; then echo "FATAL: could not resolve host $DATABASE_HOST"; exit 1; fi
echo "listening on :8080"
exec httpd -f -p 8080"""


def open_shop(lab: Lab, namespace: str) -> None:
    _deploy(lab, namespace, "cart", 1, {"image": APP_IMAGES[0]})
    _deploy(lab, namespace, "checkout", 3, _checkout(CHECKOUT_IMAGES[0], "orders-db"))
    lab.kubectl("rollout", "status", "deployment", "-n", namespace, "--timeout=180s")


def ship_bad_release(lab: Lab, namespace: str) -> None:
    """On a real node the release crashes. Simulated nodes run nothing, so there it is too big to schedule."""
    container = _checkout(CHECKOUT_IMAGES[1], "orders-db-v2")
    too_big = {} if lab.real_node else {"resources": {"requests": {"cpu": "500"}}}
    _deploy(lab, namespace, "checkout", 3, container | too_big)

    def has_failed() -> bool:
        pods = json.loads(lab.kubectl("get", "pods", "-n", namespace, "-l", "app=checkout", "-o", "json"))["items"]
        new = [pod["status"] for pod in pods if pod["spec"]["containers"][0]["image"] == container["image"]]
        return len(new) > 1 and all(map(_is_failing, new))

    lab.wait_for(has_failed, 180, "the release to fail")


def _is_failing(status: Json) -> bool:
    restarted = any(each["restartCount"] for each in status.get("containerStatuses", ()))
    return restarted or any(each.get("reason") == "Unschedulable" for each in status.get("conditions", ()))


def _checkout(image: str, database: str) -> Json:
    return {
        "image": image,
        "command": ["sh", "-c", _SERVE],
        "env": [{"name": "DATABASE_HOST", "value": database}],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
    }


def _deploy(lab: Lab, namespace: str, name: str, replicas: int, container: Json) -> None:
    labels = {"app": name}
    spec = {
        "replicas": replicas,
        "strategy": {"rollingUpdate": {"maxUnavailable": 2, "maxSurge": 0}},
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": {"terminationGracePeriodSeconds": 1, "containers": [{"name": name, **container}]},
        },
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
    lab.apply(json.dumps(deployment), namespace)
