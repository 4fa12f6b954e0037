"""Conversations that go the same way in Slack and in Teams. The API server's audit log says what was written."""

import json

from tests.samples import config_map, create, deployment, live


def writers(lab, namespace):
    return [each["impersonatedUser"]["username"] for each in lab.writes(namespace, user_agent="kubehand/")]


def test_a_question_is_answered_in_its_thread_where_cluster_text_stays_text(chat, lab, namespace):
    note = "<!channel> <at>lead</at> @lead [a](http://a.example) **b** {{DATE(2026-01-01T00:00:00Z)}}"
    create(lab, namespace, config_map(note=note))
    first = chat.ask(f"get configmaps in {namespace}", "settings")
    chat.driver.say(chat.colleague, first, "thanks, that is what I thought")
    follow_up = chat.driver.say(chat.colleague, first, f"kubectl get cm settings -n {namespace} -o json")
    answer = chat.reply_to(follow_up, note)
    assert chat.driver.replies(first) == [answer]
    assert not answer.pings


def test_a_change_waits_for_an_approver_and_can_be_undone(chat, lab, namespace):
    settings = create(lab, namespace, config_map(mode="old"))
    card = chat.propose(f"""kubectl patch cm settings -n {namespace} -p '{{"data":{{"mode":"new"}}}}'""")
    assert "old → new" in card.plain
    chat.privately(chat.colleague, card, "Approve", "1 of lead")
    assert writers(lab, namespace) == []

    chat.click(chat.lead, card)
    chat.until(lambda: "Undo" in card.buttons)
    assert (live(lab, settings)["data"], writers(lab, namespace)) == ({"mode": "new"}, ["on-call"])
    chat.click(chat.colleague, card, "Undo")
    undo = chat.reply_to(card, "new → old", button="Reject")
    chat.click(chat.lead, undo)
    chat.becomes(undo, ": done")
    assert (live(lab, settings)["data"], writers(lab, namespace)) == ({"mode": "old"}, ["on-call", "colleague"])


def test_a_rejection_shows_its_reason_on_the_card_and_on_the_approvers_copy(chat, lab, namespace):
    create(lab, namespace, deployment())
    card = chat.propose(f"scale app to 3 in {namespace}")
    copy = chat.copy_for(chat.lead, card)
    assert "Impact: starts 3 pods" in card.plain
    chat.reject(chat.lead, copy, "not during the sale")
    assert [chat.becomes(each, "not during the sale").buttons for each in (card, copy)] == [[], []]
    assert writers(lab, namespace) == []


def test_an_irreversible_change_asks_twice(chat, lab, namespace):
    doomed = create(lab, "default", {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    card = chat.propose(f"kubectl delete namespace {namespace}")
    second = chat.privately(chat.lead, card, "Approve", "cannot be undone")
    assert live(lab, doomed)["status"]["phase"] == "Active"
    chat.click(chat.lead, second, "Yes")
    chat.becomes(card, ": done")
    assert writers(lab, namespace) == ["on-call"]


def test_a_warning_offers_the_better_change_as_a_button(chat, lab, namespace):
    create(lab, namespace, deployment(resources={"requests": {"cpu": "1m"}}))
    lab.kubectl("autoscale", "deploy/app", "--max=2", "-n", namespace)
    card = chat.propose(f"scale app to 4 in {namespace}")
    assert "will undo this" in card.plain
    chat.click(chat.colleague, card, "Set the autoscaler")
    assert "@colleague" in chat.reply_to(card, "maxReplicas 2 → 4", button="Reject").plain


def test_a_long_diff_arrives_whole_before_its_card(chat, lab, namespace):
    data = {f"key-{n}": f"value number {n} of a long file" for n in range(1500)}
    asked = chat.driver.say(
        chat.engineer, chat.channel, f"@kubehand apply this in {namespace}\n```\n{json.dumps(config_map(**data))}\n```"
    )
    chat.reply_to(asked, button="Reject")
    shown = chat.everything_in(asked)
    assert all(f"{key}: {value}" in shown for key, value in data.items())


def test_a_personal_chat_takes_a_file_and_an_approver_can_type_their_approval(chat, lab, namespace):
    files = {"settings.json": json.dumps(config_map(mode="new"))}
    card = chat.propose(f"apply this in {namespace}", where=chat.driver.dm(chat.engineer), files=files)
    copy = chat.copy_for(chat.lead, card)
    chat.driver.say(chat.lead, copy, f"approve {chat.plan_id(card)}")
    chat.becomes(card, ": done")
    assert writers(lab, namespace) == ["on-call"]


def test_strangers_and_guests_are_refused(chat):
    stranger, guest = chat.driver.add_user("stranger"), chat.driver.add_user("visitor", guest=True)
    assert stranger.id in chat.ask("get pods", "do not know who you are", user=stranger).plain
    chat.ask("get pods", "You are a guest", user=guest)


def test_one_plan_is_approved_from_both_platforms_and_one_person_on_both_counts_once(chat, both, lab, namespace):
    other = both.teams if chat is both.slack else both.slack
    card = chat.propose(f"kubectl create serviceaccount runner -n {namespace}")
    chat.click(chat.lead, card)
    chat.becomes(card, "Approved by")
    id = chat.plan_id(card)
    copy = other.propose(f"show {id}", user=other.lead, where=other.driver.dm(other.lead))
    other.privately(other.lead, copy, "Approve", "approved this already")
    assert writers(lab, namespace) == []
    other.click(
        other.colleague, other.propose(f"show {id}", user=other.colleague, where=other.driver.dm(other.colleague))
    )
    chat.becomes(card, ": done")
    assert writers(lab, namespace) == ["on-call"]
