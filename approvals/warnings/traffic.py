"""The path of a request, from a route to a Service's port to a container's, and the changes that cut it."""

from collections.abc import Iterator

from approvals.fixes import SuggestedFix
from approvals.warnings.context import Edit, Expected, PlanContext, WarningText, check, listed, pods_wanted
from approvals.warnings.selection import SELECTED, sees_workloads
from cluster import relations
from cluster.objects import containers, dig, name_of, named, namespace_of, pod_spec
from cluster.relations import ROUTE_KINDS, Backend, target_port
from cluster.snapshot import Snapshot
from core.values import Json
from core.wording import series


def _scales_to_zero(edit: Edit) -> bool:
    return edit.is_workload and edit.alters("spec", "replicas") and not pods_wanted(edit.after)


@check("Services", _scales_to_zero, ["Service", *SELECTED])
def no_pods_left(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        for service in relations.selecting(context.then, "Service", edit.after):
            behind = relations.selected_workloads(context.then, service)
            if sees_workloads(context, edit.namespace) and not any(map(pods_wanted, behind)):
                text, routes = f"{named(service)} will have no pods", relations.routes_to(context.then, service)
                yield (
                    f"{text}, so requests to it through {listed(routes)} will fail." if routes else Expected(f"{text}.")
                )


def _declared(workload: Json) -> list[Json]:
    return [port for container in containers(pod_spec(workload)) for port in container.get("ports") or ()]


def _moves_ports(edit: Edit) -> bool:
    if edit.kind == "Service":
        return bool(edit.after) and (not edit.before or edit.alters("spec", "ports") or edit.alters("spec", "selector"))
    return edit.retemplates and _declared(edit.before) != _declared(edit.after)


@check("ports", _moves_ports, ["Service", *SELECTED])
def ports(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        for service in (
            [edit.after] if edit.kind == "Service" else relations.selecting(context.then, "Service", edit.after)
        ):
            old = context.now.get("Service", name_of(service), edit.namespace)
            already, behind = (
                _unanswered(context.now, old) if old else [],
                relations.selected_workloads(context.then, service),
            )
            for target in _unanswered(context.then, service):
                if target not in already:
                    numbers = sorted({port["containerPort"] for each in behind for port in _declared(each)})
                    has = f"declares only {series([str(each) for each in numbers])}" if numbers else "has no such port"
                    text = f"{named(service)} sends traffic to port {target}, but {listed(behind)} {has}."
                    text += " That works only if it listens there all the same." * isinstance(target, int)
                    yield text, _retarget(context, service, target, numbers, edit)


def _unanswered(snapshot: Snapshot, service: Json) -> list[int | str]:
    """Return the target ports that no pod declares. A pod that declares none is assumed to serve any number."""
    behind = relations.selected_workloads(snapshot, service)
    declared = {port.get(key) for each in behind for port in _declared(each) for key in ("name", "containerPort")}
    targets = map(target_port, dig(service, "spec", "ports", default=()))
    return [each for each in targets if behind and each not in declared and (declared or isinstance(each, str))]


def _retarget(
    context: PlanContext, service: Json, target: int | str, numbers: list[int], edit: Edit
) -> SuggestedFix | None:
    if len(numbers) != 1 or not (edit.before and context.now.get("Service", name_of(service), edit.namespace)):
        return None
    mended = [
        {**each, "targetPort": numbers[0]} if target_port(each) == target else each for each in service["spec"]["ports"]
    ]
    label = f"Point {named(service)} at {numbers[0]}"
    return context.patch_fix(label, service, {"spec": {"ports": mended}}, afterwards=True)


def _bears_on_routes(edit: Edit) -> bool:
    if edit.kind == "Service":
        return not edit.after or edit.alters("spec", "ports")
    return edit.kind in ROUTE_KINDS and bool(edit.after)


@check("routes", _bears_on_routes, ["Service", *ROUTE_KINDS])
def routes(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        for route in relations.routes_to(context.then, edit.obj) if edit.kind == "Service" else [edit.after]:
            old = context.now.get(route["kind"], name_of(route), namespace_of(route))
            for backend in relations.backends(route):
                was_broken = old and backend in relations.backends(old) and _fault(context.now, backend)
                if not was_broken and (fault := _fault(context.then, backend)):
                    yield f"{named(route)} sends traffic to {fault}"


def _fault(snapshot: Snapshot, backend: Backend) -> str:
    if snapshot.lacks("Service", backend.name, backend.namespace):
        hint = snapshot.nearest("Service", backend.name, backend.namespace)
        return f"Service {backend.name}, which will not exist.{hint}"
    offered = dig(snapshot.get("Service", backend.name, backend.namespace), "spec", "ports", default=())
    if backend.port and offered and not any(backend.port in (each["port"], each.get("name")) for each in offered):
        numbers = series([str(each["port"]) for each in offered])
        return f"port {backend.port} of Service {backend.name}, which will have only {numbers}."
    return ""
