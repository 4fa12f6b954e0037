"""The steps from format 1 to 2. To add one, write a function and list it in `STEPS`.

A step is given one key and returns Redis commands. It may be given the key again after a kill, so it must return none
for what it has converted. If it raises on data of an unexpected shape, that key is set aside.
"""

import hashlib
from collections.abc import Iterable, Iterator

import orjson

from core.migration import plans, threads
from core.migration.stored import Step, Stored, as_calls, edited, encoded, in_entries, in_field, rename
from core.migration.unclaimed import audit_entries
from core.store import Command
from core.values import Json
from core.wording import shorten


def _reply(reply: Json | None) -> None:
    for button in reply["buttons"] if reply else ():
        if isinstance(button["action"], str):
            button["action"] = as_calls(button["action"])


def _message(message: Json) -> None:
    _reply(message["reply"])


def _button(stored: Stored) -> Iterator[Command]:
    old = orjson.loads(stored.value)
    if isinstance(old, str):
        calls = as_calls(old)
        yield "SET", stored.key, encoded({"label": calls[0]["arguments"]["text"], "action": calls})
    elif "verb" in old:
        yield "SET", stored.key, encoded({"label": "", "action": old})


def _progress(stored: Stored) -> Iterator[Command]:
    return (("SET", stored.key, new) for new in edited(stored.value, _reply))


def _request(stored: Stored) -> Iterator[Command]:
    record = orjson.loads(stored.value[b"body"])
    if "received_at" in (request := record["request"]):
        return
    request["received_at"] = request["sent_at"]
    _reply(record["reply"])
    if record["stage"] != "answered":
        if (calls := as_calls(request["text"]))[0]["tool"] == "answer":
            request["calls"] = calls
        if request["addressed"]:  # the edge wrote its audit entry, which a worker now does
            yield "SET", stored.store.key("audited", stored.name), 1, "PXAT", max(stored.expires, 1)
    yield "HSET", stored.key, "body", encoded(record)


def _observation(observation: Json | None) -> None:
    if observation and "ask" in observation:
        [observation["investigate"]] = as_calls(observation.pop("ask"))


def _snooze(snooze: Json) -> None:
    rename(snooze, "sighting", "item")
    _observation(snooze["item"])


def _schedule(record: Json) -> None:
    for item in record["memory"]["items"] if record["memory"] else ():
        rename(item, "sighting", "observation")
        _observation(item["observation"])
        _observation(item["reported"])


def _watch(record: Json) -> None:
    for name in ("last", "worst"):
        rename(record[name], "ailing", "failing")


def _alert(record: Json) -> None:
    for reply in record["waiting"]:
        _reply(reply)
    if record["found"] and any(reply["footer"] for reply in record["waiting"]):  # a diagnosis is yet to be posted
        record.setdefault("fix", [])


def _freezes(stored: Stored) -> Iterable[Command]:
    """Let a freeze's reason be repeated where its author gave it. Without an audit entry, only they are told it."""
    given = [entry for entry in audit_entries(stored.store) if entry.get("event") == "freeze"]

    def fits(entry: Json, freeze: Json) -> bool:
        by_its_author = all(entry.get("actor", {}).get(name) == freeze["by"][name] for name in ("platform", "id"))
        return by_its_author and shorten(entry.get("text", ""), 300) == freeze["reason"]

    def add_audience(freeze: Json) -> None:
        if entries := [entry for entry in given if fits(entry, freeze)]:
            place = min(entries, key=lambda entry: abs(entry["at"] - freeze["at"]))["conversation"]
            channel = hashlib.sha256(f"{place['platform']}\0{place['channel']}".encode()).hexdigest()[:24]
            freeze.setdefault("audience", "everyone" if place["platform"] == "terminal" else channel)

    return in_entries(add_audience)(stored)


def _deleted(stored: Stored) -> Iterator[Command]:
    yield "DEL", stored.key


# By the kind of key, in the order in which they run.
STEPS: dict[str, Step] = {
    "record:plan": plans.plan,
    "record:request": _request,
    "record:schedule": in_field("body", _schedule),
    "record:watch": in_field("body", _watch),
    "record:alert": in_field("body", _alert),
    "button": _button,
    "progress": _progress,
    "slot": in_field("message", _message),
    "outbox": in_entries(_message),
    "digest-items": in_entries(_observation),
    "snoozes": in_entries(_snooze),
    "freezes": _freezes,
    "thread": threads.thread,  # makes the hash that the next five add to
    "question": threads.question,
    "problems": threads.problems,
    "thread-tool": threads.last_tool,
    "checkpoints": threads.checkpoints,
    "inbox": threads.inbox,
    "checkpoint-writes": _deleted,
    "model-trouble": _deleted,
    **dict.fromkeys(("slack-channel", "slack-user", "teams-channel", "teams-user"), _deleted),  # caches
}
