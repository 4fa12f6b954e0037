"""Asks the API server what an operation would do, and tells whether that is still what was shown."""

from approvals.changes import changes, essence
from approvals.classification import verb_of
from approvals.plan import Step
from cluster.errors import Conflict
from cluster.operations import Apply, Create, Delete, Evict, Exec, Operation, Patch, Target
from cluster.revisions import revision_of, revisions
from cluster.writer import Writer
from core.errors import KubehandError
from core.values import Json
from core.wording import series

ATTEMPTS = 8  # status updates move an object's resourceVersion, several times a second during a rollout


class Stale(KubehandError):
    """The cluster no longer matches the preview."""


def preview(writer: Writer, operation: Operation, earlier: list[Step]) -> Step:
    """`earlier` are the steps before it in the same plan, whose effects no dry run can see."""
    if isinstance(operation, Create | Apply) and (creator := _waits_for(operation.target, earlier)):
        untested = f"it needs {creator}, which this plan creates"
        return Step(operation=operation, after=essence(_named(operation)), untested=untested)
    step, current = _look(writer, operation)
    if current and isinstance(operation, Patch) and operation.copied_from and verb_of(operation) == "rollback":
        source = operation.copied_from
        goal = revision_of(writer.reader.get(source.kind, source.name, source.namespace))
        return step.model_copy(update={"revisions": (revisions(writer.reader, current)[-1].number, goal.number)})
    return step


def recheck(writer: Writer, step: Step) -> Json | None:
    """The target as it is now, provided that the operation would still do what was shown.

    An edit is dry-run again and must change the same fields from the same values. That also catches a field that the
    operation sets to what it then was, and which someone has changed since.
    """
    operation, target = step.operation, step.operation.target
    current = writer.current(operation)
    _require_same_object(step, current)
    if current is None or isinstance(operation, Exec | Evict | Create):
        return current
    if isinstance(operation, Delete):
        moved = [each.field for each in changes(step.before, essence(current)) if each.path[0] != "metadata"]
    else:
        now, current = _look(writer, operation, current)
        _require_same_object(step, current)
        shown, found = ({each.field: each.before for each in one.changes} for one in (step, now))
        moved = [field for field in {**shown, **found} if shown.get(field, ...) != found.get(field, ...)]
    if moved:
        raise Stale(f"{target} has changed since the preview: {series(moved, most=3)}.")
    return current


def _require_same_object(step: Step, current: Json | None) -> None:
    uid = current["metadata"]["uid"] if current else None
    if uid != step.uid:
        event = "was deleted" if uid is None else "was created by someone else" if step.uid is None else "was replaced"
        raise Stale(f"{step.operation.target} {event} after the preview.")


def _look(writer: Writer, operation: Operation, current: Json | None = None) -> tuple[Step, Json | None]:
    for _ in range(ATTEMPTS):
        current = current or writer.current(operation)
        try:
            return _dry_run(writer, operation, current), current
        except Conflict:
            current = None
    raise KubehandError(f"{operation.target} is changing too fast to preview; try again in a moment.")


def _dry_run(writer: Writer, operation: Operation, current: Json | None) -> Step:
    target = operation.target
    if current is None and not isinstance(operation, Create | Apply):
        resource = writer.reader.discovery.of(target.api_version, target.kind)
        raise writer.reader.missing(resource, target.name, target.namespace)
    with_status = isinstance(operation, Patch) and operation.subresource in ("status", "approval")
    uid, before = (current["metadata"]["uid"], essence(current, with_status)) if current else (None, None)
    if isinstance(operation, Exec):
        return Step(operation=operation, uid=uid, untested="a command cannot be tried without running it")
    result = writer.dry_run(operation, current)
    after = essence(result, with_status) if result else None
    differences = tuple(changes(before, after)) if before and after else ()
    return Step(operation=operation, uid=uid, before=before, after=after, changes=differences)


def _waits_for(target: Target, earlier: list[Step]) -> Target | None:
    for step in earlier:
        made = step.operation.target
        if step.uid is None and made.kind == "Namespace" and made.name == target.namespace:
            return made
    return None


def _named(operation: Create | Apply) -> Json:
    target = operation.target
    metadata = {**(operation.body.get("metadata") or {}), "name": target.name, "namespace": target.namespace}
    return {**operation.body, "metadata": metadata}
