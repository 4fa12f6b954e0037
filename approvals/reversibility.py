"""Whether a step can be undone, and what is lost for good if it cannot."""

import copy
from typing import Any

import orjson

from approvals.changes import Change
from approvals.classification import LAST_APPLIED_PATH, verbs_of
from approvals.plan import Plan, Step
from cluster.kinds import ROLLING
from cluster.masking import LAST_APPLIED
from cluster.objects import controller_of, dig
from cluster.operations import Delete, Evict, Exec, Patch
from core.secret_names import MARKER
from core.values import Json
from core.wording import series

_HOLDERS = {
    "Namespace": "and everything in it",
    "CustomResourceDefinition": "and every object of its kind",
    "PersistentVolumeClaim": "and its hold on a volume",
    "PersistentVolume": "and its link to the storage",
}


def no_undo(step: Step) -> str:
    """Return why the step cannot be undone; empty if it can."""
    operation = step.operation
    if isinstance(operation, Exec):
        return "a command cannot be taken back"
    if isinstance(operation, Delete | Evict) and step.before and controller_of(step.before):
        return "its controller replaces it"
    if loss(step):
        return "what it loses cannot be brought back"
    if _overwritten(step):
        return "it overwrites a hidden value; roll back to restore that"
    if isinstance(operation, Patch) and operation.subresource in ("status", "approval"):
        return f"a change of {operation.subresource} cannot be taken back"
    return "a restart cannot be taken back" if verbs_of(step) == ("restart",) else ""


def loss(step: Step) -> str:
    """Return what the step destroys for good, such as "deletes PVC orders-db, 200Gi"; empty if nothing."""
    target = step.operation.target
    if step.loss or step.before is None:
        return step.loss
    if isinstance(step.operation, Delete | Evict):
        if target.kind in _HOLDERS:
            return f"deletes {target} {_HOLDERS[target.kind]}"
        hidden = not controller_of(step.before) and has_hidden(without_hidden_record(step.before))
        return f"deletes {target}, whose hidden values I cannot restore" if hidden else ""
    in_history = ("spec", "template") if target.kind in ROLLING else None
    fields = [change.field for change in _overwritten(step) if change.path[:2] != in_history]
    return f"loses the hidden value of {series(fields, limit=4)} in {target}" if fields else ""


def losses(plan: Plan) -> list[str]:
    """Return what the plan destroys for good. If there is anything, its approver is asked twice."""
    return list(dict.fromkeys(filter(None, map(loss, plan.steps))))


def has_hidden(value: Any) -> bool:
    return bool(MARKER.search(orjson.dumps(value).decode()))


def without_hidden_record(obj: Json) -> Json:
    """Return the object without kubectl's last-applied annotation, if that holds masked values."""
    if not has_hidden(dig(obj, *LAST_APPLIED_PATH)):
        return obj
    obj = copy.deepcopy(obj)
    del obj["metadata"]["annotations"][LAST_APPLIED]
    return obj


def _overwritten(step: Step) -> list[Change]:
    return [change for change in step.changes if change.path != LAST_APPLIED_PATH and has_hidden(change.before)]
