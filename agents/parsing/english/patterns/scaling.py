"""Changing how many replicas there are."""

import math
from collections.abc import Callable

from agents.parsing.english.match import Match, reference, selecting
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Outcome, changes
from cluster.objects import dig
from core.errors import KubehandError, Question
from core.ref import Ref
from core.wording import count
from tool_store.change.editing import Scale, scale

_SCALABLE = ("deployments.apps", "statefulsets.apps", "daemonsets.apps")
_WAY = "[back] [up:(up|out)|down:(down|in)]"
_OF = "({targets} [[is] <replica-count>] | <replica-count> (of|for|on) {targets})"
_TO = """[from {before:number} [<replicas>]] (to [exactly|only] ({number}
    | one:([a] single)) [<replicas>] [total|in total])"""
_BY = "by ({step:number} [more] [<replicas>] | {percent})"
_UP = "up:(bump|increase|raise|grow|boost|up|crank|ramp)"
_DOWN = "down:(reduce|decrease|lower|shrink|cut|drop)"


@changes(
    f"(scale|resize|rescale) {_WAY} {_OF} {_WAY} {_TO}",
    f"({_UP}|{_DOWN}|take|bring|spin|dial) {_WAY} {_OF} {_WAY} {_TO}",
    f"scale {_WAY} [back] to {{number}} [<replicas>] [for {{targets}}]",
    "scale {targets} ({number} [<replicas>] | [<replicas>] {pairs} | <replicas> [to] {number})",
    "(set|change|update|put|make) {targets} [is] <replica-count> [to|at] {number}",
    "(set|change|update) <replica-count> ((of|for|on) {targets} to {number} | to {number} (of|for|on) {targets})",
    "(set|change|put|get) {targets} [back] (to|at) {number} <replicas>",
    "(make|give|run) {targets} [run|have|with|at] {number} <replicas>",
    "(run|(i|we) (need|want)) {number} <replicas> (of|for) {targets}",
    "{targets} (to|needs) {number} <replicas>",
    "(get|put) {targets} [back] (up:(up)|down:(down)) to {number} <replicas>",
    "((i|we) (need|want|would like)|have) {number} ({targets} <replicas> | (replicas|instances) (of|for) {targets})",
    example="scale checkout to 3",
)
def scale_to(said: Match) -> Outcome:
    if "pairs" in said and not (len(said["pairs"]) == 1 and said["pairs"][0][0] == "replicas"):
        return None
    typed = said["pairs"][0][1] if "pairs" in said else str(said.get("number", 1))
    return _scaled(said, lambda now: int(typed)) if typed.isdecimal() and len(typed) < 7 else None


@changes(
    f"(scale|{_UP}|{_DOWN}) {_WAY} {_OF} {_WAY} {_BY}",
    """up:(add|spin up|start|launch) ({step:number}|another|a|an) [more|extra|additional] <replicas> [(to|for
        |of) {targets}]""",
    "up:(add|spin up) ({step:number}|another) [more|extra] ({targets} <replicas> | to {targets})",
    "up:(add|spin up) ({step:number} (more|extra) | another) {targets}",
    "up:(give) {targets} ({step:number} (more|extra) | another | an extra) <replicas>",
    "up:(scale|bump) {targets} [by] {step:plus}",
    """down:(remove|drop|take [away]) ({step:number}|a) (replica|replicas|instance|instances) [(from|off
        |off of) {targets}]""",
    example="add 2 replicas to checkout",
)
def scale_by(said: Match) -> Outcome:
    def stepped(now: int, sign: int) -> int:
        step = math.ceil(now * said["percent"] / 100) if "percent" in said else said.get("step", 1)
        return now + sign * int(step)

    if not said.mentions and not said.says("replica", "replicas", "more", "another"):
        return None  # "start a pod"
    if ("up" in said) != ("down" in said):
        return _scaled(said, lambda now: stepped(now, 1 if "up" in said else -1))
    return _how_many(said, lambda now: [stepped(now, 1), stepped(now, -1)])


