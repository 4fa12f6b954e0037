"""From the outbox to Teams."""

import pytest

from core.delivery import NO_BUTTONS, WITHHELD
from core.outbox import thread_under
from core.reply import Button, Listing, Reply, mention, paragraph, say
from core.request import Conversation, Decision, Sender

APPROVE = (Button(label="Approve", action=Decision(verb="approve", plan="p-1", digest="d")),)
CARD = Reply(parts=(paragraph("Shall I?"),), buttons=APPROVE)


def lines(number):
    return Listing(text="\n".join(f"+   line {n}: <{'x' * 80}>" for n in range(number)))


def test_a_slot_is_one_message_updated_in_place_and_posted_again_if_deleted(team):
    teams, asked = team.teams, team.thread()
    team.reply(asked, acknowledge=asked.id)
    team.reply(asked, say("Looking at pods"), slot="s")
    message = teams.wait_for_reply(asked, "Looking")
    team.reply(asked, CARD, slot="s")
    assert teams.replies(asked) == [teams.wait_for_update(message, "Shall I?")]
    assert "typing" in [each.method for each in teams.calls]
    teams.delete(message)
    team.reply(asked, say("Done"), slot="s")
    teams.wait_for_reply(asked, "Done")


def test_a_mention_span_notifies_that_person(team):
    team.reply(asked := team.thread(), say("Over to ", mention(Sender(platform="teams", id=team.lead.id, name="lead"))))
    message = team.teams.wait_for_reply(asked)
    assert (message.plain, message.pings) == ("Over to @lead", [team.lead.id])


def test_the_bot_can_start_a_personal_chat_or_a_thread_and_hears_replies_there(team):
    team.post(team.lead.id, CARD)
    team.teams.wait_for_reply(team.teams.dm(team.lead), button="Approve")
    team.post(team.shop.id, Reply(headline="Digest", parts=(lines(500),)), slot="s")
    digest = team.teams.wait_for_reply(team.shop, "Digest")
    team.teams.wait_for_reply(digest, "line 499")
    assert thread_under(team.store, Conversation(platform="teams", channel=team.shop.id), "s").thread == digest.id
    team.teams.say(team.dev, digest, "why?")
    assert [each.text for each in team.requests()] == ["why?"]


def test_a_private_answer_that_cannot_be_delivered_is_not_shown_to_the_channel(team):
    team.lead.reachable = False
    team.reply(asked := team.thread(), say("only for you"), private_to=team.lead.id)
    team.teams.wait_for_reply(asked, "Add Kubehand as a personal app")
    assert not any("only for you" in each.plain for each in team.teams.transcript)


@pytest.mark.parametrize("idle", [{"rate_limits": True}], indirect=True)
def test_a_long_diff_arrives_whole_and_once_through_rate_limits_before_its_card_has_buttons(team):
    teams, asked, diff = team.teams, team.thread(), lines(3000)
    team.reply(asked, Reply(parts=(diff,)), slot="diff")
    team.reply(asked, CARD, slot="card", needs="diff")
    card = teams.wait_for_reply(asked, button="Approve")
    _, *pages, last = teams.replies(asked)
    assert last is card
    assert "\n".join(each.plain.rpartition("\n\nPart ")[0] for each in pages) == diff.text
    assert len(teams.calls) > 8  # more than Teams takes in two seconds


def test_a_diff_that_cannot_arrive_whole_cannot_be_approved(team):
    team.teams.fail("send", status=400, after=2)
    team.teams.fail("update", status=400)
    team.reply(asked := team.thread(), Reply(parts=(lines(1000),)), slot="diff")
    team.reply(asked, CARD, slot="card", needs="diff")
    assert team.teams.wait_for_reply(asked, WITHHELD).buttons == []


def test_a_long_card_gets_its_buttons_only_after_its_pages_which_later_versions_reuse(team):
    teams, asked = team.teams, team.thread()
    team.reply(asked, Reply(parts=(lines(500),), buttons=APPROVE), slot="s")
    card = teams.wait_for_reply(asked, button="Approve")
    assert [bool(each.buttons) for each in card.versions] == [False, True]
    assert "line 499" in teams.replies(asked)[-1].plain
    team.reply(asked, say("Done"), slot="s")
    teams.wait_for_update(teams.replies(asked)[-1], "No longer needed")
    assert len(teams.replies(asked)) == 3


def test_passing_failures_are_retried_in_order_and_a_refused_card_falls_back_to_text(team):
    teams, asked = team.teams, team.thread()
    teams.identity.issued.clear()
    for status in (502, 412):
        teams.fail("send", status=status)
    team.reply(asked, say("one"))
    team.reply(asked, say("two"))
    teams.wait_for_reply(asked, "two")
    assert [each.plain for each in teams.replies(asked)] == ["one", "two"]
    assert [each.status for each in teams.calls if each.error] == [401, 502, 412]
    teams.fail("send", status=413)
    team.reply(asked, CARD)
    assert NO_BUTTONS in teams.wait_for_reply(asked, "Shall I?").plain
