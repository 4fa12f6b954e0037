import pytest

from lab.evaluation.fields import changed_beyond, matches, view
from lab.incidents.manifests import app

QUOTA = {"spec": {"hard": {"requests.memory": "8Gi"}}, "ports": [{"port": 80}, {"port": 443}], "verbs": ["list", "get"]}


@pytest.mark.parametrize(
    ("pattern", "holds"),
    [
        ({"spec.hard.requests.memory": "8Gi"}, True),
        ({"spec.hard.requests.memory": "~^9"}, False),
        ({"spec.hard.pods": None}, True),
        ({"spec.hard": None}, False),
        ({"missing": "~."}, False),
        ({"ports": [{"port": 443}]}, True),
        ({"ports": {"each": {"port": 443}}}, False),
        ({"missing": {"each": {}}}, False),
        ({"ports": {"none": {"port": 80}}}, False),
        ({"verbs": {"exactly": ["get", "list"]}}, True),
        ({"verbs": {"exactly": ["get"]}}, False),
        ({"verbs": {"any": [["watch"], ["get"]]}}, True),
    ],
)
def test_patterns_match_as_documented(pattern, holds):
    assert matches(pattern, QUOTA) is holds


def test_zero_is_neither_absent_nor_false():
    assert not matches(None, 0)
    assert not matches(False, 0)


def test_a_change_beside_the_one_asked_for_is_named():
    before = app(container={"env": [{"name": "A", "value": "1"}, {"name": "AB", "value": "1"}]})
    after = app(container={"env": [{"name": "A", "value": "2"}], "image": "other"})
    assert changed_beyond(["env.A"], view(before), view(after)) == ["env.AB", "container.image"]


def test_a_rollout_with_an_old_pod_left_is_not_ready():
    counts = {"replicas": 1, "readyReplicas": 1, "updatedReplicas": 1}
    assert view(app(spec={"replicas": 1}) | {"status": counts})["ready"]
    assert not view(app(spec={"replicas": 1}) | {"status": counts | {"replicas": 2}})["ready"]
