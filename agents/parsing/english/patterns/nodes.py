"""Cordoning, draining and tainting nodes, and evicting a pod."""

from agents.parsing.candidate import NoMatch
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, changes
from core.errors import Question
from core.tool_call import call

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
def maintain(match: Match) -> Outcome:
    action = next(action for action, words in _ACTIONS.items() if match["action"] in words)
    return match.call("node", namespace=None, action=action, names=_nodes(match))


@changes("take {target} (out of (service|rotation)|offline)", example="take node-2 out of rotation")
def take_out(match: Match) -> Outcome:
    (name,) = _nodes(match)
    choices = {
        action.capitalize(): match.call("node", namespace=None, action=action, names=[name])
        for action in ("cordon", "drain")
    }
    raise Question(f"Only stop new pods going to {name}, or also move the ones it has?", choices)


@changes(
    "taint {targets} [with] {taint}",
    "add [a|the] taint {taint} (to|on) {targets}",
    "(remove|delete|drop) [the] (taint {key:value} | {key:value} taint) (from|on) {targets}",
    "untaint {targets} {key:value}",
    example="taint node-2 with dedicated=db:NoSchedule",
)
def taint(match: Match) -> Outcome:
    taints = [match.get("taint") or f"{match['key']}-"]
    return match.call("node", namespace=None, action="taint", names=_nodes(match), taints=taints)


@changes("evict {targets}", example="evict pod cart-7d9f8-x2k4q")
def evict(match: Match) -> Outcome:
    pods = match.targets(("pods",))
    return [call("evict", pod) for pod in pods] if all(each.kind == "Pod" for each in pods) else None


def _nodes(match: Match) -> tuple[str, ...]:
    found = match.targets(("nodes",))
    if any(each.kind != "Node" for each in found):
        raise NoMatch
    return tuple(each.name for each in found)
