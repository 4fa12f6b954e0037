import fakeredis
import pytest
import urllib3

from bot.alertmanager.payload import MAX_ALERTS
from bot.alertmanager.settings import AlertmanagerSettings
from bot.alertmanager.webhook import MAX_BYTES, alertmanager_webhook
from core.alerts import NoticeRecord
from core.errors import KubehandError
from core.runtime import Runtime
from core.settings import Settings
from core.store import Store

TOKEN = "a token that is only for tests"
CONFIG = "{clusters: {prod: {}}, channels: [{match: C1}], alerts: {ops: {slack: C1, run_as: {user: robot}}}}"
ALERT = {"status": "firing", "labels": {"alertname": "Down"}, "startsAt": "2026-01-01T00:00:00.123456789Z"}


class Hook:
    def __init__(self, folder):
        (folder / "config.yaml").write_text(CONFIG)
        self.server = fakeredis.FakeServer()
        self.redis = fakeredis.FakeRedis(server=self.server)
        self.runtime = Runtime(Settings(secret_key="k" * 32, config=folder / "config.yaml"), Store(self.redis))

    def post(self, alerts=(ALERT,), route="ops", authorization=f"Bearer {TOKEN}", body=None):
        content = {"body": body} if body else {"json": {"groupKey": "g", "status": "firing", "alerts": [*alerts]}}
        headers = {"Authorization": authorization} if authorization else {}
        return urllib3.request("POST", self.url + route, headers=headers, retries=False, **content).status

    def stored(self):
        return [NoticeRecord.model_validate_json(self.redis.hget(key, "body")) for key in self.redis.keys("*:notice:*")]


@pytest.fixture
def hook(tmp_path):
    hook = Hook(tmp_path)
    with alertmanager_webhook(hook.runtime, AlertmanagerSettings(token=TOKEN, port=0)) as hook.url:
        yield hook


def test_what_is_refused_is_not_stored(hook):
    assert [hook.post(authorization=each) for each in ("", "Bearer ", TOKEN, f"Bearer {TOKEN}x")] == [401] * 4
    assert hook.post(route="unknown", authorization="") == 401
    assert hook.post(route="unknown") == 404
    assert [hook.post(body=each) for each in (b"{", b"[]", b"\xff", b"[" * 5000)] == [400] * 4
    assert [hook.post(each) for each in ([], [ALERT | {"labels": {"a": 1}}])] == [400] * 2
    assert hook.post(body=b" " * (MAX_BYTES + 1)) == 413
    assert hook.stored() == []


def test_it_is_acknowledged_only_once_it_is_in_redis(hook):
    hook.server.connected = False
    assert hook.post() == 503
    hook.server.connected = True
    assert (hook.post(), len(hook.stored())) == (200, 1)


def test_a_storm_is_counted_but_kept_small_and_without_secrets(hook):
    leaky = {"labels": {"password": "hunter2hunter2"}, "annotations": {"summary": "redis://a:hunter2hunter2@db " * 99}}
    assert hook.post([ALERT | {"status": "resolved"}] * 100 + [ALERT | leaky] * 400) == 200
    [record] = hook.stored()
    assert (record.notice.firing, len(record.notice.alerts)) == (400, MAX_ALERTS)
    assert all(alert.firing for alert in record.notice.alerts)
    assert "hunter2" not in record.model_dump_json()


def test_it_will_not_start_with_a_short_token(tmp_path):
    starting = alertmanager_webhook(Hook(tmp_path).runtime, AlertmanagerSettings(token="short", port=0))
    with pytest.raises(KubehandError, match="at least 16"), starting:
        pass
