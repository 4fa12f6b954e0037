"""What a step is given, and the ways in which steps rewrite JSON."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from core.store import Command, Store
from core.values import Json

UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)  # what data of an unexpected shape raises


@dataclass
class Stored:
    """One key, as it was read."""

    store: Store
    key: str
    name: str  # what follows the prefix and the kind
    value: Any  # as Redis returns a whole string, hash, list or stream
    expires: int  # in milliseconds since the epoch; negative for never
    skipped: bool = False  # some of it could not be read


Step = Callable[[Stored], Iterable[Command]]
Edit = Callable[[Any], None]  # changes decoded JSON in place


def encoded(value: Any) -> str:
    return orjson.dumps(value).decode()


def edited(text: bytes, edit: Edit) -> Iterator[str]:
    """Yield the JSON after the edit, unless that changes nothing."""
    value = orjson.loads(text)
    before = encoded(value)
    edit(value)
    if (after := encoded(value)) != before:
        yield after


def in_field(field: str, edit: Edit) -> Step:
    """Return a step that edits one field of a hash."""
    return lambda stored: (("HSET", stored.key, field, new) for new in edited(stored.value[field.encode()], edit))


def in_entries(edit: Edit) -> Step:
    """Return a step that edits each value of a hash or a list. One that cannot be read is left as it is."""

    def step(stored: Stored) -> Iterator[Command]:
        is_hash = isinstance(stored.value, dict)
        places = map(bytes.decode, stored.value) if is_hash else range(len(stored.value))
        for place, text in zip(places, stored.value.values() if is_hash else stored.value, strict=True):
            try:
                for new in () if text.startswith(b"slot:") else edited(text, edit):  # an outbox also names slots
                    yield "HSET" if is_hash else "LSET", stored.key, str(place), new
            except UNREADABLE:
                stored.skipped = True

    return step


def rename(value: Json, old: str, new: str) -> None:
    if old in value:
        value[new] = value.pop(old)


def tool_call(tool: str, cluster: str = "", **arguments: Any) -> Json:
    return {"tool": tool, "arguments": arguments, "cluster": cluster}


def as_calls(sentence: str) -> list[Json]:
    """Return the calls of a button that sent this sentence."""
    answer = sentence.removeprefix("My answer: ")
    return [tool_call("ask" if answer == sentence else "answer", text=answer)]
