"""Who gets to read what the edge sends, when a conversation has people from another tenant or a message is private."""

import uuid

from core.reply import Listing, Reply, say


def parked(team):
    return team.teams.wait_for(lambda: team.store.redis.lindex("kubehand:outbox-parked:teams", 0)).decode()


def test_an_answer_is_withheld_from_a_group_chat_that_another_company_has_joined(team):
    teams, chat = team.teams, team.teams.add_channel("ops", group_chat=True)
    teams.say(team.dev, chat, "@kubehand watch cart")
    team.post(chat.id, say("before"))
    before = teams.wait_for_reply(chat, "before")
    for number in range(500):  # so that the outsider is on the second page
        teams.add_user(f"colleague-{number}")
    chat.outsiders.append(teams.add_user("vendor", tenant=str(uuid.uuid4())))
    team.post(chat.id, say("classified"))
    teams.wait_for_reply(teams.dm(team.dev), "shared with another organisation")
    assert "classified" not in parked(team)
    assert teams.replies(chat) == [before]


def test_a_shared_channel_gets_posts_only_while_the_config_allows_it(team):
    teams, channel = team.teams, team.teams.add_channel("partners", shared=True)
    team.config.write_text(f"{{clusters: {{prod: {{}}}}, channels: [{{match: '{channel.id}', shared: true}}]}}")
    teams.say(team.dev, channel, "@kubehand digest every day")
    team.post(channel.id, say("before"))
    before = teams.wait_for_reply(channel, "before")
    team.config.write_text(f"{{clusters: {{prod: {{}}}}, channels: [{{match: '{channel.id}'}}]}}")
    teams.fail("channels", status=503)
    team.post(channel.id, say("classified"))
    assert "shared with another organisation" in parked(team)
    assert teams.replies(channel) == [before]


def test_a_private_message_that_cannot_be_sent_is_neither_posted_nor_parked_nor_logged(team, caplog):
    teams, chat = team.teams, team.teams.add_channel("ops", group_chat=True)
    long = Reply(parts=(Listing(text="classified\n" * 9000),))
    teams.fail("send", status=400, times=2)
    team.post(chat.id, long, private_to=team.dev.id)
    assert "classified" not in parked(team) + caplog.text
    team.dev.reachable = False
    team.post(chat.id, long, private_to=team.dev.id)
    teams.wait_for_reply(chat, "for one person only")
    assert not [each for each in teams.transcript if "classified" in each.plain]
