"""The Gateway API: classes, the attachment of routes, and references across namespaces."""

from collections.abc import Iterator

from cluster.objects import dig, named, namespace_of
from cluster.relations import backends
from cluster.selectors import selects
from core.ref import Ref
from core.values import Json
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank
from tool_store.diagnosis.verdicts import CLEAR, NotChecked, Verdict

_SYMPTOM = "Not reachable"


def gateway_class(case: Case, gateway: Json) -> Iterator[Verdict]:
    name = gateway["spec"]["gatewayClassName"]
    if case.snapshot.lacks("GatewayClass", name):
        hint = case.snapshot.nearest("GatewayClass", name)
        text = f"GatewayClass {name} does not exist, so no controller serves {named(gateway)}.{hint}"
        yield Cause("missing", Rank.UNREACHABLE, case.snapshot.ref("GatewayClass", name), text, symptom=_SYMPTOM)
    yield from case.follow([case.snapshot.get("GatewayClass", name)])
    yield CLEAR


def parents(case: Case, route: Json) -> Iterator[Verdict]:
    for parent in dig(route, "spec", "parentRefs", default=()):
        name, namespace = parent["name"], parent.get("namespace") or namespace_of(route)
        if parent.get("kind", "Gateway") != "Gateway":
            yield NotChecked()
            continue
        if case.snapshot.lacks("Gateway", name, namespace):
            text = f"Gateway {name} does not exist in {namespace}, so {named(route)} is attached to nothing."
            yield Cause(
                "missing", Rank.UNREACHABLE, case.snapshot.ref("Gateway", name, namespace), text, symptom=_SYMPTOM
            )
        elif gateway := case.snapshot.get("Gateway", name, namespace):
            listeners = [
                each
                for each in gateway["spec"].get("listeners") or ()
                if parent.get("sectionName") in (None, each["name"])
            ]
            if not any(_admits(case, gateway, listener, route) for listener in listeners):
                why = (
                    f"admits no routes from {namespace_of(route)}"
                    if listeners
                    else f"has no listener {parent.get('sectionName')}"
                )
                text = f"{named(route)} cannot attach to {named(gateway)}, which {why}."
                yield Cause("not-attached", Rank.UNREACHABLE, Ref.of(route), text, symptom=_SYMPTOM)
            yield from case.follow([gateway])
            yield CLEAR


def grants(case: Case, route: Json) -> Iterator[Verdict]:
    own = namespace_of(route)
    for backend in backends(route):
        if backend.namespace == own or not case.snapshot.sees("ReferenceGrant", backend.namespace):
            continue
        specs = [each["spec"] for each in case.snapshot.all("ReferenceGrant", backend.namespace)]
        ours = [
            spec
            for spec in specs
            if any((each["kind"], each["namespace"]) == (route["kind"], own) for each in spec["from"])
        ]
        if not any(
            each["kind"] == "Service" and each.get("name") in (None, backend.name)
            for spec in ours
            for each in spec["to"]
        ):
            text = (
                f"{named(route)} sends traffic to Service {backend.name} in {backend.namespace}, and no "
                "ReferenceGrant there allows it."
            )
            yield Cause("no-grant", Rank.UNREACHABLE, Ref.of(route), text, symptom=_SYMPTOM)
    yield CLEAR


def _admits(case: Case, gateway: Json, listener: Json, route: Json) -> bool:
    allowed = dig(listener, "allowedRoutes", "namespaces", default={})
    if allowed.get("from") == "Selector":
        namespace = case.snapshot.whole("Namespace", namespace_of(route))
        return namespace is None or selects(allowed.get("selector") or {}, namespace["metadata"]["labels"])
    return allowed.get("from") == "All" or namespace_of(route) == namespace_of(gateway)
