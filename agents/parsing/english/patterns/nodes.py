"""Cordoning, draining and tainting nodes, and evicting a pod."""

from agents.parsing.english.match import Match
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Outcome, changes
from agents.turn import Turn
from cluster.operations import Evict
from core.errors import Question
from tool_store.change.node import Node, node

_ACTIONS = {
    "cordon": ("cordon", "unschedulable", "scheduling"),
    "uncordon": ("uncordon", "schedulable", "service", "rotation"),
    "drain": ("drain", "from", "off", "of"),
}


@changes(
    "action:(cordon|uncordon|drain) [off] {targets}",
    "cordon and [then] action:(drain) {targets}",
    "cordon {targets} and [then] action:(drain) (it|them)",
    "(mark|make) {targets} [as] action:(unschedulable|schedulable)",
    "stop action:(scheduling) [new] [pods] (on|onto|to) {targets}",
    "(evict|move) (everything|all [the] pods) action:(from|off|off of) {targets}",
    "put {targets} back (in|into) action:(service|rotation)",
    example="drain node-2",
)
def maintain(said: Match) -> Outcome:
    action = next(action for action, words in _ACTIONS.items() if said["action"] in words)
    return node(Node.model_validate({"action": action, "names": _nodes(said)}))


@changes("take {target} (out of (service|rotation)|offline)", example="take node-2 out of rotation")
def take_out(said: Match) -> Outcome:
    (name,) = _nodes(said)
    choices = {action.capitalize(): said.button(f"{action} node {name}") for action in ("cordon", "drain")}
    raise Question(f"Only stop new pods going to {name}, or also move the ones it has?", choices)


@changes(
    "taint {targets} [with] {taint}",
    "add [a|the] taint {taint} (to|on) {targets}",
    "(remove|delete|drop) [the] (taint {key:value} | {key:value} taint) (from|on) {targets}",
    "untaint {targets} {key:value}",
    example="taint node-2 with dedicated=db:NoSchedule",
)
def taint(said: Match) -> Outcome:
    return node(Node(action="taint", names=_nodes(said), taints=(said.get("taint") or f"{said['key']}-",)))


@changes("evict {targets}", example="evict pod cart-7d9f8-x2k4q")
def evict(said: Match) -> Outcome:
    pods = said.targets(("pods",))
    if any(each.kind != "Pod" for each in pods):
        return None
    return Turn(plan=said.context.draft([Evict(target=each) for each in pods]))


def _nodes(said: Match) -> tuple[str, ...]:
    found = said.targets(("nodes",))
    if any(each.kind != "Node" for each in found):
        raise NoMatch
    return tuple(each.name for each in found)