@changes(
    f"factor:(double|triple|quadruple|halve) {_OF}",
    f"(cut|reduce|scale) [down] {_OF} [down] (in|by|to) factor:(half)",
    f"(scale [up] {_OF} [up] [by|to] {{times}} | {{times}} {_OF} | {{targets}} {{times}})",
    example="double the workers",
)
def multiply(said: Match) -> Outcome:
    factor = said.get("times") or {"double": 2, "triple": 3, "quadruple": 4}.get(said.get("factor"), 0.5)
    return _scaled(said, lambda now: math.ceil(now * factor)) if said.get("times") != 0 else None


@changes(
    "(shut down|turn off|switch off|spin down|stop|zero out) {targets}",
    "(shut|spin) {targets} down | (turn|switch) {targets} off | take {targets} offline",
    example="shut down cart",
)
def scale_to_zero(said: Match) -> Outcome:
    if any(not mention.name or mention.kind in ("pods", "cronjobs.batch", "jobs.batch") for mention in said.mentions):
        return None  # "stop it" is more likely said to Kubehand than of a workload
    return _scaled(said, lambda now: 0)


@changes(
    f"scale {_WAY} {_OF} {_WAY} [a bit|a little]",
    f"scale {_WAY} {_OF} {_WAY} to {{negative}} [<replicas>]",
    f"scale {_OF} (up:(up)|down:(down)) {{step:number}}",
    "up:(add) [some] more <replicas> (to|for) {targets} | up:(give) {targets} more <replicas>",
    "up:(start|start up|turn on|spin up) {targets} | (bring|turn|spin|start) {targets} [back] up:(up|on)",
    example="scale up checkout",
)
def scale_somewhat(said: Match) -> Outcome:
    def likely(now: int) -> list[int]:
        if step := said.get("step"):
            return [now + step if "up" in said else now - step, step]
        return [now - 1, now // 2, 0] * ("up" not in said) + [now + 1, now * 2] * ("down" not in said)

    return _how_many(said, likely)


def _workloads(said: Match) -> list[Ref]:
    found = said.targets(_SCALABLE) or [said.target(_SCALABLE)]
    if any(each.kind in ("Pod", "Service") for each in found):
        raise NoMatch(KubehandError("Only a workload has replicas; name the Deployment or StatefulSet."))
    return found


def _replicas(said: Match, target: Ref) -> int:
    return int(dig(said.read(target), "spec", "replicas", default=1))


def _scaled(said: Match, wanted: Callable[[int], int]) -> Outcome:
    calls = []
    for target in _workloads(said):
        now = _replicas(said, target)
        replicas = wanted(now)
        if replicas < 0:
            raise KubehandError(f"{target} has only {count(now, 'replica')}.")
        against = ("up" in said and replicas < now) or ("down" in said and replicas > now)
        if against or said.get("before", now) != now:
            choice = {f"Scale to {replicas}": _exactly(said, target, replicas)}
            raise Question(f"{target} has {count(now, 'replica')} now. Do you still want {replicas}?", choice)
        calls.append(scale(Scale(**selecting(target), replicas=replicas)))
    return calls


def _how_many(said: Match, likely: Callable[[int], list[int]]) -> Outcome:
    try:
        target, *others = _workloads(said)
    except NoMatch as miss:
        raise miss if said.says("scale") else NoMatch() from None  # "start the meeting"
    if others:
        raise Question("To how many replicas?")
    now = _replicas(said, target)
    choices = {str(each): _exactly(said, target, each) for each in likely(now) if 0 <= each != now}
    raise Question(f"{target} has {count(now, 'replica')}. How many should it have?", choices)


def _exactly(said: Match, target: Ref, replicas: int) -> str:
    return said.button(f"scale {reference(target)} to {replicas}")
