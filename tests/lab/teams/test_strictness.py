"""The stand-in is only a witness if it notices what Teams would."""

import pytest
import requests

from lab.teams import TeamsStandIn
from lab.teams.content import Refusal, show


def text(html, **more):
    return {"type": "message", "textFormat": "xml", "text": html, **more}


def card(*body):
    content = {"type": "AdaptiveCard", "version": "1.4", "body": list(body)}
    return {
        "type": "message",
        "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}],
    }


@pytest.mark.parametrize(
    "activity",
    [
        text("x" * 41_000),
        text("<img src=x>"),
        text("<b>open"),
        text("<at>nobody</at>"),
        text("**markdown**", textFormat="markdown"),
        card({"type": "TextBlock", "text": "a"}),
        card({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "{{DATE(2026-01-01T00:00:00Z)}}"}]}),
        card({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "a"}]}) | {"text": "both"},
    ],
)
def test_it_refuses_what_teams_would_refuse_or_rewrite(activity):
    with pytest.raises(Refusal):
        show(activity)


def test_it_notices_links_and_mentions():
    entity = {"type": "mention", "text": "<at>a</at>", "mentioned": {"id": "1"}}
    shown = show(text('<at>a</at> www.a.example <a href="b">c</a><pre>https://c.example</pre>', entities=[entity]))
    assert (shown.pings, shown.links) == (["1"], ["www.a.example", "b"])


def test_the_connector_wants_a_token_that_was_issued():
    with TeamsStandIn() as teams:
        url = f"{teams.settings['service_url']}v3/conversations/{teams.add_channel('shop').id}/activities"
        assert requests.post(url, json=text("a"), headers={"Authorization": "Bearer x"}, timeout=10).status_code == 401
        assert teams.transcript == []
