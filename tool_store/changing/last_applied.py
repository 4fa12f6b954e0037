"""Applies to an object that `kubectl apply` manages, the way kubectl does.

A server-side apply removes only the fields that Kubehand itself applied before. kubectl instead keeps the manifest it
last applied in an annotation, and removes what has since been taken out of it. Where that annotation exists, this
builds the same three-way patch, and keeps the annotation current so that the two can take turns.
"""

from typing import Any

import orjson

from cluster.masking import LAST_APPLIED
from cluster.objects import dig
from cluster.operations import Patch, Target
from core.redaction import MARKER
from core.values import Json
from tool_store.reading.schemas import Schema


def last_applied(live: Json) -> Json | None:
    """`None` also for a Secret, whose annotation is hidden whole."""
    try:
        previous = orjson.loads(dig(live, "metadata", "annotations", LAST_APPLIED, default=""))
    except orjson.JSONDecodeError:
        return None
    return previous if isinstance(previous, dict) else None


def three_way(previous: Json, manifest: Json, live: Json, schema: Schema) -> Patch:
    annotations = dig(manifest, "metadata", "annotations", default={})
    annotations = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
    manifest = {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}
    previous = {key: value for key, value in previous.items() if key != "status"}
    strategic = schema.takes_strategic_patches
    body = _patch(previous, manifest, live, schema if strategic else Schema({}, {}))
    for key in ("uid", "resourceVersion", "generation", "creationTimestamp"):
        body["metadata"].pop(key, None)
    if _recorded(previous) != _recorded(manifest):
        body["metadata"]["annotations"][LAST_APPLIED] = _recorded(manifest)
    return Patch(target=Target.of(live), style="strategic" if strategic else "merge", body=body)


def _recorded(manifest: Json) -> str:
    """Only its keys decide what is removed, so a secret value need not be copied into it."""
    return MARKER.sub("***", orjson.dumps(manifest, option=orjson.OPT_SORT_KEYS).decode()) + "\n"


def _patch(previous: Any, wanted: Json, live: Any, schema: Schema) -> Json:
    previous = previous if isinstance(previous, dict) else {}
    patch: Json = {key: None for key in previous if key not in wanted}
    for key, value in wanted.items():
        field, old, now = schema.field(key), previous.get(key), dig(live, key)
        merged = "merge" in field.node.get("x-kubernetes-patch-strategy", "")
        if isinstance(value, dict):
            patch[key] = _patch(old, value, now, field)
        elif isinstance(value, list) and merged and (by := field.node.get("x-kubernetes-patch-merge-key")):
            patch[key] = _merged_list(_keyed(old, by), value, _keyed(now, by), field, by)
        else:
            patch[key] = value
            if merged and isinstance(value, list) and isinstance(old, list):
                patch[f"$deleteFromPrimitiveList/{key}"] = [each for each in old if each not in value]
    # A union, such as a volume's source: setting one member clears the others, even those that were defaults.
    is_union = "retainKeys" in schema.node.get("x-kubernetes-patch-strategy", "")
    if is_union and live and wanted and (len(patch) > len(wanted) or not _within(wanted, live)):
        patch["$retainKeys"] = sorted(key for key, value in wanted.items() if value is not None)
    return patch


def _merged_list(previous: Json, wanted: list[Any], live: Json, schema: Schema, by: str) -> list[Any]:
    kept = [
        _patch(previous.get(str(item.get(by))), item, live.get(str(item.get(by))), schema)
        if isinstance(item, dict)
        else item
        for item in wanted
    ]
    still = _keyed(wanted, by)
    return kept + [{by: item[by], "$patch": "delete"} for key, item in previous.items() if key not in still]


def _keyed(items: Any, by: str) -> Json:
    return {str(item[by]): item for item in items if dig(item, by) is not None} if isinstance(items, list) else {}


def _within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    return bool(part == whole)
