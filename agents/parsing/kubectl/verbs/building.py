"""What the verbs that make a manifest from flags have in common."""

import re
from typing import Any

from core.errors import KubehandError
from core.values import Json
from core.wording import shorten

_REQUIREMENT = re.compile(r"(!?)([\w./-]++)(?:\s*+(==?|!=)\s*+([\w.-]*+)|\s++(in|notin)\s*+\(([^()]*+)\))?")


def manifest(api_version: str, kind: str, name: str, labels: Json | None = None, **fields: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": present(name=name, labels=labels), **present(**fields)}


def present(**fields: Any) -> Json:
    """Return the fields that are not empty. Zero is a value."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {}, ())}


def number_or_name(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else text


def selector_from(text: str) -> Json:
    """Return `app=web,tier in (a,b)` as a LabelSelector."""
    labels, expressions = {}, []
    for requirement in re.findall(r"(?>(?:\([^()]*+\)|[^,])+)", text):
        match = _REQUIREMENT.fullmatch(requirement.strip())
        if not match or (match[1] and (match[3] or match[5])):
            raise KubehandError(f'"{shorten(requirement, 60)}" is not a selector such as app=web or tier in (a,b).')
        absent, key, sign, value, membership, values = match.groups()
        if sign in ("=", "=="):
            labels[key] = value
        elif sign or membership:
            listed = [value] if sign else sorted(each.strip() for each in values.split(","))
            expressions.append({"key": key, "operator": "In" if membership == "in" else "NotIn", "values": listed})
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if absent else "Exists"})
    if not (labels or expressions):
        raise KubehandError("That selector is empty.")
    return present(matchLabels=labels, matchExpressions=expressions)
