"""Detects that a step's change has since been reverted, and by whom."""

from collections.abc import Iterator
from typing import Any

from approvals.changes import Change, value_at
from approvals.classification import LAST_APPLIED_PATH
from approvals.description import field_label
from approvals.plan import Outcome, Step
from approvals.reversibility import has_hidden
from cluster.objects import controller_of, dig
from core.values import Json
from core.wording import series, shorten

_SHORT_LIVED = ("Pod", "Job", "CertificateSigningRequest", "Event")


def reverted(step: Step, outcome: Outcome, now: Json | None) -> str:
    """Return a phrase that says how the step was reverted, and by whom; empty while its effect stands."""
    target = step.operation.target
    if step.after is None:
        expected = target.kind == "Pod" or controller_of(step.before or {"metadata": {}})
        back = now and now["metadata"]["uid"] != step.uid and not expected
        return f"{target.name} was created again{_by(now, ())}" if now and back else ""
    if now is None or (step.uid or outcome.uid) not in (None, now["metadata"]["uid"]):
        gone = f"{target.name} has been {'replaced' + _by(now, ()) if now else 'deleted'} since"
        return "" if target.kind in _SHORT_LIVED else gone
    lost = [change for change in step.changes if _is_lost(change, now)]
    if not lost:
        return ""
    value, labels = value_at(now, lost[0].path), [field_label(step, change) for change in lost]
    verb = "put back" if value == lost[0].before else "changed again"
    shown = f", to {shorten(str(value), 80)}" if len(lost) == 1 and isinstance(value, str | int) else ""
    return f"{target.name}: {series(labels, limit=3)} {verb}{_by(now, lost[0].path)}{shown}"


def _is_lost(change: Change, now: Json) -> bool:
    """Return whether the change is gone from `now`. Controllers add to lists, so a list must be back exactly."""
    value = value_at(now, change.path)
    if change.path == LAST_APPLIED_PATH or change.path[0] == "status":
        return False
    if change.path == ("spec", "replicas") and value is None:  # a custom resource keeps them elsewhere
        return False
    exact = isinstance(change.after, dict | list) or has_hidden(change.after)
    return bool(value == change.before if exact else value != change.after)


def _by(obj: Json, path: tuple[str, ...]) -> str:
    """Return " by MANAGER" for the field's last writer, or the object's if the field has none; else empty."""
    entries = [
        each for each in dig(obj, "metadata", "managedFields", default=()) if each.get("subresource") != "status"
    ]
    depths = [max(_owned_depths(each.get("fieldsV1") or {}, path), default=0) for each in entries]
    owners = [each for each, depth in zip(entries, depths, strict=True) if depth == max(depths)]
    latest = max(reversed(owners), key=lambda each: each.get("time") or "", default=None)
    return f" by {latest['manager']}" if latest and latest.get("manager") else ""


def _owned_depths(fields: dict[str, Any], path: tuple[str, ...], depth: int = 0) -> Iterator[int]:
    """Yield how far down the path a manager owns. One whose keys were all taken over still owns their map."""
    if not path or not fields:
        yield depth
        return
    key = path[0]
    for name, below in fields.items():
        if name == f"f:{key}" or (key.startswith("[") and f'"name":"{key[1:-1]}"' in name):
            yield from _owned_depths(below, path[1:], depth + 1)
