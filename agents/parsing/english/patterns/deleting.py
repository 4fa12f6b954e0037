"""Deleting. The kind that was said is the kind that goes: "the cart service" is never the Deployment here."""

from collections.abc import Iterator

from agents.parsing.english.kinds import ROLLING, WORKLOADS
from agents.parsing.english.match import ANYTHING, MAX_CHOICES, Match, reference, selecting, selector_in
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Outcome, changes
from agents.parsing.english.slots import Mention
from cluster.health import assess
from cluster.objects import dig
from core.errors import Question
from core.ref import Ref
from core.reply import say
from core.values import Json
from core.wording import count
from tool_store.change.editing import Delete, delete

_DELETE = "delete|remove|nuke|destroy|get rid of|tear down|rm|del"


@changes(
    f"[force:(force|forcefully)] ({_DELETE}|kill:(kill|terminate)) {{targets}} [from {{place}}]",
    "drop:(drop) {targets}",
    example="delete pod cart-7d9f8-x2k4q",
)
def delete_named(said: Match) -> Outcome:
    if said.says("we") and said.says("can", "could"):
        return None  # "can we delete it?" asks whether it is still needed
    if "drop" in said and not all(mention.name and mention.kind not in ("", "pods") for mention in said.mentions):
        return None  # "drop it" and "drop cart" more likely mean to leave the subject
    targets = [target for mention in said.mentions for target in _meant(said, mention)]
    if "force" in said and any(target.kind != "Pod" for target in targets):
        return None
    if "kill" in said and (workload := next((each for each in targets if each.kind not in ("Pod", "Job")), None)):
        ways = {"Restart it": "restart {}", "Scale it to 0": "scale {} to 0"} if workload.kind == "Deployment" else {}
        ways["Delete it"] = "delete {}"
        choices = {label: said.button(way.format(reference(workload))) for label, way in ways.items()}
        raise Question(f"What should happen to {workload}?", choices)
    grace = 0 if "force" in said else None
    return [delete(Delete(**selecting(target), grace_seconds=grace)) for target in dict.fromkeys(targets)]


@changes(
    f"""({_DELETE}|clean up|cleanup|clear [out]|purge|prune) [all] [of] [the]
        state:(evicted|failed|completed|finished|succeeded) (pods|jobs:(jobs))""",
    example="clean up the evicted pods in shop",
)
def delete_finished(said: Match) -> Outcome:
    kind, namespace = "jobs.batch" if "jobs" in said else "pods", _namespace(said)
    found = [Ref.of(each) for each in said.context.reader.list(kind, namespace) if said["state"] in _ended(each)]
    if not found:
        return say(f"There are no {said['state']} {kind.partition('.')[0]} in {namespace} on {said.context.cluster}.")
    return delete(Delete(kind=kind, names=tuple(each.name for each in found), namespace=namespace))


@changes(
    f"({_DELETE}) [all] [of] [the] {{kind}} (with [the] (label|labels)|labelled|labeled|matching) {{pairs}}",
    f"({_DELETE}) all [of] [the] {{kind}}",
    example="delete the pods labelled app=cart in shop",
)
def delete_selected(said: Match) -> Outcome:
    kind = said.kind()
    if "," in kind or not said.context.reader.resource(kind).namespaced:
        return None
    selector = selector_in(said)
    return delete(Delete(kind=kind, namespace=_namespace(said), selector=selector, all=not selector))


def _namespace(said: Match) -> str:
    if not said.context.namespace:
        raise Question('In which namespace? Say it again, ending with "in" and its name.')
    return said.context.namespace


def _ended(obj: Json) -> set[str]:
    if obj["kind"] == "Job":
        health = assess(obj)
        phase = health and ("Succeeded" if health.summary == "completed" else health.state == "failing" and "Failed")
    else:
        phase = dig(obj, "status", "phase")
    if phase == "Failed":
        return {"failed", "finished", *(["evicted"] if dig(obj, "status", "reason") == "Evicted" else [])}
    return {"completed", "succeeded", "finished"} if phase == "Succeeded" else set()


def _meant(said: Match, mention: Mention) -> Iterator[Ref]:
    if mention.kind != "pods":
        # A bare word is never taken for a whole namespace or node.
        target = said.target([kind for kind in ANYTHING if kind not in ("namespaces", "nodes")], mention, exact=True)
        if not mention.name and not _is_kind(said, target, mention.kind or "pods"):
            if mention.kind or mention.plural:
                raise NoMatch
            raise Question(f"Do you mean all of {target}?", {str(target): said.instead(mention, target)})
        yield target
        return
    target = said.target((*WORKLOADS, "pods"), mention._replace(definite=False))
    if target.kind == "Pod":
        yield target
        return
    if not any(_is_kind(said, target, kind) for kind in ROLLING):
        raise NoMatch
    pods = [*map(Ref.of, said.context.reader.pods_of(said.read(target)))]
    if not pods or not (mention.plural or (len(pods) == 1 and not mention.kind_first)):
        choices = {pod.name: said.instead(mention, pod) for pod in pods[:MAX_CHOICES]}
        raise Question(f"{target} has {count(len(pods), 'pod')}.{' Which one?' * bool(pods)}", choices)
    yield from pods


def _is_kind(said: Match, target: Ref, kind: str) -> bool:
    return bool(kind) and "," not in kind and said.context.reader.resource(kind).kind == target.kind
