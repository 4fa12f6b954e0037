import json
import time
from datetime import UTC, datetime

import pytest

from core.audit import Entry, Subject, audited
from core.request import Decision, Sender
from tests.office import Office
from workers.digests.looking import Look, Sighting
from workers.digests.memory import Memory


@pytest.fixture
def office(bot, namespace):
    return Office(bot, namespace)


def seen(*sightings, **fields):
    return Look(clusters=["prod"], sightings=list(sightings), **fields)


def sighting(kind="Deployment", section="problem", **fields):
    return Sighting(cluster="prod", kind=kind, name="cart", section=section, text="It fails.", ask="why", **fields)


@pytest.mark.parametrize(
    ("samples", "news"),
    [
        ([seen(sighting()), seen()], [("resolved", 1)]),
        ([seen(sighting()), seen(), seen(sighting())], [("new", 2)]),
        ([seen(sighting("Job")), seen()], []),
        ([seen(sighting("Node", "leftover")), seen()], []),
        ([seen(sighting()), seen(unreachable={"prod": "down"})], [("new", 1)]),
        ([seen(sighting()), seen(unseen={"prod": {"Pod"}})], [("new", 1)]),
        ([seen(sighting(since=1, until=5))], []),
    ],
)
def test_only_what_was_seen_to_end_is_resolved_and_only_if_it_mattered(samples, news):
    memory = Memory(since=10)
    for now, sample in enumerate(samples, 20):
        memory = memory.with_sample(sample, now)
    assert [(item.news, item.episodes) for item in memory.items] == news


def test_a_problem_that_was_reported_is_resolved_once():
    memory = (
        Memory(since=0).with_sample(seen(sighting()), 1).after_reporting(seen(), 2).with_sample(seen(sighting()), 3)
    )
    assert [item.news for item in memory.items] == ["still"]
    assert memory.with_sample(seen(), 4).after_reporting(seen(), 5).items == ()


def test_a_bad_day_is_still_one_screen_and_snoozing_makes_room(office, lab, namespace):
    pod = {"nodeSelector": {"no": "such"}, "containers": [{"name": "c", "image": "busybox"}]}
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"p{n}"}, "spec": pod} for n in range(9)]
    lab.apply(json.dumps({"apiVersion": "v1", "kind": "List", "items": pods}), namespace)
    digest = lab.wait_for(lambda: "9 need you" in (reply := office.say("digest")).headline and reply)
    assert [button.label.split()[0] for button in digest.buttons] == ["Investigate", "Snooze"] * 7
    assert "And 2 more" in digest.as_text()
    undo = office.say("snooze p3 for 2 days", thread="2").buttons[0]
    assert "8 need you" in office.say(f"digest of {namespace}").headline
    assert "p3" in office.say("what's snoozed?").as_text()
    office.say(undo.action)
    assert "9 need you" in office.say("give me a digest").headline
    assert "Nothing called nope" in office.say("snooze nope").as_text()


def test_changes_break_glass_unknown_outcomes_and_a_cleared_crash_loop_are_in_it(office, lab, namespace):
    office.deploy("cart", replicas=0)
    card = office.say("kubectl label deploy cart team=shop")
    office.say(decision=Decision(**card.buttons[0].action.model_dump()), user="lead")
    lead, cart = Sender(platform="slack", id="U0LEAD", name="lead"), {"kind": "Deployment", "name": "cart"}
    common = {"cluster": "lab", "plan": "p-lost", "actor": lead, "approvers": (lead,), "summary": "Restart cart"}
    common["targets"] = (Subject(api_version="apps/v1", namespace=namespace, **cart),)
    entries = [Entry(event="break-glass", **common), Entry(event="outcome", state="unknown", **common)]
    office.runtime.store.commit(*(audited(office.runtime, entry) for entry in entries))
    then = datetime.fromtimestamp(time.time() - 1200, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "e"},
        "type": "Warning",
        "reason": "BackOff",
        "message": "Back-off restarting failed container cart",
        "firstTimestamp": then,
        "lastTimestamp": then,
        "involvedObject": {"kind": "Pod", "namespace": namespace, "name": "cart-7d4b9c8f5-x2kqp"},
    }
    lab.apply(json.dumps(event), namespace)
    text = office.say("digest").as_text()
    for expected in ("asked by dev, approved by lead", "BREAK-GLASS by lead", "Left over: p-lost", "was crash-looping"):
        assert expected in text


def test_what_it_cannot_see_is_never_called_quiet(office, lab, tmp_path):
    assert "quiet" not in office.say("digest", user="intern").headline
    assert office.say("digest of kube-system").status == "refused"
    gone = tmp_path / "gone"
    office.configure(clusters={"lab": {"kubeconfig": str(lab.bot_kubeconfig)}, "us": {"kubeconfig": str(gone)}})
    digest = office.say("digest")
    assert digest.headline.endswith(f"quiet. us · {office.namespace}: could not look.")
    assert "Blind spots" in digest.as_text()
