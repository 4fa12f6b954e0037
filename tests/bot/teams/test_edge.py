"""Who may reach the edge, and when it refuses to start."""

import io
import json
import socket
import struct
import time
import uuid
import zipfile

import jwt
import pytest
import requests

from bot.teams import credentials
from bot.teams.package import app_package
from bot.teams.settings import TeamsSettings
from core.errors import KubehandError
from core.reply import say
from core.settings import from_environment


def greeting(team):
    return team.teams.activity(team.dev, team.teams.say(team.dev, team.teams.dm(team.dev), "first")) | {
        "text": "second"
    }


def test_a_token_that_is_not_from_teams_for_this_bot_gets_401(idle):
    teams = idle.teams
    teams.identity.published = {"other": ["webchat"], "bare": [], "first": ["msteams"]}
    with idle.edge():
        activity = greeting(idle)
        claims = jwt.decode(teams.identity.sign(activity["serviceUrl"]), options={"verify_signature": False})
        wrong = {
            "no header": {"authorization": ""},
            "no token": {"authorization": "Bearer x.y.z"},
            "unsigned": {"authorization": f"Bearer {jwt.encode(claims, None, 'none', {'kid': 'first'})}"},
            "shared secret": {"authorization": f"Bearer {jwt.encode(claims, 'k' * 32, 'HS256', {'kid': 'first'})}"},
            "signature": {"key": "other", "key_id": "first"},
            "unknown key": {"key_id": "unknown"},
            "another channel's key": {"key": "other"},
            "unendorsed key": {"key": "bare"},
            "audience": {"aud": str(uuid.uuid4())},
            "no audience": {"aud": None},
            "emulator": {"iss": f"https://sts.windows.net/{teams.identity.tenant_id}/", "appid": teams.identity.app_id},
            "expired": {"exp": time.time() - 600},
            "everlasting": {"exp": None},
            "early": {"nbf": time.time() + 600},
            "service URL": {"serviceurl": activity["serviceUrl"] + "x"},
            "no service URL": {"serviceurl": None},
        }
        assert {name: teams.send(activity, **how).status for name, how in wrong.items()} == dict.fromkeys(wrong, 401)
        assert [each.text for each in idle.requests()] == ["first"]
        assert teams.send(activity).status == 200
        assert [each.text for each in idle.requests()] == ["first", "second"]


def test_a_signed_activity_from_another_tenant_channel_or_service_gets_403_and_no_token_goes_there(team):
    activity, other = greeting(team), str(uuid.uuid4())
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        elsewhere.setblocking(False)
        place = f"127.0.0.1:{elsewhere.getsockname()[1]}"
        wrong = [
            {"conversation": activity["conversation"] | {"tenantId": other}},
            {"channelData": {"tenant": {"id": other}}},
            {"channelData": {}, "conversation": {"id": "a:1"}},
            {"channelId": "webchat"},
            {"serviceUrl": f"http://{place}/"},
            {"serviceUrl": activity["serviceUrl"].replace("/emea/", f"@{place}/")},
        ]
        assert [team.teams.send(activity | each).status for each in wrong] == [403] * len(wrong)
        assert len(team.requests()) == 1
        team.store.redis.set("kubehand:teams-service-url", f"http://{place}/")
        team.post(team.dev.id, say("hello"))
        team.teams.wait_for_reply(team.teams.dm(team.dev), "hello")
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_a_signed_body_that_is_no_activity_gets_400(team):
    activity = greeting(team)
    assert [team.teams.send(activity | each).status for each in ({"from": 1}, {"id": ""}, {"timestamp": "x"})] == [
        400
    ] * 3
    headers = {"Authorization": f"Bearer {team.teams.identity.sign(activity['serviceUrl'])}"}
    assert requests.post(team.teams.endpoint, b"\xff{", headers=headers, timeout=10).status_code == 400


def test_a_rotated_key_is_fetched_but_unknown_keys_cannot_make_it_fetch_again_and_again(team, monkeypatch):
    teams, activity = team.teams, greeting(team)
    assert {teams.send(activity, key_id=f"unknown{n}").status for n in range(5)} == {401}
    assert [each.method for each in teams.calls].count("keys") == 1
    monkeypatch.setattr(credentials, "KEYS_REST", 0)
    teams.identity.published["other"] = ["msteams"]
    assert teams.send(activity).status == 200
    monkeypatch.setattr(credentials, "KEYS_LAST", 0)
    teams.fail("keys", status=503)
    assert teams.send(activity).status == 200


def test_a_request_that_cannot_be_stored_is_not_acknowledged(team):
    activity = greeting(team)
    team.redis.connected = False
    assert team.teams.send(activity).status == 503
    team.redis.connected = True


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"app_id": ""}, "Set KUBEHAND_TEAMS_APP_ID"),
        ({"tenant_id": "common"}, "Set KUBEHAND_TEAMS_TENANT_ID"),
        ({"app_password": " "}, "Set KUBEHAND_TEAMS_APP_PASSWORD"),
        ({"app_password": "wrong"}, r"refused the bot's credentials \(invalid_client\)"),
    ],
)
def test_it_does_not_start_without_working_authentication(idle, settings, sentence):
    with pytest.raises(KubehandError, match=sentence), idle.edge(**settings):
        pass


def test_it_does_not_start_without_signing_keys_or_with_an_unprotected_address(idle, monkeypatch):
    idle.teams.fail("keys", status=503)
    with pytest.raises(KubehandError, match="Cannot reach Microsoft"), idle.edge():
        pass
    monkeypatch.setenv("KUBEHAND_TEAMS_OPENID_URL", "http://keys.example/")
    with pytest.raises(KubehandError, match="KUBEHAND_TEAMS_OPENID_URL is not valid: it should start with https"):
        from_environment(TeamsSettings)


def test_the_app_package_holds_a_manifest_and_icons_of_the_sizes_that_teams_wants():
    id = str(uuid.uuid4())
    with zipfile.ZipFile(io.BytesIO(app_package(id, "https://bot.example/api/messages"))) as package:
        manifest = json.loads(package.read("manifest.json"))
        sizes = {kind: struct.unpack(">II", package.read(name)[16:24]) for kind, name in manifest["icons"].items()}
    assert sizes == {"color": (192, 192), "outline": (32, 32)}
    assert (manifest["bots"][0]["botId"], manifest["developer"]["websiteUrl"]) == (id, "https://bot.example")
    for arguments in (("kubehand", "https://bot.example"), (id, "http://bot.example")):
        with pytest.raises(KubehandError):
            app_package(*arguments)
