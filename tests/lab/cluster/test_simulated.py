import json

import pytest

from lab.cluster import APP_IMAGES, SIMULATED_LABEL, SIMULATED_TOLERATION


@pytest.fixture
def nodes(lab, namespace):
    names = lab.add_simulated_nodes(2, labels={"pool": namespace}, taints=[{"key": namespace, "effect": "NoSchedule"}])
    yield names
    lab.kubectl("delete", "node", *names)


def test_a_deployment_rolls_out_on_simulated_nodes_and_survives_a_drain(lab, namespace, nodes):
    pod = {
        "nodeSelector": {"pool": namespace},
        "tolerations": [SIMULATED_TOLERATION, {"key": namespace, "operator": "Exists"}],
        "initContainers": [{"name": "migrate", "image": APP_IMAGES[0]}],
        "containers": [{"name": "app", "image": APP_IMAGES[0]}],
    }
    labels = {"app": "web"}
    spec = {
        "replicas": 6,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    lab.apply(json.dumps(deployment), namespace)

    def places():
        lab.kubectl("-n", namespace, "rollout", "status", "deployment/web", "--timeout=90s")
        return set(lab.kubectl("-n", namespace, "get", "pods", "-o=jsonpath={.items[*].spec.nodeName}").split())

    assert places() == set(nodes)
    lab.kubectl("drain", nodes[0], f"--pod-selector=app={labels['app']}", "--timeout=90s")
    assert places() == {nodes[1]}


def test_simulated_nodes_hold_leases_and_are_tainted_only_beside_a_real_node(lab, nodes):
    taints = lab.kubectl("get", "node", nodes[0], "-o=jsonpath={.spec.taints[*].key}").split()
    assert (SIMULATED_LABEL in taints) == lab.real_node
    lease = f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{nodes[0]}"
    lab.wait_for(lambda: lab.api.answers(lease), 60, "the node's lease")
