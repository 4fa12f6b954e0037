import pytest

from cluster.health import assess
from cluster.selectors import selector_text, selects


def workload(kind="Deployment", spec=None, **status):
    status = {"observedGeneration": 2, "replicas": 3, "readyReplicas": 3, "updatedReplicas": 3} | status
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"generation": 2},
        "spec": {"replicas": 3, **(spec or {})},
        "status": status,
    }


def custom(**condition):
    status = {"conditions": [{"type": "Ready", **condition}]}
    return {"apiVersion": "example.com/v1", "kind": "Deployment", "metadata": {"generation": 2}, "status": status}


@pytest.mark.parametrize(
    ("obj", "state"),
    [
        (workload(), "ready"),
        (workload(observedGeneration=1), "progressing"),
        (workload(updatedReplicas=1), "progressing"),
        (workload(replicas=4), "progressing"),
        (workload(conditions=[{"type": "ReplicaFailure", "status": "True"}]), "failing"),
        (workload("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 2}}}, updatedReplicas=1), "ready"),
        (workload("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, updatedReplicas=0), "ready"),
        (custom(status="True"), "ready"),
        (custom(status="True", observedGeneration=1), "progressing"),
        (custom(status="False"), "progressing"),
    ],
)
def test_an_object_is_ready_only_once_its_latest_spec_is(obj, state):
    assert assess(obj).state == state


def test_an_object_with_no_status_has_no_health():
    assert assess({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}}) is None


@pytest.mark.parametrize(
    ("operator", "text", "selected"),
    [
        ("In", "a=b,t in (x,y)", [True, False, False]),
        ("NotIn", "a=b,t notin (x,y)", [False, True, True]),
        ("Exists", "a=b,t", [True, True, False]),
        ("DoesNotExist", "a=b,!t", [False, False, True]),
    ],
)
def test_every_selector_operator(operator, text, selected):
    selector = {
        "matchLabels": {"a": "b"},
        "matchExpressions": [{"key": "t", "operator": operator, "values": ["x", "y"]}],
    }
    assert selector_text(selector) == text
    assert [selects(selector, {"a": "b", **more}) for more in ({"t": "x"}, {"t": "z"}, {})] == selected
