"""The language of a task's assertions: short names for an object's fields, and patterns for their values.

A pattern is a plain value; `null` for an absent one; `~` and a regular expression; a mapping of dotted paths, all of
which must match; a list, each of whose items must match some item; or `{any|each|none|exactly: ...}`.
"""

import base64
import copy
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lab.cluster.api import Json

# Controllers and clients keep these for themselves.
_BOOKKEEPING = re.compile(r"^(deployment\.kubernetes\.io|kubectl\.kubernetes\.io|pv\.kubernetes\.io)/|change-cause$")


def view(obj: Json) -> Json:
    """An object with `name`, `labels`, `annotations` and `finalizers` at the top, and a Secret's data decoded.

    What makes pods also has `pod`, `podLabels`, `podAnnotations`, `restarted` and `ready`, and for its first container
    `container`, `command` and `env`, which is by name.
    """
    fields = copy.deepcopy(obj)
    metadata = fields.pop("metadata")
    fields |= {
        "name": metadata.get("name"),
        "labels": metadata.get("labels", {}),
        "annotations": _own(metadata.get("annotations", {})),
        "finalizers": metadata.get("finalizers"),
    }
    if obj["kind"] == "Secret":
        fields["data"] = {
            key: base64.b64decode(value).decode(errors="replace") for key, value in obj.get("data", {}).items()
        }
    spec = fields.get("spec", {})
    if obj["kind"] == "Node":  # a controller mirrors the node's conditions, and a cordon, as taints
        spec["taints"] = [each for each in spec.get("taints", []) if not each["key"].startswith("node.kubernetes.io/")]
    holder = spec.get("jobTemplate", {}).get("spec", spec)
    template = {"spec": fields.pop("spec")} if obj["kind"] == "Pod" else holder.pop("template", None)
    if template:
        pod, annotations = template["spec"], template.get("metadata", {}).get("annotations", {})
        container = pod["containers"].pop(0)
        fields |= {
            "pod": pod,
            "podLabels": template.get("metadata", {}).get("labels", {}),
            "podAnnotations": _own(annotations),
            "restarted": annotations.get("kubectl.kubernetes.io/restartedAt"),
            "ready": _is_ready(obj),
            "env": {each["name"]: each.get("valueFrom", each.get("value", "")) for each in container.pop("env", [])},
            "command": " ".join(container.pop("command", []) + container.pop("args", [])),
            "container": container,
        }
    return fields


def _own(annotations: Json) -> Json:
    return {key: value for key, value in annotations.items() if not _BOOKKEEPING.search(key)}


def _is_ready(obj: Json) -> bool:
    status = obj.get("status", {})
    if obj["kind"] == "Pod":
        return matches([{"type": "Ready", "status": "True"}], status.get("conditions"))
    counts = {status.get(count, 0) for count in ("replicas", "readyReplicas", "updatedReplicas")}
    is_current = status.get("observedGeneration") == obj["metadata"].get("generation")
    return is_current and counts == {obj["spec"].get("replicas")}


def lookup(value: Any, path: str) -> Any:
    """A key may itself have dots in it, as `requests.memory` has."""
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    keys = [key for key in value if path.startswith(f"{key}.")]
    return lookup(value[key := max(keys, key=len)], path[len(key) + 1 :]) if keys else None


def matches(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict):
        return _matches_mapping(pattern, value)
    if isinstance(pattern, list):
        return isinstance(value, list) and all(any(matches(each, item) for item in value) for each in pattern)
    if isinstance(pattern, str) and pattern.startswith("~"):
        return value is not None and re.search(pattern[1:], str(value)) is not None
    if pattern is None:
        return value is None or value is False or value in ([], {})
    return bool(pattern == value) and isinstance(pattern, bool) == isinstance(value, bool)


def _matches_mapping(pattern: Json, value: Any) -> bool:
    match pattern:
        case {"any": options}:
            return any(matches(option, value) for option in options)
        case {"each": item}:
            return bool(value) and all(matches(item, each) for each in value)
        case {"none": item}:
            return not any(matches(item, each) for each in value or ())
        case {"exactly": list(items)}:
            return isinstance(value, list) and sorted(value) == sorted(items)
        case {"exactly": whole}:
            return bool(value == whole)
    return isinstance(value, dict) and all(matches(each, lookup(value, path)) for path, each in pattern.items())


def mismatches(pattern: Json, fields: Json) -> list[str]:
    found = {path: lookup(fields, path) for path in pattern}
    return [
        f"{path} is {found[path]!r}, not {each!r}" for path, each in pattern.items() if not matches(each, found[path])
    ]


def changed_beyond(allowed: Iterable[str], before: Json, after: Json) -> list[str]:
    """The fields in which two views differ, apart from those at or under an allowed path."""
    prefixes = tuple(f"{path}." for path in (*allowed, "status", "ready"))
    return [path for path in _differences(before, after, "") if not f"{path}.".startswith(prefixes)]


def _differences(before: Any, after: Any, path: str) -> Iterator[str]:
    if before == after:
        return
    if not all(side is None or isinstance(side, dict) for side in (before, after)):
        yield path
        return
    before, after = before or {}, after or {}
    for key in before | after:
        yield from _differences(before.get(key), after.get(key), f"{path}.{key}" if path else key)
