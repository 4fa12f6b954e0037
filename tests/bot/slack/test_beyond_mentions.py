"""The message above a mention, the slash command and the Home tab."""

from core.home import HomeRecord, home_of
from core.outbox import Message
from core.reply import Button, Reply, paragraph
from core.request import Decision, Sender


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def lookups(team):
    return sum(call.method == "conversations.replies" for call in team.slack.calls)


def test_the_message_above_is_read_with_its_blocks_and_attachments_and_only_once(team):
    fields = [{"title": "namespace", "value": "shop"}]
    attachments = [{"title": "Pod &lt;none&gt;", "fields": fields, "blocks": [section("password=hunter2hunter2")]}]
    blocks = [section("<https://grafana.example/d?var-pod=cart|Dashboard>")]
    alert = team.slack.post(team.slack.add_user("pager", bot=True), team.shop, blocks=blocks, attachments=attachments)
    team.slack.say(team.dev, alert, "@kubehand why?")
    quoted = team.requests()[0].quoted
    assert all(text in quoted for text in ("Pod <none>", "namespace: shop", "var-pod=cart", "password=hidden:"))
    calls = lookups(team)
    team.slack.say(team.lead, alert, "@kubehand and now?")
    assert (team.requests()[1].quoted, lookups(team)) == (quoted, calls)


def test_a_thread_that_began_with_a_question_to_the_bot_quotes_nothing(team):
    team.slack.say(team.dev, team.slack.say(team.dev, team.shop, "@kubehand get pods"), "@kubehand why?")
    assert [request.quoted for request in team.requests()] == ["", ""]


def test_a_rate_limit_is_obeyed_and_the_question_is_still_taken(team):
    team.slack.fail("conversations.replies", status=429, retry_after=30, times=2)
    team.slack.say(team.dev, team.thread(), "@kubehand why?")
    team.slack.settle()
    calls = lookups(team)
    team.slack.say(team.dev, team.thread(), "@kubehand why?")
    assert ([request.quoted for request in team.requests()], lookups(team)) == ([None, None], calls)


def test_a_slash_command_gets_a_thread_under_a_masked_echo(either):
    either.slack.command(either.dev, either.shop, "/kubehand set DB_PASSWORD to swordfish <!channel>")
    [request], [echo] = either.requests(), either.slack.replies(either.shop)
    assert (request.conversation.thread, request.conversation.channel_name) == (echo.ts, "shop")
    assert echo.plain.startswith("@dev asked: set DB_PASSWORD to hidden:")
    assert either.runtime.redactor.fingerprint("swordfish") not in echo.plain  # which a Secret's marker would have
    assert echo.pings == {either.dev.id}
    outside = either.slack.command(either.dev, either.slack.add_channel("other", has_bot=False), "/kubehand")
    assert len(either.requests()) == 1
    assert "Invite me" in outside.answer


def test_the_home_tab_is_asked_of_a_worker_and_its_clicks_are_requests(team):
    def asked():
        team.slack.settle()
        keys = team.store.redis.keys("kubehand:record:home:*")
        return [HomeRecord.model_validate_json(team.store.redis.hget(key, "body")) for key in keys]

    home = team.slack.open_home(team.lead)
    assert [record.sender.id for record in asked()] == [team.lead.id]
    approve = Button(label="Approve", action=Decision(verb="approve", plan="p-1", digest="d"), under=0)
    page = Reply(parts=(paragraph("A plan"), paragraph("Changes")), buttons=(approve,))
    team.store.commit(Message(conversation=home_of(Sender(platform="slack", id=team.lead.id)), reply=page, slot="page"))
    assert team.slack.wait_for_update(home, "A plan").plain == "A plan\n[Approve]\nChanges"
    team.slack.click(team.lead, home, "Approve")
    [click] = team.requests()
    assert (click.decision, click.conversation.direct) == (approve.action, True)
    assert {record.after for record in asked()} == {"", click.id}
