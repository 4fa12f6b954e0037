"""Bounds, scope and mistakes. What the reads print is compared with kubectl in the differential test."""

import json
from datetime import UTC, datetime

import pytest

from tests import samples
from tests.asking import ask
from tests.inside import ModelCalls


@pytest.mark.parametrize(("output", "said"), [("", "of 42 lines are shown"), ("yaml", "Only the first")])
def test_a_long_result_says_what_was_left_out_and_how_to_narrow_it(bot, lab, namespace, output, said):
    lab.apply(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [samples.config_map(f"c{n}") for n in range(40)]}),
        namespace,
    )
    listing, _, note = ModelCalls(bot).list_within(300, "cm", namespace, output).body.rpartition("\n\n")
    assert 200 < len(listing) <= 300
    assert said in note
    assert "Narrow it" in note


def test_the_newest_events_are_the_ones_kept(bot, lab, namespace):
    about = {"kind": "Pod", "name": "web", "namespace": namespace}
    items = [
        {"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"e{n}"}, "involvedObject": about}
        | {"message": f"number {9 - n}", "lastTimestamp": f"2020-01-01T00:00:0{9 - n}Z"}
        for n in range(10)
    ]
    lab.apply(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}), namespace)
    listing, _, note = ModelCalls(bot).events_within(200, namespace).body.rpartition("\n\n")
    assert listing.endswith("number 9")
    assert "of 10 are left out" in note


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("get pods -n defualt", "Did you mean default"),
        ("events -n defualt", "Did you mean default"),
        ("get svc kubernets", "Did you mean kubernetes"),
        ("describe svc kubernets -n default", "Did you mean kubernetes"),
        ("get deploymnets", "Did you mean deployments"),
        ("explain deployments.apps.spec.replcas", "Did you mean replicas"),
        ("get namespaces --sort-by=.nothing", "None of these has the field"),
    ],
)
def test_a_slip_is_an_error_rather_than_an_empty_answer(bot, command, said):
    assert said in ask(bot, f"kubectl {command}", "failed").text


def test_a_person_with_few_rights_gets_what_they_may_see_and_is_told_of_the_rest(bot, lab, namespace):
    samples.create(lab, namespace, samples.deployment("web"))
    lab.kubectl("create", "role", "a", "--verb=get,list", "--resource=deployments", "-n", namespace)
    lab.kubectl("create", "rolebinding", "a", "--role=a", f"--user={namespace}", "-n", namespace)
    channel = {"match": "@terminal", "namespaces": [namespace]}
    bot.configure(people={"dev": {"terminal": ["dev"], "user": namespace}}, channels=[channel])
    listed = ask(bot, "kubectl get deploy,secrets -A").text
    assert "deployment.apps/web" in listed
    assert "Left out secrets" in listed
    assert "events: not checked" in ask(bot, "kubectl describe deploy web").text
    ask(bot, "kubectl drain any", "refused")


@pytest.mark.parametrize("output", ["yaml", "json", "jsonpath={..password}{..annotations}", "custom-columns=A:.data"])
def test_no_format_shows_a_secret(bot, lab, namespace, output):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"password": "hunter2"}}
    samples.create(lab, namespace, secret)
    text = ask(bot, f"kubectl get secrets -n {namespace} -o '{output}'").text
    assert "hidden:" in text
    assert "hunter2" not in text
    assert "aHVudGVyMg" not in text


def test_events_are_limited_to_the_period_and_the_words_asked_for(bot, lab, namespace):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    about = {"kind": "Pod", "name": "web", "namespace": namespace}
    for name, when in {"ancient": "2020-01-01T00:00:00Z", "fresh": now, "new": now}.items():
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": about}
        samples.create(lab, namespace, event | {"message": name, "lastTimestamp": when})

    def messages(**arguments):
        return sorted(row.split()[-1] for row in ModelCalls(bot).events(namespace, **arguments).body.splitlines()[1:])

    assert messages(since=3600) == ["fresh", "new"]
    assert messages(contains="ANCIENT|new") == ["ancient", "new"]


@pytest.mark.parametrize("tool", ["logs", "events", "metrics", "diagnose", "timeline", "run_cronjob"])
def test_a_tool_that_takes_one_object_says_so_when_given_two(bot, tool):
    assert "one object at a time, not a and b" in ModelCalls(bot).several(tool, "default", "a", "b").text
