import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import pytest
import urllib3
from slack_sdk.signature import SignatureVerifier

from bot.slack import edge
from bot.slack.manifest import SCOPES, manifest
from core.directory import members
from core.errors import KubehandError

ROOT = Path(__file__).parents[3]
SCHEMA = ROOT / "tests" / "specs" / "slack-manifest.schema.json"


@pytest.mark.parametrize("url", ["", "https://kubehand.example.com"])
def test_the_manifest_fits_slacks_schema(url):
    jsonschema.validate(manifest(url), json.loads(SCHEMA.read_text()))


def test_the_manual_shows_every_scope():
    page = (ROOT / "docs" / "slack.md").read_text()
    assert all(f"`{scope}`" in page for scope in SCOPES)


@pytest.mark.parametrize(
    ("transport", "wrong", "sentence"),
    [
        ("socket", {"bot_token": ""}, "Set KUBEHAND_SLACK_BOT_TOKEN"),
        ("socket", {"bot_token": "xoxb-old"}, r"refused KUBEHAND_SLACK_BOT_TOKEN \(invalid_auth\)"),
        ("socket", {"app_token": "xapp-old"}, r"refused KUBEHAND_SLACK_APP_TOKEN \(invalid_auth\)"),
        ("socket", {"app_token": "xoxb-swapped"}, "starts with xapp-"),
        ("http", {"signing_secret": ""}, "KUBEHAND_SLACK_SIGNING_SECRET"),
        ("http", {"signing_secret": " "}, "KUBEHAND_SLACK_SIGNING_SECRET"),
    ],
)
def test_bad_credentials_stop_the_edge_with_one_sentence(idle, transport, wrong, sentence):
    with pytest.raises(KubehandError, match=sentence), idle.edge(transport, **wrong):
        pass


def test_an_outage_a_busy_port_and_a_missing_scope_are_named(idle):
    idle.slack.fail("auth.test", status=503)
    with pytest.raises(KubehandError, match="Cannot reach Slack"), idle.edge():
        pass
    taken = urllib3.util.parse_url(idle.slack.api_url).port
    with pytest.raises(KubehandError, match="Cannot listen"), idle.edge("http", port=taken):
        pass
    idle.slack.scopes.remove("users:read")
    with pytest.raises(KubehandError, match="lacks users:read"), idle.edge():
        pass


def test_oauth_variables_in_the_environment_change_nothing(idle, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "s")
    with idle.edge("http"):
        idle.slack.say(idle.dev, idle.shop, "@kubehand hello")
        assert len(idle.requests()) == 1


def test_only_a_fresh_request_with_the_right_signature_is_taken(team):
    def post(body, secret=team.slack.signing_secret, age=0):
        now = str(int(time.time() - age))
        signature = SignatureVerifier(secret).generate_signature(timestamp=now, body=body)
        headers = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature, "Content-Type": "application/json"}
        return urllib3.request("POST", team.slack.events.request_url, body=body, headers=headers)

    challenge = '{"type": "url_verification", "challenge": "abc"}'
    assert post(challenge).json() == {"challenge": "abc"}
    assert [post(challenge, secret="wrong").status, post(challenge, age=600).status] == [401, 401]
    assert urllib3.request("POST", team.slack.events.request_url, body=challenge).status == 401
    assert post("{broken").status == 400


@pytest.mark.parametrize("warn", [True, False])
def test_a_dropped_socket_loses_no_message(idle, warn):
    with idle.edge():
        idle.slack.drop_sockets(warn=warn)
        idle.slack.say(idle.dev, idle.shop, "@kubehand hello")
        assert len(idle.requests()) == 1


def test_user_groups_are_published_at_once_and_kept_fresh(idle, monkeypatch):
    monkeypatch.setattr(edge, "GROUP_CHECK", 0.05)
    monkeypatch.setattr("core.directory.REFRESH", 1)
    with idle.edge("http"):
        assert members(idle.store, "S0LEADS") == [idle.lead.id]
        idle.slack.add_group("leads", [idle.dev], id="S0LEADS")
        idle.slack.wait_for(lambda: members(idle.store, "S0LEADS") == [idle.dev.id])


def test_serve_finishes_the_reply_in_hand_when_it_is_terminated(idle, lab):
    slack = idle.slack
    settings = {
        "KUBEHAND_REDIS_URL": lab.redis_url,
        "KUBEHAND_REDIS_PREFIX": f"test-{slack.signing_secret}",
        "KUBEHAND_SECRET_KEY": "k" * 32,
        "KUBEHAND_SLACK_BOT_TOKEN": slack.bot_token,
        "KUBEHAND_SLACK_APP_TOKEN": slack.app_token,
        "KUBEHAND_SLACK_API_URL": slack.api_url,
    }
    command = [sys.executable, "-c", "from bot.cli.serve import serve; serve()"]
    with subprocess.Popen(command, env=os.environ | settings, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            slack.wait_for(lambda: slack.events.sockets)
            slow = slack.fail("chat.postMessage", delay=2)
            late = slack.say(idle.dev, idle.shop, "@kubehand hello", age=3600)
            slack.wait_for(lambda: not slow.times)
            process.send_signal(signal.SIGTERM)
            output = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert (process.returncode, len(slack.replies(late))) == (0, 1)
    assert "Traceback" not in output
    assert slack.bot_token not in output
