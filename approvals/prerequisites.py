"""Steps that cannot be dry-run, because they need an object that an earlier step of the same plan creates."""

from collections.abc import Iterator, Sequence

from approvals.plan import Step
from cluster.objects import dig, pod_spec
from core.ref import Ref
from core.values import Json


def definition_of(target: Ref, earlier: Sequence[Step]) -> Step | None:
    """Return the earlier step that creates the CustomResourceDefinition of the target's kind, if there is one."""
    wanted = (target.api_version.rpartition("/")[0], target.kind)
    for step in _creations(earlier, "CustomResourceDefinition"):
        if (dig(step.after, "spec", "group"), dig(step.after, "spec", "names", "kind")) == wanted:
            return step
    return None


def home_of(target: Ref, earlier: Sequence[Step]) -> Ref | None:
    """Return the target's CustomResourceDefinition or namespace, if an earlier step creates it."""
    namespaces = (step for step in _creations(earlier, "Namespace") if step.operation.target.name == target.namespace)
    step = definition_of(target, earlier) or next(namespaces, None)
    return step.operation.target if step else None


def named_by(target: Ref, manifest: Json, refusal: str, earlier: Sequence[Step]) -> Ref | None:
    """Return the object that an earlier step creates, if the server refused this dry run for the lack of it."""
    if not ("not found" in refusal or "was found" in refusal):
        return None
    for kind, name in _references({**manifest, "kind": target.kind}):
        for made in (step.operation.target for step in _creations(earlier, kind)):
            if made.name == name and made.name in refusal and made.namespace in ("", target.namespace):
                return made
    return None


def _references(body: Json) -> Iterator[tuple[str, object]]:
    yield str(dig(body, "roleRef", "kind")), dig(body, "roleRef", "name")
    for kind, field in (
        ("ServiceAccount", "serviceAccountName"),
        ("PriorityClass", "priorityClassName"),
        ("RuntimeClass", "runtimeClassName"),
    ):
        yield kind, dig(pod_spec(body), field)


def _creations(steps: Sequence[Step], kind: str) -> Iterator[Step]:
    return (step for step in steps if step.uid is None and step.operation.target.kind == kind)
