"""Warns of pods left with no node to run on: they grew, their constraints narrowed, or their node is going."""

from collections.abc import Iterator

from approvals.warnings.context import (
    Edit,
    PlanContext,
    WarningText,
    check,
    is_running,
    listed,
    pods_wanted,
    uid_of,
)
from approvals.warnings.quotas import admitted_spec
from approvals.warnings.room import Room, is_open, suits
from cluster import ownership, relations
from cluster.objects import controller_of, dig, name_of, named, pod_spec
from cluster.placement import matches_node, untolerated
from cluster.quantities import format_quantity, pod_resources
from core.values import Json
from core.wording import count, series

_PLACING = ("nodeSelector", "affinity", "tolerations")
_UNLESS = "unless the cluster adds nodes"


def _asks_for_more(edit: Edit) -> bool:
    if not edit.starts_pods or edit.kind == "DaemonSet" or pod_spec(edit.after).get("nodeName"):
        return False
    old, new = pod_spec(edit.before), pod_spec(edit.after)
    had = pod_resources(old, "requests")
    grew = any(need > had.get(name, 0) for name, need in pod_resources(new, "requests").items())
    choosier = any(old.get(key) != new.get(key) for key in _PLACING)
    return grew or choosier or pods_wanted(edit.after) > pods_wanted(edit.before)


@check("node capacity", _asks_for_more, ["Node"])
def room_for_pods(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    if not context.now.sees("Node"):
        return
    replaced = [edit for edit in context.edits if edit.is_workload and (edit in edits or not edit.after)]
    room = Room(context, [pod for edit in replaced for pod in context.running_pods(edit.before)])
    for edit in edits:
        spec, wanted = admitted_spec(context, edit), pods_wanted(edit.after)
        if wanted and not room.eligible(spec):
            yield f"The new pods of {named(edit.after)} will stay Pending {_UNLESS}: {_why_none(room, spec)}."
        elif left := room.place(spec, wanted):
            needs = [f"{format_quantity(n, need)} {n}" for n, need in pod_resources(spec, "requests").items() if need]
            unless = _UNLESS + " or they preempt other pods" * bool(spec.get("priorityClassName"))
            each = f" ({series(needs)} each)" if needs else ""
            yield (
                f"The nodes have room for at most {wanted - left} of the {count(wanted, 'pod')} of {named(edit.after)}"
                f"{each}; {left} will stay Pending {unless}."
            )


def _why_none(room: Room, spec: Json) -> str:
    matching = [node for node in room.nodes if matches_node(spec, node)]
    if not matching:
        return "no node matches their node selector or affinity"
    if not any(map(is_open, matching)):
        return "every node that suits them is cordoned or not ready"
    return "every node that suits them has a taint that they do not tolerate"


def _displaces(edit: Edit) -> bool:
    if edit.kind == "Node":
        return not edit.after or edit.alters("spec") or edit.alters("metadata", "labels")
    return edit.evicts


@check("node capacity", _displaces, ["Node"])
def nowhere_to_go(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    if not context.now.sees("Node"):
        return
    moving = {uid_of(edit.before): edit.before for edit in edits if edit.evicts}
    staying: list[Json] = []
    for edit in (each for each in edits if each.kind == "Node" and each.before):
        pods = [pod for pod in relations.pods_of(context.everywhere, edit.before) if _would_move(pod)]
        thrown = [pod for pod in pods if not edit.after or untolerated(pod["spec"], edit.after, ["NoExecute"])]
        if thrown:
            yield f"This ends {count(len(thrown), 'pod')} on {name_of(edit.obj)}, whatever their budgets allow."
        moving |= {uid_of(pod): pod for pod in thrown}
        node = context.live(edit)
        staying += [pod for pod in pods if controller_of(pod) and suits(node, pod["spec"])]
    room = Room(context, list(moving.values()))
    if stuck := [pod for pod in moving.values() if controller_of(pod) and room.place(pod["spec"], 1)]:
        yield (
            f"No other node can take {count(len(stuck), 'pod')} of {_owners(context, stuck)}, "
            f"which will stay Pending {_UNLESS}."
        )
    if cornered := [pod for pod in staying if uid_of(pod) not in moving and not room.eligible(pod["spec"])]:
        yield f"No node will be left that can take a new pod of {_owners(context, cornered)}."


def _would_move(pod: Json) -> bool:
    return is_running(pod) and dig(controller_of(pod), "kind") not in ("DaemonSet", "Node")


def _owners(context: PlanContext, pods: list[Json]) -> str:
    return listed(ownership.workload_of(context.now, pod) for pod in pods)
