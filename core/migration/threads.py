"""Gathers all that format 1 kept about a conversation into the hash `thread:CONVERSATION`."""

import re
from collections.abc import Iterator
from typing import Any, cast

import orjson

from core.migration.stored import Stored, as_calls, encoded, tool_call
from core.store import Command
from core.values import Json

_SCALE = re.compile(r"(?:on (\S+): )?scale (\S+) (\S+)/(\S+) to (\d+)")
_PYDANTIC = 5  # LangGraph's msgpack extension type: (module, class, fields, method)
_MESSAGE_FIELDS = ("id", "additional_kwargs", "response_metadata", "tool_calls", "tool_call_id", "status")
_TRANSCRIPT_FIELDS = ("speaker", "specialists", "plans", "clusters")


def thread(stored: Stored) -> Iterator[Command]:
    if isinstance(stored.value, dict):
        return
    old = orjson.loads(stored.value)
    fields = {name: old[name] for name in ("cluster", "namespace", "subject_is_fresh")}
    if old["subject"]:
        fields["subject"] = old["subject"] | {"cluster": old["subject_cluster"] or ""}
    yield from _moved(stored, fields | {"fix": _fix(old) if old["fix"] else None})


def question(stored: Stored) -> Iterator[Command]:
    choices = {label: _choice(sentence) for label, sentence in orjson.loads(stored.value).items()}
    person = stored.name.partition(":")[2]
    return _moved(stored, {f"questions:{person}": {"choices": choices, "expires": stored.expires / 1000}})


def problems(stored: Stored) -> Iterator[Command]:
    found = {id.decode(): orjson.loads(finding) | {"evidence": []} for id, finding in stored.value.items()}
    expires = stored.expires / 1000
    return _moved(stored, {f"problems:{id}": {"finding": each, "expires": expires} for id, each in found.items()})


def last_tool(stored: Stored) -> Iterator[Command]:
    return _moved(stored, {"last_calls": [tool_call(f"saved_{stored.value.decode()}")]})


def checkpoints(stored: Stored) -> Iterator[Command]:
    """Decode the latest checkpoint into a transcript of whole turns, and trim the inbox to what that lacks."""
    latest = max((field for field in stored.value if field.startswith(b"\0")), default=None)  # NAMESPACE \0 ID
    state = _unpacked(stored.value[latest].removeprefix(b"msgpack:"))[0]["channel_values"] if latest else {}
    position, turns = state.get("inbox_position", "0"), list[list[Json]]()
    for message in state.get("messages", ()):
        if message["type"] == "human":
            turns.append([])
        turns[-1].append(message)
    if turns and _runs_again(stored, turns[-1][0].get("id")):
        position = turns.pop()[0]["response_metadata"]["inbox_position"]
    transcript = {name: state[name] for name in _TRANSCRIPT_FIELDS if name in state}
    transcript["messages"] = [_message(each) for turn in turns for each in _closed(turn)]
    milliseconds, sequence = _stream_id(position)
    yield "XTRIM", stored.store.key("inbox", stored.name), "MINID", f"{milliseconds}-{sequence + 1}"
    yield from _moved(stored, {"transcript": transcript} if turns else {})


def inbox(stored: Stored) -> Iterator[Command]:
    fields = {}
    for id, row in stored.value:
        (milliseconds, sequence), entry = _stream_id(id.decode()), orjson.loads(row[b"entry"])
        exchange = {name: entry[name] for name in ("who", "text", "headline", "answer", "plan")}
        fields[f"exchanges:{milliseconds * 10**6 + sequence}"] = exchange
    return _moved(stored, fields)


def _moved(stored: Stored, fields: Json) -> Iterator[Command]:
    """Replace the key with fields of its thread, which then lasts as long as the longest-lived of its parts."""
    key = stored.store.key("thread", stored.name.partition(":")[0])
    yield "DEL", stored.key
    yield from (("HSET", key, field, encoded(value)) for field, value in fields.items() if value is not None)
    if stored.expires > 0:
        yield from (("PEXPIREAT", key, stored.expires, condition) for condition in ("NX", "GT"))


def _fix(old: Json) -> list[Json]:
    """Return, for a fix that was a kubectl line, the call that works it out again from what was diagnosed."""
    if (subject := old["subject"]) and old["subject_is_fresh"]:
        target = {"kind": subject["kind"].lower(), "names": [subject["name"]], "namespace": subject["namespace"]}
        return [tool_call("fix", old["subject_cluster"] or "", **target)]
    place = dict(re.findall(r" (-n|--context)[ =](\S+)", old["fix"]))
    return [tool_call("fix", place.get("--context", ""), namespace=place.get("-n", "*"))]


def _choice(sentence: str) -> list[Json]:
    """Return a choice's calls. Under "how many?" it is a real call, in which any number can replace its own."""
    if not (found := _SCALE.fullmatch(sentence)):
        return as_calls(sentence)
    cluster, kind, namespace, name, replicas = found.groups("")
    return [tool_call("scale", cluster, kind=kind, namespace=namespace, names=[name], replicas=int(replicas))]


def _runs_again(stored: Stored, request: str | None) -> bool:
    """Return whether the turn's worker died before it stored the reply."""
    body = cast(bytes | None, stored.store.redis.hget(stored.store.key("record", "request", request or ""), "body"))
    return body is not None and orjson.loads(body)["stage"] == "model"


def _unpacked(packed: bytes) -> Any:
    import ormsgpack

    def extension(code: int, content: bytes) -> Any:
        return _unpacked(content)[2] if code == _PYDANTIC else None

    return ormsgpack.unpackb(packed, ext_hook=extension, option=ormsgpack.OPT_NON_STR_KEYS)


def _closed(turn: list[Json]) -> list[Json]:
    """Return a turn that ends in a reply. One that was cut off between a call and its result keeps only its start."""
    is_whole = turn[-1]["type"] == "ai" and not turn[-1].get("tool_calls")
    return turn if is_whole else [turn[0], {"type": "ai", "content": "(no reply)"}]


def _message(fields: Json) -> Json:
    message = {name: fields[name] for name in _MESSAGE_FIELDS if fields.get(name)}
    if words := message.get("response_metadata", {}).get("said"):
        message["response_metadata"] = {"said": words[:160]}
    message |= {"type": fields["type"], "content": fields["content"]}
    try:
        encoded(message)
    except TypeError:  # a provider's own part held bytes
        blocks = [fields["content"]] if isinstance(fields["content"], str) else fields["content"]
        text = "".join(each if isinstance(each, str) else each.get("text", "") for each in blocks)
        return {"type": "ai", "content": text, "tool_calls": fields.get("tool_calls", [])}
    return message


def _stream_id(id: str) -> tuple[int, int]:
    milliseconds, _, sequence = id.partition("-")
    return int(milliseconds), int(sequence or 0)
