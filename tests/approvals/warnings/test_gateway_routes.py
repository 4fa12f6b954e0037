"""The Gateway API's definitions would be every other test's too, so its routes are made up."""

from approvals.plan import Plan, Step
from approvals.warnings.review import with_consequences
from cluster.operations import Create, Delete
from core.ref import Ref
from lab.incidents import manifests
from tests.fake_reader import FakeReader, as_stored, made_up

WEB = as_stored(manifests.service())


def route(label, kind="HTTPRoute", **backend):
    rules = [{"backendRefs": [{"name": "web", "port": 80, **backend}]}]
    return made_up("gateway.networking.k8s.io/v1", kind, label, spec={"rules": rules})


def deleting(obj):
    return Step(operation=Delete(target=Ref.of(obj)), uid=obj["metadata"]["uid"], before=obj)


def creating(obj):
    return Step(operation=Create(target=Ref.of(obj), body=obj), after=obj)


def said(*steps):
    reader = FakeReader(WEB, route("front"), route("calls", "GRPCRoute"), route("retired", weight=0))
    plan = with_consequences(Plan.model_construct(cluster="lab", steps=steps), reader)
    assert not plan.unchecked
    return [each.text for each in plan.warnings if each.check == "routes"]


def test_deleting_a_service_names_the_routes_that_send_it_traffic():
    assert said(deleting(WEB)) == [
        "HTTPRoute front sends traffic to Service web, which will not exist.",
        "GRPCRoute calls sends traffic to Service web, which will not exist.",
    ]
    assert not said(*map(deleting, (WEB, route("front"), route("calls", "GRPCRoute"))))


def test_a_new_route_is_checked_against_its_service():
    assert "port 81 of Service web, which will have only 80" in said(creating(route("new", port=81)))[0]
    assert "Did you mean web?" in said(creating(route("new", name="webb")))[0]
    assert not said(creating(route("new")))
    assert not said(creating(route("new", name="uploads", group="storage.example", kind="Bucket")))
