"""Waiting for approval: who is told, what they must have seen, and the ways in which it ends."""

import json

import pytest

from approvals import ledger
from core.request import Decision
from tests.approvals.office import channel, private
from tests.samples import config_map, create, deployment, live


def test_approvers_get_the_card_then_one_reminder_and_expiry_is_announced(office, lab, namespace, monkeypatch):
    create(lab, namespace, deployment())
    office.configure(rules=[{"approvers": ["dev", "lead", "boss"], "approvals": 2}])
    id = office.ask("scale app to 1")
    [copy] = office.inbox("lead")
    assert "replicas 0 → 1" in copy.as_text()
    assert "Asked in #ops" in copy.as_text()
    assert office.inbox("dev") == office.inbox("ops") == []

    office.click("boss", id, where=private("boss"))
    assert not office.wake(id).reminded
    monkeypatch.setattr(ledger, "LATEST_REMINDER", 0)
    office.wake(id), office.wake(id)
    reminders = {
        name: sum("still waiting" in each.headline for each in office.inbox(name)) for name in ("lead", "boss")
    }
    assert reminders == {"lead": 1, "boss": 0}

    office.expire_in(id, 0)
    assert office.wake(id).state == "expired"
    assert "expired" in office.notices()[-1]
    assert office.inbox("lead")[-1].buttons == ()
    assert "has expired" in office.click("lead", id)
    again = office.ask("preview again")
    assert (office.plan(again).votes, office.writes()) == ((), [])


def test_a_bare_word_decides_the_one_plan_that_waits_and_asks_when_there_are_two(office, lab, namespace):
    create(lab, namespace, deployment())
    assert "No plan waits" in office.text("lead", "approve")
    first, second = office.ask("scale app to 1"), office.ask("kubectl label deploy app tier=web")
    [question] = office.say("lead", "approve it")
    assert {button.label.partition(":")[0] for button in question.buttons} == {first, second}
    assert "Only the requester or an approver" in office.text("ops", f"cancel {second}")
    office.say("lead", f"reject {second} - wrong tier")
    assert "Rejected by lead: wrong tier" in office.notices()[-1]
    assert "says `approve`" in office.text("lead", "lgtm")
    assert office.writes() == []
    office.say("lead", "Approved.", addressed=False)
    assert office.plan(first).state == "done"


def test_a_typed_approval_waits_for_the_whole_diff_and_counts_only_where_it_was_shown(office, lab, namespace):
    office.configure(rules=[{"approvers": "lead", "notify": False}])
    office.delivering = False
    big = config_map(**{f"key{number}": "x" * 40 for number in range(80)})
    id = office.ask(f"apply this\n```\n{json.dumps(big)}\n```")
    office.say("lead", f"approve {id}")
    office.delivering = True
    assert "has not been shown here" in office.text("lead", f"approve {id}", channel("other"))
    assert "has not been delivered" in office.notices()[-1]
    assert "another channel" in office.text("lead", f"show {id}", channel("other"))
    assert "another channel" in office.text("ops", f"diff {id}", private("ops"))
    assert "has not been shown here" in office.text("lead", f"approve {id}", private("lead"))
    assert office.writes() == []

    assert "key79" in office.text("lead", f"show {id}", private("lead"))
    office.say("lead", "approve", private("lead"))
    assert len(office.writes()) == 1


def test_pending_lists_a_channels_plans_and_in_private_ones_own(office, lab, namespace):
    create(lab, namespace, deployment())
    id = office.ask("scale app to 1")
    for who, where in (("ops", channel(thread="2")), ("lead", private("lead")), ("dev", private("dev"))):
        assert id in office.text(who, "what's waiting for approval?", where)
    for who, where in (("lead", channel("other")), ("ops", private("ops"))):
        assert "Nothing is waiting" in office.text(who, "pending", where)
    office.say("dev", "cancel that")
    assert "Nothing is waiting" in office.text("dev", "pending")


def test_an_irreversible_change_asks_each_approver_twice_and_names_the_loss(office, lab, namespace):
    lab.kubectl("create", "secret", "generic", "db", "-n", namespace, "--from-literal=password=planted-value")
    id = office.ask("kubectl delete secret db")
    assert "Irreversible: deletes Secret" in office.card(id).as_text()
    assert "hidden values I cannot restore" in office.click("lead", id)
    assert "cannot be undone" in office.click("lead", id)
    assert "cannot approve" in office.click("ops", id, "confirm")
    assert "cannot be undone" in office.click("boss", id, "confirm")
    assert office.writes() == []
    office.click("lead", id, "confirm")
    assert [vote.sender.name for vote in office.plan(id).votes] == ["lead"]
    assert len(office.writes()) == 1
    assert "No undo" in office.text("dev", "undo")


def test_a_stale_plan_tells_the_thread_and_offers_a_fresh_preview(office, lab, namespace):
    app = create(lab, namespace, deployment())
    id = office.ask("scale app to 1")
    lab.kubectl("scale", "deploy/app", "--replicas=2", "-n", namespace)
    office.click("lead", id)
    assert "changed since the preview: spec.replicas" in office.notices()[-1]
    [button] = office.card(id).buttons
    [fresh] = office.say("dev", button.action)
    assert "replicas 2 → 1" in fresh.as_text()
    assert live(lab, app)["spec"]["replicas"] == 2


def test_stopping_deciding_and_freezing_are_never_rate_limited(office, lab, namespace):
    create(lab, namespace, deployment())
    first, second = office.ask("scale app to 1"), office.ask("kubectl label deploy app a=b", where=channel(thread="2"))
    office.bot.set(person_messages=1)
    office.say("lead", "get pods")
    assert "over the limit of 1 message" in office.text("lead", "get pods")
    assert office.say("lead", "get pods", addressed=False) == []

    office.say("lead", "plz approve")
    office.click("lead", second, "reject")
    assert [office.plan(id).state for id in (first, second)] == ["done", "rejected"]
    assert "not working on anything" in office.text("lead", "stop")
    assert "are frozen" in office.text("lead", "on lab: freeze")
    assert "no longer frozen" in office.text("lead", "unfreeze")


def test_an_outdated_approve_button_runs_nothing_and_shows_the_current_card(office, lab, namespace):
    create(lab, namespace, deployment())
    id = office.ask("scale app to 1")
    outdated = Decision(verb="approve", plan=id, digest="0" * 32)
    assert "replicas" not in office.text("lead", outdated, channel("other"))

    [current] = office.say("lead", outdated)
    assert ("replicas 0 → 1" in current.as_text(), office.writes()) == (True, [])
    office.say("lead", current.buttons[0].action)
    assert office.plan(id).state == "done"


@pytest.mark.parametrize(
    ("text", "stored", "altered"),
    [
        ("kubectl create configmap a", "create", "apply"),
        ("kubectl label deploy app a=b", '"style":"merge"', '"style":"strategic"'),
    ],
)
def test_an_approval_does_not_hold_for_a_stored_plan_that_differs_in_any_field(
    office, lab, namespace, text, stored, altered
):
    create(lab, namespace, deployment())
    id = office.ask(text)
    approve, store = office.card(id).buttons[0].action, office.runtime.store
    body = store.redis.hget(key := store.key("record", "plan", id), "body").decode()
    stored, altered = (each if '"' in each else f'"type":"{each}"' for each in (stored, altered))
    assert stored in body
    store.redis.hset(key, "body", body.replace(stored, altered))

    assert "not from the current card" in office.text("lead", approve)
    assert office.writes() == []
