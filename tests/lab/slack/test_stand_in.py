"""The stand-in is only worth having if it refuses what Slack refuses, so that is most of what is tested."""

import json
from pathlib import Path

import pytest
from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from lab.slack import SlackStandIn
from lab.slack.methods import METHODS

REFERENCE = json.loads((Path(__file__).parents[2] / "specs" / "slack-methods.json").read_text())


@pytest.fixture
def slack():
    with SlackStandIn() as slack:
        slack.add_channel("ops", id="C1")
        slack.add_user("dev", id="U1")
        yield slack


@pytest.fixture
def client(slack):
    return WebClient(slack.bot_token, base_url=slack.api_url)


def refusal(call, **arguments):
    with pytest.raises(SlackApiError) as caught:
        call(**arguments)
    return caught.value.response["error"]


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **more}}


def actions(*buttons):
    return {"type": "actions", "elements": [{"type": "button", "text": plain("Go"), **more} for more in buttons]}


@pytest.mark.parametrize("name", METHODS)
def test_the_method_table_agrees_with_slacks_reference(name):
    assert set(METHODS[name].required.split()) == set(REFERENCE[name]["required"])
    assert set(METHODS[name].optional.split()) <= set(REFERENCE[name]["optional"])


@pytest.mark.parametrize(
    "blocks",
    [
        [{"type": "divider"}] * 51,
        [{"type": "marquee"}],
        [{"type": "divider", "colour": "red"}],
        [{"type": "divider", "block_id": "a"}] * 2,
        [{"type": "divider", "block_id": "a" * 256}],
        [{"type": "section"}],
        [section("")],
        [section("x" * 3001)],
        [{"type": "section", "fields": [plain("x")] * 11}],
        [{"type": "section", "fields": [plain("x" * 2001)]}],
        [{"type": "header", "text": plain("x" * 151)}],
        [{"type": "header", "text": {"type": "mrkdwn", "text": "x"}}],
        [{"type": "context", "elements": [plain("x")] * 11}],
        [actions()],
        [actions(*[{}] * 26)],
        [actions({"text": plain("x" * 76)})],
        [actions({"value": "x" * 2001})],
        [actions({"style": "default"})],
        [actions({"action_id": "a"}, {"action_id": "a"})],
        [actions({"confirm": {key: plain("x" * 31) for key in ("title", "text", "confirm", "deny")}})],
        [
            {
                "type": "rich_text",
                "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": ""}]}],
            }
        ],
    ],
)
def test_malformed_and_oversize_blocks_are_refused(client, blocks):
    assert refusal(client.chat_postMessage, channel="C1", text="x", blocks=blocks) == "invalid_blocks"


def test_limits_on_a_whole_message_are_enforced(client):
    ts = client.chat_postMessage(channel="C1", text="x", blocks=[section("x" * 3000)] * 4)["ts"]
    assert refusal(client.chat_update, channel="C1", ts=ts, text="x" * 4001) == "msg_too_long"
    too_many = [section("x" * 3000)] * 5
    assert refusal(client.chat_postMessage, channel="C1", text="x", blocks=too_many) == "msg_blocks_too_long"


def test_bad_tokens_scopes_arguments_and_places_are_refused(slack, client):
    post = client.chat_postMessage
    assert refusal(post, channel="C1", text="x", token="xoxb-wrong") == "invalid_auth"
    assert refusal(post, channel="C1", text="x", token=slack.app_token) == "not_allowed_token_type"
    assert refusal(post, channel="C1", text="x", colour="red") == "invalid_arguments"
    assert refusal(post, channel="C9", text="x") == "channel_not_found"
    assert refusal(post, channel=slack.add_channel("other", has_bot=False).id, text="x") == "not_in_channel"
    assert refusal(client.chat_update, channel="C1", ts="1.2", text="x") == "message_not_found"
    assert refusal(client.views_open, trigger_id="none", view={"type": "modal"}) == "invalid_trigger_id"
    assert refusal(client.api_call, api_method="chat.shout") == "unknown_method"
    slack.scopes.remove("chat:write")
    assert refusal(post, channel="C1", text="x") == "missing_scope"


def test_rate_limits_and_injected_faults_answer_as_slack_does():
    with SlackStandIn(rate_limits=True) as slack:
        client, group = WebClient(slack.bot_token, base_url=slack.api_url), slack.add_group("leads", [])
        slack.fail("auth.test", status=503)
        with pytest.raises(SlackApiError):
            client.auth_test()
        assert client.auth_test()["user_id"] == slack.bot.id
        for _ in range(20):
            client.usergroups_users_list(usergroup=group)
        with pytest.raises(SlackApiError) as caught:
            client.usergroups_users_list(usergroup=group)
        assert caught.value.response.status_code == 429
        assert int(caught.value.response.headers["Retry-After"]) > 0


def test_pings_and_unfurls_are_recorded(slack, client):
    client.chat_postMessage(channel="C1", text="<@U1>", blocks=[section("@here see https://a.example/x")])
    client.chat_postMessage(channel="C1", text="x", blocks=[section("@here &lt;@U1&gt; a.com", verbatim=True)])
    client.chat_postMessage(channel="C1", text="<https://a.example>", unfurl_links=False, unfurl_media=False)
    loud, quiet, folded = slack.transcript
    assert (loud.pings, loud.unfurls) == ({"U1", "here"}, {"https://a.example/x"})
    assert (quiet.pings, quiet.links, quiet.plain) == (set(), set(), "@here <@U1> a.com")
    assert (folded.links, folded.unfurls) == ({"https://a.example"}, set())


def test_typed_text_is_rewritten_as_slack_rewrites_it(slack):
    said = slack.say(slack.add_user("lead"), slack.dm(slack.bot), "@dev a<b && ghcr.io/x/y:1 https://a.io/?a&b in #ops")
    assert said.text == (
        "<@U1> a&lt;b &amp;&amp; <http://ghcr.io/x/y:1|ghcr.io/x/y:1> <https://a.io/?a&amp;b> in <#C1|ops>"
    )


def test_files_and_threads_can_be_written_and_read_back(slack, client):
    ts = client.chat_postMessage(channel="U1", text="hello")["ts"]
    client.files_upload_v2(channel="D1", thread_ts=ts, filename="a.txt", content="whole")
    assert slack.transcript[-1].files[0].text == "whole"
    assert len(client.conversations_replies(channel="D1", ts=ts)["messages"]) == 2


def test_bolt_gets_a_mention_twice_and_an_unacknowledged_event_again(slack, client):
    app, seen = App(client=client, process_before_response=True, request_verification_enabled=False), []

    @app.event("app_mention")
    def mention(event):
        seen.append(event["type"])
        if seen.count("app_mention") == 1:
            raise RuntimeError("not stored")

    app.event("message")(lambda event: seen.append(event["type"]))
    handler = SocketModeHandler(app, slack.app_token)
    handler.connect()
    try:
        slack.events.ack_timeout = 1
        slack.say(slack.add_user("lead"), slack.add_channel("shop"), "@kubehand hello")
        slack.settle()
    finally:
        handler.close()
    assert set(seen) == {"app_mention", "message"}
    assert slack.events.envelopes[0].attempts >= 2
    assert all(envelope.acked for envelope in slack.events.envelopes)
