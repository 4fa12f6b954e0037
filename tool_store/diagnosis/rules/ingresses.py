"""Ingresses and routes whose backends or class are not there."""

import re
from collections.abc import Iterator

from approvals.fixes import SuggestedFix
from cluster.objects import dig, name_of, named, namespace_of
from cluster.relations import Backend, backends
from core.ref import Ref
from core.values import Json
from core.wording import did_you_mean, nearest, series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, present, quote
from tool_store.diagnosis.fixes import patch
from tool_store.diagnosis.rules.services import is_empty
from tool_store.diagnosis.verdicts import CLEAR, NotChecked, Verdict

_SYMPTOM = "Not reachable"
_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"
_SHARING = re.compile(r"canary|/conditions\.|listen-ports|entrypoints|predicate")
_ACTION = "use-annotation"  # the port by which the AWS controller marks a backend that is no Service


def backend_services(case: Case, route: Json) -> Iterator[Verdict]:
    for backend in backends(route):
        service = case.snapshot.get("Service", backend.name, backend.namespace)
        yield CLEAR if service and not is_empty(case.snapshot, service) else NotChecked()
        if service:
            yield from _wrong_port(case, route, backend, service)
            yield from case.follow([service])
        elif backend.port != _ACTION and case.snapshot.sees("Service", backend.namespace):
            names = [name_of(each) for each in case.snapshot.all("Service", backend.namespace)]
            text = (
                f"{named(route)} sends traffic to Service {backend.name}, which does not "
                f"exist.{did_you_mean(backend.name, names)}"
            )
            close = nearest(backend.name, names)
            fix = _repoint(case, route, backend, f"Route to {close[0]}", "name", close[0]) if len(close) == 1 else None
            # Where there is an obvious typo, the route is what needs the edit.
            culprit = Ref.of(route) if close else case.snapshot.ref("Service", backend.name, backend.namespace)
            step = "Create the Service, or correct the backend."
            yield Cause(
                f"backend-{backend.name}" if close else "missing",
                Rank.UNREACHABLE,
                culprit,
                text,
                present(case.elsewhere(case.snapshot.ref("Service", backend.name, backend.namespace))),
                _SYMPTOM,
                next_step=step,
                fixes=present(fix),
            )


def ingress_class(case: Case, ingress: Json) -> Iterator[Verdict]:
    name, classes = dig(ingress, "spec", "ingressClassName"), case.snapshot.all("IngressClass")
    annotated = dig(ingress, "metadata", "annotations", "kubernetes.io/ingress.class")
    if annotated or dig(ingress, "status", "loadBalancer", "ingress") or not case.snapshot.sees("IngressClass"):
        return
    names = [name_of(each) for each in classes]
    if name in names:
        yield CLEAR
    elif name:
        text = f"IngressClass {name} does not exist, and no controller has given {named(ingress)} an address."
        evidence = f"The cluster has {series(names)}" if names else "The cluster has no ingress classes"
        step = "Install its controller, or correct ingressClassName."
        yield Cause(
            "missing",
            Rank.DEGRADED,
            case.snapshot.ref("IngressClass", name),
            text,
            (evidence,),
            _SYMPTOM,
            next_step=step,
        )
    elif not name and not any(dig(each, "metadata", "annotations", _DEFAULT_CLASS) == "true" for each in classes):
        text = f"{named(ingress)} names no class and there is no default one, so it may not be served."
        yield Cause("no-class", Rank.ADVICE, Ref.of(ingress), text)


def rivals(case: Case, ingress: Json) -> Iterator[Cause]:
    """Report an Ingress whose host and path an older one already has. Controllers serve only one of them."""
    index = case.snapshot.grouped("Ingress", _claims, namespace_of(ingress))
    for claim, service in _claims(ingress).items():
        first = min(index.get(claim) or [ingress], key=lambda each: each["metadata"]["creationTimestamp"])
        if (other := _claims(first)[claim]) != service:
            text = (
                f"{named(ingress)} sends {quote(claim[1])} to Service {service}, but {named(first)} already "
                f"sends it to {other}, and only one of them is served."
            )
            step = "Remove that path from one of them."
            yield Cause("rival", Rank.DEGRADED, Ref.of(ingress), text, symptom=_SYMPTOM, next_step=step)


def _claims(ingress: Json) -> dict[tuple[str, str, str], str]:
    """Return the Service for each class, host with path, and path type; none if annotations allow sharing them."""
    notes = dig(ingress, "metadata", "annotations", default={})
    if any(_SHARING.search(key) for key in notes):
        return {}
    served_by = dig(ingress, "spec", "ingressClassName") or notes.get("kubernetes.io/ingress.class", "")
    return {
        (served_by, rule["host"] + path.get("path", ""), path.get("pathType", "")): service
        for rule in dig(ingress, "spec", "rules", default=())
        for path in dig(rule, "http", "paths", default=())
        if rule.get("host") and (service := dig(path, "backend", "service", "name"))
    }


def _wrong_port(case: Case, route: Json, backend: Backend, service: Json) -> Iterator[Cause]:
    ports = service["spec"].get("ports") or []
    if backend.port is None or not ports or any(backend.port in (each["port"], each.get("name")) for each in ports):
        return
    served = series([str(each["port"]) for each in ports])
    text = f"{named(route)} sends traffic to port {backend.port} of {named(service)}, which serves only {served}."
    value = {"number": ports[0]["port"]} if route["kind"] == "Ingress" else ports[0]["port"]
    fix = _repoint(case, route, backend, f"Route to port {served}", "port", value) if len(ports) == 1 else None
    yield Cause(f"backend-{backend.name}", Rank.UNREACHABLE, Ref.of(route), text, symptom=_SYMPTOM, fixes=present(fix))


def _repoint(case: Case, route: Json, backend: Backend, label: str, field: str, value: object) -> SuggestedFix:
    steps = [
        {"op": "replace", "path": f"{path}/{field}", "value": value}
        for path in _paths_to(route["spec"], "/spec", backend)
    ]
    return patch(case, label, route, steps, "json")


def _paths_to(value: object, path: str, backend: Backend) -> Iterator[str]:
    if isinstance(value, dict) and (path.endswith("/service") or path.rpartition("/")[0].endswith("/backendRefs")):
        port = value.get("port")
        if value.get("name") == backend.name and backend.port in (port, dig(port, "number"), dig(port, "name")):
            yield path
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths_to(inner, f"{path}/{key}", backend)
