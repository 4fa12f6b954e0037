"""Facts and filtered lists, asked for in words and called as a model calls them."""

import json

import pytest

from core.errors import KubehandError
from core.tool_call import call
from tests.asking import ask


@pytest.fixture
def pods(lab, namespace):
    """No node runs them, so their status stays as it is written."""
    looping = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 3, "ready": False}
    running = {"state": {"running": {}}, "restartCount": 0, "ready": True}
    for name, state in (("cart", looping), ("web", running)):
        env = [{"name": "MODE", "value": name}, {"name": "OTHER", "value": "x"}]
        spec = {"schedulerName": "none", "containers": [{"name": "app", "image": f"lab.local/{name}:1", "env": env}]}
        lab.apply(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}), namespace)
        ready = {"type": "Ready", "status": str(state["ready"])}
        status = {"phase": "Running", "conditions": [ready], "containerStatuses": [{"name": "app", **state}]}
        lab.kubectl("-n", namespace, "patch", "pod", name, "--subresource=status", "-p", json.dumps({"status": status}))
    return namespace


def test_the_one_pod_in_a_state_becomes_it_and_can_be_diagnosed(bot, pods):
    reply = bot.ask(f"which pods are crashing in {pods}?", thread="t").reply
    assert reply.headline == f"lab · 1 of 2 pods in {pods} crashing"
    assert f"{pods}/cart" in bot.ask(reply.buttons[0].action, thread="elsewhere").reply.as_text()
    assert ask(bot, "what image does it run?", thread="t").body.split()[4:] == ["lab.local/cart:1", "1", "cart"]


def test_a_fact_about_several_objects_names_each(bot, pods):
    reply = bot.call(call("facts", kind="pods", namespace=pods, about="env", key="MODE")).reply
    rows = [line.split() for line in reply.parts[0].text.splitlines()]
    assert rows[1:] == [[f"{pods}/{name}", "app", "MODE", name] for name in ("cart", "web")]


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        (call("find_objects", kind="nodes", state="crashing"), "nodes can be in: unready, ready, cordoned"),
        (call("find_objects", kind="pods", state="crashing", namespace="defualt"), "no namespace defualt"),
        (call("facts", kind="pods", about="images", namespace="defualt"), "no namespace defualt"),
        (call("facts", kind="pods", about="images", key="x"), "no keys"),
    ],
)
def test_a_call_that_cannot_match_is_an_error_rather_than_an_empty_list(bot, made, reason):
    with pytest.raises(KubehandError, match=reason):
        bot.call(made)
