"""Tells whether a step's effect can be seen on its target."""

from approvals.changes import value_at
from approvals.plan import Step
from cluster.operations import Delete, Evict, Exec
from core.values import Json


def has_taken_effect(step: Step, current: Json | None) -> bool:
    if isinstance(step.operation, Exec):
        return False
    if isinstance(step.operation, Delete | Evict):
        return current is None or current["metadata"]["uid"] != step.uid or "deletionTimestamp" in current["metadata"]
    if current is None or step.uid not in (None, current["metadata"]["uid"]):
        return False
    return all(value_at(current, change.path) == change.after for change in step.changes)
