"""Which of an edit's changes fall on fields that a field manager owns."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import orjson

from cluster.objects import dig
from core.values import Json

Overlap = Literal["changed", "removed"]


def entries_of(obj: Json, is_wanted: Callable[[str], bool]) -> list[Json]:
    """Return the object's `managedFields` entries, other than for status, whose manager's name is wanted."""
    entries = dig(obj, "metadata", "managedFields", default=())
    return [each for each in entries if is_wanted(each.get("manager", "")) and each.get("subresource") != "status"]


def overlaps(entries: list[Json], before: Json, after: Json) -> set[Overlap]:
    """Return what the step from `before` to `after` does to the fields that these entries own."""
    return {each for entry in entries for each in _overlaps(entry.get("fieldsV1") or {}, before, after)}


def _overlaps(fields: Json, before: Any, after: Any) -> Iterator[Overlap]:
    for key, below in fields.items():
        old, new = _member(before, key), _member(after, key)
        if old is None or old == new:
            continue
        if new is None:
            yield "removed"
        elif below:
            yield from _overlaps(below, old, new)
        elif not isinstance(old, dict) or key.lower().endswith(("selector", "ref")):  # other maps are owned by key
            yield "changed"


def _member(value: Any, key: str) -> Any:
    """Return the field (`f:`), keyed list item (`k:`) or set member (`v:`) that a key of `fieldsV1` names."""
    form, _, name = key.partition(":")
    if form == "f":
        return dig(value, name)
    if form not in ("k", "v") or not isinstance(value, list):
        return None
    wanted = orjson.loads(name)
    if form == "v":
        return wanted if wanted in value else None
    return next((item for item in value if all(item.get(field, part) == part for field, part in wanted.items())), None)
