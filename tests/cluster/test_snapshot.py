from unittest.mock import Mock

import pytest

from cluster import ownership, relations
from cluster.objects import name_of
from cluster.placement import matches_node, untolerated
from cluster.snapshot import Snapshot
from lab.incidents import Incident, Stage, manifests

USES = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
STEPS = (
    {"certificate": {"days": 10}},
    {"app": {"spec": {"replicas": 2}, "pod": USES, "container": {"envFrom": [{"secretRef": {"name": "tls"}}]}}},
    {"service": {}},
    {
        "service": {
            "name": "outside",
            "spec": {"type": "ExternalName", "externalName": "example.com", "selector": {"app": "web"}},
        }
    },
    {"ingress": {}},
    {"until": {"kind": "Event", "shows": "(?s)(FailedScheduling.*){2}"}},
)


@pytest.fixture(scope="module")
def place(lab):
    with Stage(lab) as stage:
        yield stage.set_up(Incident(id="related", about="Objects that refer to one another.", steps=STEPS)).namespace


@pytest.fixture
def snapshot(bot, place):
    return Snapshot(bot.context().reader, place)


def names(objects):
    return [name_of(each) for each in objects]


def test_a_kind_is_listed_once_however_often_it_is_asked_for(snapshot, place):
    snapshot.reader.list = Mock(wraps=snapshot.reader.list)
    snapshot.load("Pod", "Service", "Pod")
    assert len(snapshot.all("Pod")) == 3
    assert snapshot.get("Service.", "web") is snapshot.get("Service", "web", place)
    assert snapshot.reader.list.call_count == 2


def test_a_secret_is_listed_without_content_and_its_certificate_gives_only_dates(snapshot, place):
    secret = snapshot.get("Secret", "tls")
    assert "data" not in secret
    assert all(value.startswith("hidden:") for value in snapshot.whole("Secret", "tls", place)["data"].values())
    validity = snapshot.certificate(secret)
    assert validity.end - validity.start == 90 * 24 * 3600


def test_what_may_not_be_listed_is_not_known_to_be_missing(bot, snapshot, place):
    assert snapshot.lacks("Service", "absent")
    assert snapshot.lacks("NoSuchKind", "web")
    assert not snapshot.unseen
    bot.configure(people={"dev": {"terminal": ["dev"], "user": "has-no-rights"}})
    blind = Snapshot(bot.context().reader, place)
    assert not blind.lacks("Service", "absent")
    assert list(blind.unseen) == ["Service"]


def test_replicas_share_the_parts_in_which_they_are_alike(snapshot):
    first, second = relations.pods_of(snapshot, snapshot.get("Deployment", "web"))
    assert first["spec"]["containers"] is second["spec"]["containers"]


def test_relations_lead_from_a_route_to_the_pods_and_back(snapshot):
    web, service = snapshot.get("Deployment", "web"), snapshot.get("Service", "web")
    pod = relations.pods_of(snapshot, service)[0]
    assert [each["kind"] for each in ownership.owners(snapshot, pod)] == ["ReplicaSet", "Deployment"]
    assert (
        relations.selected_workloads(snapshot, service)
        == relations.users_of(snapshot, snapshot.get("Secret", "tls"))
        == [web]
    )
    assert (
        names(relations.selecting(snapshot, "Service", web)) == names(relations.routes_to(snapshot, service)) == ["web"]
    )
    assert sorted(names(ownership.workloads(snapshot))) == ["bystander", "web"]
    assert {event["reason"] for event in relations.events_of(snapshot, pod)} == {"FailedScheduling"}


def test_an_object_that_is_not_in_the_cluster_can_be_asked_about(snapshot, place):
    planned = manifests.service("planned", spec={"selector": {"app": "bystander"}})
    planned["metadata"]["namespace"] = place
    assert names(relations.selected_workloads(snapshot, planned)) == ["bystander"]


@pytest.mark.parametrize(
    ("operator", "values", "fits"),
    [
        ("In", ["8"], True),
        ("NotIn", ["8"], False),
        ("Gt", ["4"], True),
        ("Lt", ["4"], False),
        ("DoesNotExist", [], False),
    ],
)
def test_node_affinity_is_read_as_the_scheduler_reads_it(operator, values, fits):
    terms = [{"matchExpressions": [{"key": "cores", "operator": operator, "values": values}]}]
    spec = {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }
    assert matches_node(spec, {"metadata": {"name": "n", "labels": {"cores": "8"}}}) is fits


def test_only_taints_that_keep_a_pod_out_are_untolerated():
    hard, soft = {"key": "a", "value": "1", "effect": "NoSchedule"}, {"key": "b", "effect": "PreferNoSchedule"}
    node = {"spec": {"taints": [hard, soft]}}
    assert untolerated({"tolerations": [{"key": "a", "value": "2"}]}, node) == [hard]
    assert untolerated({"tolerations": [{"operator": "Exists"}]}, node) == []
