"""Bounds, scope and mistakes. What the reads print is compared with kubectl in the differential test."""

import json

import pytest

from core.errors import KubehandError, Refusal
from tests import samples
from tool_store.changing.node import Node, node
from tool_store.reading.describe import Describe, describe
from tool_store.reading.events import Events, events
from tool_store.reading.explain import Explain, explain
from tool_store.reading.get import Get, get
from tool_store.reading.jsonpath import Template


@pytest.mark.parametrize(("output", "said"), [("", "of 42 lines are shown"), ("yaml", "Only the first")])
def test_a_long_result_says_what_was_left_out_and_how_to_narrow_it(bot, lab, namespace, output, said):
    lab.apply(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [samples.config_map(f"c{n}") for n in range(40)]}),
        namespace,
    )
    listing, note = bot.call(get(Get(kind="cm", namespace=namespace, output=output, room=300))).reply.parts
    assert 200 < len(listing.text) <= 300
    assert said in note.as_text()
    assert "Narrow it" in note.as_text()


def test_the_newest_events_are_the_ones_kept(bot, lab, namespace):
    about = {"kind": "Pod", "name": "web", "namespace": namespace}
    items = [
        {"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"e{n}"}, "involvedObject": about}
        | {"message": f"number {9 - n}", "lastTimestamp": f"2020-01-01T00:00:0{9 - n}Z"}
        for n in range(10)
    ]
    lab.apply(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}), namespace)
    listing, note = bot.call(events(Events(namespace=namespace, room=200))).reply.parts
    assert listing.text.endswith("number 9")
    assert "of 10 are left out" in note.as_text()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (get(Get(kind="pods", namespace="defualt")), "Did you mean default"),
        (events(Events(namespace="defualt")), "Did you mean default"),
        (get(Get(kind="svc", names=("kubernets",))), "Did you mean kubernetes"),
        (describe(Describe(kind="svc", names=("kubernets",), namespace="default")), "Did you mean kubernetes"),
        (get(Get(kind="deploymnets")), "Did you mean deployments"),
        (explain(Explain(path="deployments.apps.spec.replcas")), "Did you mean replicas"),
        (get(Get(kind="namespaces", sort_by=".nothing")), "None of these has the field"),
    ],
    ids=lambda value: value if isinstance(value, str) else value.tool.name,
)
def test_a_slip_is_an_error_rather_than_an_empty_answer(bot, call, said):
    with pytest.raises(KubehandError, match=said):
        bot.call(call)


def test_a_person_with_few_rights_gets_what_they_may_see_and_is_told_of_the_rest(bot, lab, namespace):
    samples.create(lab, namespace, samples.deployment("web"))
    lab.kubectl("create", "role", "a", "--verb=get,list", "--resource=deployments", "-n", namespace)
    lab.kubectl("create", "rolebinding", "a", "--role=a", f"--user={namespace}", "-n", namespace)
    channel = {"match": "@terminal", "namespaces": [namespace]}
    bot.configure(people={"dev": {"terminal": ["dev"], "user": namespace}}, channels=[channel])
    listed = bot.call(get(Get(kind="deploy,secrets", namespace="*"))).reply.as_text()
    assert "deployment.apps/web" in listed
    assert "Left out secrets" in listed
    assert "events: not checked" in bot.call(describe(Describe(kind="deploy", names=("web",)))).reply.as_text()
    with pytest.raises(Refusal):
        bot.call(node(Node(action="drain", names=("any",))))


@pytest.mark.parametrize("output", ["yaml", "json", "jsonpath={..password}{..annotations}", "custom-columns=A:.data"])
def test_no_format_shows_a_secret(bot, lab, namespace, output):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": "hunter2"}}
    samples.create(lab, namespace, secret)
    text = bot.call(get(Get(kind="secrets", namespace=namespace, output=output))).reply.as_text()
    assert "hidden:" in text
    assert "hunter2" not in text
    assert "aHVudGVyMg" not in text


@pytest.mark.parametrize("template", ["{.a", "{end}", "{.a[x]}", "{.a[?(@.b==c)]}", "{.a b}", "{" + ".a" * 600 + "}"])
def test_a_broken_jsonpath_is_an_error(template):
    with pytest.raises(KubehandError, match="is not valid"):
        Template(template)


@pytest.mark.parametrize(
    "template", ["{" + "[0,0,0,0]" * 30 + "}", "{range [0,0,0,0]}" * 30 + "{.x}"], ids=["path", "range"]
)
def test_a_jsonpath_that_multiplies_its_matches_is_stopped(template, monkeypatch):
    monkeypatch.setattr("tool_store.reading.jsonpath.MOST_WORK", 10_000)
    nested = json.loads("[" * 40 + "]" * 40)
    with pytest.raises(KubehandError, match="matches too much"):
        Template(template).render(nested)
