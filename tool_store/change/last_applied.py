"""Applies to an object that `kubectl apply` manages, the way kubectl does.

A server-side apply removes only the fields that Kubehand itself applied before. kubectl instead keeps the manifest it
last applied in an annotation, and removes what has since been taken out of it. Where that annotation exists, this
builds the same three-way patch, and keeps the annotation current so that the two can take turns.

A Secret's `stringData` is stored as `data`, where neither kind of apply looks for it, so a key that is taken out of it
would stay. Here a key goes whichever of the two fields it was applied in.
"""

from typing import Any

import orjson

from cluster.masking import LAST_APPLIED, OMITTED, SECRET_FIELDS
from cluster.objects import dig
from cluster.operations import FIELD_MANAGER, Patch
from cluster.schemas import Schema
from core.ref import Ref
from core.secret_names import MARKER
from core.values import Json
from core.vault import Vault


def last_applied(live: Json) -> Json | None:
    """Return the manifest in kubectl's annotation, with its secret values masked; `None` if there is none."""
    try:
        previous = orjson.loads(dig(live, "metadata", "annotations", LAST_APPLIED, default=""))
    except orjson.JSONDecodeError:
        return None
    return previous if isinstance(previous, dict) else None


def is_secret(obj: Json) -> bool:
    return (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Secret")


def secret_keys(secret: Json) -> set[str]:
    """Return the keys that a Secret's manifest gives a value, in either field."""
    fields = (entries for field in SECRET_FIELDS if isinstance(entries := secret.get(field), dict))
    return {key for entries in fields for key, value in entries.items() if value is not None}


def applied_to_secret(live: Json) -> Json:
    """Return the last-applied manifest, with the keys, labels and annotations that Kubehand applied server-side."""
    applied = last_applied(live) or {}
    for entry in dig(live, "metadata", "managedFields", default=()):
        if (entry.get("manager"), entry.get("operation")) != (FIELD_MANAGER, "Apply"):
            continue
        for *parents, field in (("data",), ("stringData",), ("metadata", "labels"), ("metadata", "annotations")):
            owned = dig(entry, "fieldsV1", *(f"f:{each}" for each in (*parents, field)), default={})
            if keys := {key[2:]: OMITTED for key in owned if key.startswith("f:") and key[2:] != LAST_APPLIED}:
                holder = applied.setdefault("metadata", {}) if parents else applied
                holder[field] = keys | (holder.get(field) or {})
    return applied


def three_way(previous: Json, manifest: Json, live: Json, schema: Schema, vault: Vault) -> Patch:
    annotations = dig(manifest, "metadata", "annotations", default={})
    annotations = {key: value for key, value in annotations.items() if key != LAST_APPLIED}
    manifest = {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}
    previous = {key: value for key, value in previous.items() if key != "status"}
    strategic = schema.takes_strategic_patches
    body = _patch(previous, manifest, live, schema if strategic else Schema({}, {}))
    for key in ("uid", "resourceVersion", "generation", "creationTimestamp"):
        body["metadata"].pop(key, None)
    if is_secret(live):
        _remove_keys(body, secret_keys(previous) - secret_keys(manifest), manifest)
    # The record is also replaced when only a hidden value differs, or it would keep the old one.
    if _text(previous) not in (_recorded(manifest), vault.as_hidden(_text(manifest))):
        body["metadata"]["annotations"][LAST_APPLIED] = _recorded(manifest)
    return Patch(target=Ref.of(live), style="strategic" if strategic else "merge", body=body)


def _remove_keys(patch: Json, removed: set[str], manifest: Json) -> None:
    """Remove these keys one by one from `data`, so that keys which others added stay, even if the field is left out."""
    for field in SECRET_FIELDS:
        patch.pop(field, None)
        if manifest.get(field):
            patch[field] = manifest[field]
    if removed and isinstance(data := patch.get("data", {}), dict):
        patch["data"] = data | dict.fromkeys(sorted(removed))


def _recorded(manifest: Json) -> str:
    """Return the text for the annotation. Only its keys decide what is removed, so secret values are left out."""
    if is_secret(manifest):
        given = {field: manifest[field] for field in SECRET_FIELDS if isinstance(manifest.get(field), dict)}
        manifest = manifest | {field: dict.fromkeys(entries, OMITTED) for field, entries in given.items()}
    return MARKER.sub(OMITTED, _text(manifest))


def _text(manifest: Json) -> str:
    return orjson.dumps(manifest, option=orjson.OPT_SORT_KEYS).decode() + "\n"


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
