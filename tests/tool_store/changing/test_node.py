"""Drains, on a simulated node of their own."""

import json

import pytest

from core.errors import KubehandError
from lab.cluster import SIMULATED_TOLERATION
from tests import samples
from tool_store.changing.node import Node, node


@pytest.fixture
def node_name(lab):
    [name] = lab.add_simulated_nodes(1)
    yield name
    lab.kubectl("delete", "node", name, "--wait=false")


def on_node(spec, name):
    spec |= {"tolerations": [SIMULATED_TOLERATION], "nodeSelector": {"kubernetes.io/hostname": name}}


def test_a_drain_evicts_only_what_the_budget_allows_and_says_what_is_left(bot, lab, namespace, node_name):
    web, agent = samples.deployment("web", replicas=3), samples.deployment("agent") | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    for workload in (web, agent):
        on_node(workload["spec"]["template"]["spec"], node_name)
        samples.create(lab, namespace, workload)
    lab.kubectl("create", "pdb", "web", "--selector=app=web", "--min-available=2", "-n", namespace)
    lab.kubectl("wait", "pdb/web", "-n", namespace, "--for=jsonpath={.status.disruptionsAllowed}=1")

    turn = bot.call(node(Node(action="drain", names=(node_name,))))

    assert f"budget {namespace}/web holds back 2 pods" in turn.reply.as_text()
    assert f"DaemonSet pods stay: {namespace}/agent-" in turn.reply.as_text()
    assert bot.approve(turn.plan.id).plans[0].state == "done"
    written = [event["objectRef"].get("subresource") for event in lab.writes(namespace, user_agent="kubehand/")]
    assert written == ["eviction"]
    assert json.loads(lab.kubectl("get", "node", node_name, "-o", "json"))["spec"]["unschedulable"]


def test_a_drain_that_would_lose_something_names_the_flags_that_allow_it(bot, lab, namespace, node_name):
    pod = samples.pod("bare")
    pod["spec"] |= {"nodeName": node_name, "volumes": [{"name": "scratch", "emptyDir": {}}]}
    target = samples.create(lab, namespace, pod)
    with pytest.raises(KubehandError, match=f"--force .*{namespace}/bare.*--delete-emptydir-data"):
        bot.call(node(Node(action="drain", names=(node_name,))))
    plan = bot.call(node(Node(action="drain", names=(node_name,), force=True, delete_emptydir_data=True))).plan
    assert [(step.operation.type, step.operation.target) for step in plan.steps[1:]] == [("evict", target)]
