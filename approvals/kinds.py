"""Every name by which a rule may know a kind. A plan keeps them, so that judging it again needs no cluster."""

from collections.abc import Iterable, Sequence

from approvals.plan import Step
from approvals.prerequisites import definition_of
from approvals.steps.handler import handler_of
from cluster.discovery import Discovery, Resource
from cluster.objects import dig
from cluster.ownership import AUTOSCALERS
from core.ref import Ref
from core.values import Json


def names_of(discovery: Discovery, target: Ref, earlier: Sequence[Step] = ()) -> tuple[str, ...]:
    if definition := definition_of(target, earlier):
        return _defined_by(definition.after)
    return served_names(discovery.of(target.api_version, target.kind))


def contents_of(discovery: Discovery, step: Step) -> tuple[tuple[str, ...], ...]:
    """Return the names of other kinds that the step acts on: a namespace's or CRD's objects, what it autoscales."""
    kind, deletes = step.operation.target.kind, handler_of(step).removes
    if deletes and kind == "CustomResourceDefinition":
        return (_defined_by(step.before),)
    if deletes and kind == "Namespace":
        found = [each for each in discovery.resources(fresh=True) if each.namespaced and "delete" in each.verbs]
    elif kind in AUTOSCALERS:
        scaled = dig(step.after, "spec", "scaleTargetRef", "kind", default="Deployment")
        found = [each for each in discovery.resources() if step.after and each.kind == scaled]
    else:
        found = []
    return tuple(dict.fromkeys(map(served_names, found)))


def served_names(resource: Resource) -> tuple[str, ...]:
    return _spellings([resource.kind, *resource.names], resource.group)


def _defined_by(definition: Json | None) -> tuple[str, ...]:
    names = dig(definition, "spec", "names", default={})
    plain = [names.get("kind"), names.get("plural"), names.get("singular"), *names.get("shortNames", ())]
    return _spellings(filter(None, plain), dig(definition, "spec", "group", default=""))


def _spellings(names: Iterable[str], group: str) -> tuple[str, ...]:
    plain = list(dict.fromkeys(name.lower() for name in names))
    return (*plain, *(f"{name}.{group}" for name in plain if group))
