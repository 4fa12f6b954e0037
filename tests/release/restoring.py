"""Restores the frozen release into an installation, as if it had been stopped here a few minutes ago.

This knows the rules of Redis format 1, and nothing of today's code.
"""

import base64
import hashlib
import json
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from lab.slack import Message as SlackMessage
from lab.teams.content import Shown, show
from lab.teams.tenant import Channel, Message, User
from tests.release.chat import Chat

FROZEN = Path(__file__).with_name("554aa0c")
SIGNED = ("kubehand:audit", "kubehand:tool:", "kubehand:vault:")  # restored byte for byte
DAY = 86400


def frozen(name):
    return json.loads((FROZEN / name).read_text(encoding="utf-8"))


def _compact(value, **options):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, **options)


def _digest(plan):
    return hashlib.sha256(_compact(plan, sort_keys=True).encode()).hexdigest()[:32]


def _object_id(namespace, obj):
    """Returns what incidents are filed under."""
    return hashlib.sha256("\0".join(("lab", obj["kind"], namespace, obj["metadata"]["name"])).encode()).hexdigest()[:24]


class Move:
    """Rewrites what was captured for this lab, this namespace and this moment."""

    def __init__(self, site, uids):
        capture, objects = frozen("capture.json"), frozen("cluster.json")
        self.downtime, self._at, namespace = capture["downtime"], capture["at"], capture["namespace"]
        self.seconds = int(time.time()) - self.downtime - self._at
        assert len(site.namespace) == len(namespace), "A checkpoint stores the length of each string."
        self._namespaces = namespace.encode(), site.namespace.encode()
        self._words = {
            namespace: site.namespace,
            capture["server"]: site.lab.server,
            capture["teams_origin"]: site.teams.settings["service_url"].removesuffix("/teams/"),
            capture["teams_bot"]: site.teams.bot.id,
            **dict(zip(objects, uids, strict=True)),
            **{_object_id(namespace, obj): _object_id(site.namespace, obj) for obj in objects.values()},
        }
        assert all(_digest(plan) == digest for digest, plan in capture["digested"].items())
        self._words |= {digest: _digest(self.data(plan)) for digest, plan in capture["digested"].items()}

    def text(self, text):
        text = re.sub("|".join(map(re.escape, self._words)), lambda found: self._words[found[0]], text)
        # An alert's message is named after the second in which its thread opened.
        return re.sub(r"(alert-\w{24}-)(\d{10})", lambda found: f"{found[1]}{int(found[2]) + self.seconds}", text)

    def time(self, number):
        """Moves a number if it is a moment near the capture. Slack's message ids are strings, and so stay."""
        return number + self.seconds if self._at - DAY < number < self._at + 365 * DAY else number

    def data(self, value):
        if isinstance(value, dict):
            return {self.text(name): self.data(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self.data, value)]
        if isinstance(value, int | float):
            return self.time(value)
        return self.text(value) if isinstance(value, str) else value

    def stored(self, value, field=""):
        if isinstance(value, dict):
            return as_captured(value).replace(*self._namespaces)
        if field == "due":
            return self.time(float(value))
        return _compact(self.data(json.loads(value))) if value.startswith("{") else self.text(value)

    def keys(self, key):
        """Returns the new names of a key: two for a day's spending, if midnight may come before that is read."""
        if not key.startswith("kubehand:usage:day:"):
            return {self.text(key)}
        return {f"kubehand:usage:day:{datetime.fromtimestamp(time.time() + wait, UTC).date()}" for wait in (0, 300)}


def as_captured(value, field=""):
    return base64.b64decode(value["base64"]) if isinstance(value, dict) else value


def restore_key(redis, key, type, value, stored):
    """`stored` returns each captured string as it should be written."""
    match type:
        case "string":
            redis.set(key, stored(value))
        case "list":
            redis.rpush(key, *map(stored, value))
        case "set":
            redis.sadd(key, *map(stored, value))
        case "zset":
            redis.zadd(key, value)
        case "hash":
            redis.hset(key, mapping={name: stored(each, name) for name, each in value.items()})
        case "stream":
            for id, fields in value.items():
                redis.xadd(key, {name: stored(each) for name, each in fields.items()}, id)


def _restore_redis(redis, move):
    for captured, entry in frozen("redis.json").items():
        value, stored = entry["value"], as_captured if captured.startswith(SIGNED) else move.stored
        if entry["type"] == "zset":
            value = move.data(value)
        elif entry["type"] == "hash":
            value = {move.text(name): each for name, each in value.items()}
        for key in move.keys(captured):
            restore_key(redis, key, entry["type"], value, stored)
            if entry["ttl"]:
                redis.expire(key, entry["ttl"] - move.downtime)


def _restore_slack(slack, saved):
    slack.install(saved["manifest"])
    people = {name: slack.add_user(name, id=id) for name, id in saved["users"].items()}
    channels = {name: slack.add_channel(name, id=id) for name, id in saved["channels"].items()}
    for person in people.values():
        slack.dm(person)
    workspace, marked = slack._workspace, {}
    for each in saved["messages"]:
        message = SlackMessage(each["channel"], each["ts"], each["user"], each["thread_ts"], each["only_for"])
        message.write(each["text"], each["blocks"], workspace.names)
        marked |= dict.fromkeys(each["marks"], workspace.add(message))
    return Chat(slack, people, channels["shop"], marked)


def _restore_teams(teams, saved):
    tenant, marked = teams._tenant, {}
    people = {each["name"]: User(**each, tenant=teams.identity.tenant_id) for each in saved["users"]}
    for person in people.values():
        tenant.users[person.id] = person
        teams.dm(person)
    channel = tenant.channels[saved["channel"]["id"]] = Channel(**saved["channel"])
    for each in saved["messages"]:
        shown = show(each["activity"]) if "activity" in each else Shown({}, each["text"])
        message = tenant.messages[each["id"]] = Message(
            each["channel"], each["id"], each["user"], each["thread"], [shown]
        )
        marked |= dict.fromkeys(each["marks"], message)
    return Chat(teams, people, channel, marked)


def restore(site):
    """Fills the namespace, the config file, Redis and both stand-ins. Returns Slack's and Teams' `Chat`."""
    move = Move(site, site.create([*frozen("cluster.json").values()]))
    (site.folder / "kubehand.yaml").write_text(move.text((FROZEN / "kubehand.yaml").read_text()))
    _restore_redis(site.redis, move)
    chat = move.data(frozen("chat.json"))
    return _restore_slack(site.slack, chat["slack"]), _restore_teams(site.teams, chat["teams"])
