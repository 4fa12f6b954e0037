"""Asks the API server what an operation would do, and tells whether that is still what was shown."""

import copy

from approvals.changes import changes, normalise
from approvals.classification import verb_of
from approvals.kinds import contents_of, names_of
from approvals.plan import Step
from approvals.prerequisites import home_of, named_by
from cluster.errors import ClusterError, Conflict, Forbidden, OutOfScope
from cluster.health import assess
from cluster.masking import Masker
from cluster.objects import dig, pod_spec
from cluster.operations import Apply, Create, Delete, Evict, Exec, Operation, Patch
from cluster.revisions import revision_of, revisions
from cluster.writer import Writer
from core.errors import KubehandError
from core.redaction import Redactor
from core.ref import Ref
from core.values import Json
from core.wording import series

ATTEMPTS = 8  # status updates move an object's resourceVersion, several times a second during a rollout


class Stale(KubehandError):
    """The cluster no longer matches the preview."""


def preview(writer: Writer, operation: Operation, earlier: list[Step], redactor: Redactor) -> Step:
    """Dry-run an operation and return it as a step. `earlier` are the plan's steps before it, which have not run."""
    discovery, target = writer.reader.discovery, operation.target
    step = _preview(writer, operation, earlier, redactor)
    names = {"kind_names": names_of(discovery, target, earlier), "contents": contents_of(discovery, step)}
    return step.but(**names)


def _preview(writer: Writer, operation: Operation, earlier: list[Step], redactor: Redactor) -> Step:
    reader, target = writer.reader, operation.target
    if isinstance(operation, Create | Apply) and (needed := home_of(target, earlier)):
        if not reader.scope.allows(target.namespace):
            raise OutOfScope(f"This channel is limited to {series(reader.scope.namespaces)}; {target} is not.", 403)
        return _untested(operation, needed, redactor, valid=_is_valid_elsewhere(writer, operation))
    try:
        step, current = _look(writer, operation)
    except ClusterError as error:
        needed = named_by(operation, str(error), earlier)
        if needed and isinstance(operation, Create | Apply) and writer.current(operation) is None:
            return _untested(operation, needed, redactor)
        raise
    if isinstance(operation, Exec):
        _require_exec_rights(writer, target)
    if current and pod_spec(current) and (health := assess(current)):
        step = step.but(health=health.brief, unwell=health.state != "ready")
    if current and isinstance(operation, Patch) and operation.copied_from and verb_of(operation) == "rollback":
        source = operation.copied_from
        goal = revision_of(reader.get(source.kind, source.name, source.namespace))
        return step.but(revisions=(revisions(reader, current)[-1].number, goal.number))
    return step


def recheck(writer: Writer, step: Step) -> Json | None:
    """Return the target as it is now, provided that the operation would still do what was shown.

    An edit is dry-run again and must change the same fields from the same values. That also catches a field that the
    operation sets to what it then was, and which someone has changed since.
    """
    operation, target = step.operation, step.operation.target
    current = writer.current(operation)
    _require_same_object(step, current)
    if current is None or isinstance(operation, Exec | Evict | Create):
        return current
    if isinstance(operation, Delete):
        moved = [each.field for each in changes(step.before, normalise(current)) if each.path[0] != "metadata"]
    else:
        now, current = _look(writer, operation, current)
        _require_same_object(step, current)
        shown, found = ({each.field: each.before for each in one.changes} for one in (step, now))
        moved = [field for field in {**shown, **found} if shown.get(field, ...) != found.get(field, ...)]
    if moved:
        raise Stale(f"{target} has changed since the preview: {series(moved, limit=3)}.")
    return current


def compared(operation: Operation, current: Json | None, result: Json | None) -> tuple[Json | None, Json | None]:
    """Return the object before and after, normalised. Status is left out unless the write itself sets it."""
    given = dig(getattr(operation, "body", None), "status")
    with_status = bool(result) and (
        dig(current, "status") != dig(result, "status") if current else given and given == dig(result, "status")
    )
    return current and normalise(current, bool(with_status)), result and normalise(result, bool(with_status))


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
    uid, result, untested = current["metadata"]["uid"] if current else None, None, ""
    if isinstance(operation, Exec):
        return Step(operation=operation, uid=uid, untested="a command cannot be tried without running it")
    try:
        result = writer.dry_run(operation, current)
    except ClusterError as error:
        if not (isinstance(operation, Evict) and error.status == 429 and "disruption budget" in str(error)):
            raise
        untested = "a disruption budget blocks the eviction now, and the plan stops there if it still does"
    before, after = compared(operation, current, result)
    differences = tuple(changes(before, after)) if before and after else ()
    return Step(operation=operation, uid=uid, before=before, after=after, changes=differences, untested=untested)


def _require_exec_rights(writer: Writer, pod: Ref) -> None:
    """Raise unless exec is allowed. It stands in for a dry run, which a command cannot have."""
    attributes = {"resource": "pods", "subresource": "exec", "namespace": pod.namespace, "name": pod.name}
    if not writer.reader.may({**attributes, "verb": "get"}):
        cluster = writer.reader.cluster
        raise Forbidden(f"{cluster}: exec in {pod} is forbidden; it takes `get` and `create` on pods/exec.", 403)


def _untested(operation: Create | Apply, needed: Ref, redactor: Redactor, valid: bool = False) -> Step:
    after = normalise(Masker(redactor).mask(_named(operation)), keep_status=True)
    checked = "; its fields are valid" if valid else ""
    return Step(operation=operation, after=after, untested=f"it needs {needed}, which this plan creates{checked}")


def _is_valid_elsewhere(writer: Writer, operation: Create | Apply) -> bool:
    """Return whether it passes a dry run in `default`. Raises only for what would be wrong in any namespace."""
    target = operation.target.but(namespace="default")
    try:
        writer.dry_run(Create(target=target, body=_named(operation.but(target=target))), None)
    except ClusterError as error:
        if error.status in (400, 422) and "admission" not in str(error).lower():
            raise KubehandError(f"{operation.target} is not valid. {error}") from None
        return False
    return True


def _named(operation: Create | Apply) -> Json:
    target, body = operation.target, copy.deepcopy(operation.body)
    place = {"name": target.name, **({"namespace": target.namespace} if target.namespace else {})}
    named = {"apiVersion": target.api_version, "kind": target.kind}
    return {**named, **body, **named, "metadata": {**(body.get("metadata") or {}), **place}}
