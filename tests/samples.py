"""Small objects, and operations on them, for tests."""

import json

from cluster.operations import Patch
from core.ref import Ref


def pod_spec(command=None, **container):
    main = {"name": "main", "image": "lab.local/app:1", **container}
    return {
        "terminationGracePeriodSeconds": 0,
        "containers": [main | ({"command": ["sh", "-c", command]} if command else {})],
    }


def pod(name="app", command=None, **container):
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(command, **container)}


def deployment(name="app", replicas=0, command=None, **container):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(command, **container)}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def target(obj, namespace):
    return Ref(api_version=obj["apiVersion"], kind=obj["kind"], namespace=namespace, name=obj["metadata"]["name"])


def create(lab, namespace, obj):
    lab.apply(json.dumps(obj), namespace)
    return target(obj, namespace)


def live(lab, target):
    """The object as kubectl sees it, or `None`."""
    found = lab.kubectl("get", target.kind, target.name, "-n", target.namespace, "-o", "json", "--ignore-not-found")
    return json.loads(found) if found else None


def scale(target, replicas):
    return Patch(target=target, style="merge", subresource="scale", body={"spec": {"replicas": replicas}})


def wait_until_ready(lab, target):
    lab.kubectl("wait", "--for=condition=Ready", f"pod/{target.name}", "-n", target.namespace, "--timeout=120s")
