"""Restarting, rolling back, pausing and resuming; and asking how a rollout is going."""

from agents.parsing.english.kinds import ROLLING, WORKLOADS
from agents.parsing.english.match import Match, reference, selecting
from agents.parsing.english.names import NoMatch
from agents.parsing.english.pattern import Outcome, changes, reads
from cluster.objects import containers, controller_of
from cluster.revisions import revisions
from core.errors import KubehandError, Question
from core.ref import Ref
from core.tool_call import ToolCall
from tool_store.change.editing import Delete, Patch, delete, patch
from tool_store.change.rollout import Rollout, rollout
from tool_store.read.rollout_info import RolloutInfo, rollout_info

_RESTART = "restart|bounce|reboot|recycle|cycle|kick|(rolling|rollout|gracefully) restart|rolling-restart"
_LATEST = "[the|that|this] [last|latest|recent|current|new|bad]"
_RELEASE_OF = (
    f"{{targets}} | {_LATEST} <release> (of|for|on|to) {{targets}} | {_LATEST} {{targets}} [is] [last|latest] <release>"
)
_BACK_TO = """to [the|it is] (previous|prior|last|earlier|old) [<release>|one] | to (revision|rev) {revision:number}
    | to [version|image|tag] {tag} | [by] one (revision|version|release)"""


@changes(
    f"({_RESTART}) [[all] [the] pods (of|for|in)] {{targets}}",
    "(do|trigger|run|perform|kick off) a [rolling|rollout] restart (of|on|for) {targets}",
    "(rolling restart) (of|on|for) {targets}",
    "give {targets} a [rolling] (restart|bounce|kick|reboot)",
    "(get|have) {targets} (restarted|bounced)",
    "{targets} needs a [rolling] (restart|bounce|kick)",
    "turn {targets} off and [back] on",
    "roll the {targets} pods | redeploy {targets}",
    example="restart cart",
)
def restart(said: Match) -> Outcome:
    calls, targets = [], said.targets((*ROLLING, "pods"))
    for mention, target in zip(said.mentions, targets, strict=False):
        if target.kind != "Pod" and mention.kind == "pods" and mention.kind_first:
            choice = {f"Restart {target}": said.button(f"restart {reference(target)}")}
            raise Question(f"There is no pod called just {target.name}. Restart all the pods of {target}?", choice)
        calls.append(_replace(said, target) if target.kind == "Pod" else _rollout(target, "restart"))
    return calls


@changes(
    "(restart|bounce) (all [the|of the]|every) ({kind}) [of {place}] | (restart|bounce) everything",
    example="restart all deployments in shop",
)
def restart_all(said: Match) -> Outcome:
    kinds = ROLLING if said.get("kind", "pods") == "pods" else said["kind"].split(",")
    if not set(kinds) <= set(ROLLING):
        return None
    if not said.place.namespace:
        raise Question('In which namespace? Say it whole, as in "restart all deployments in shop".')
    return rollout(Rollout(kind=",".join(kinds), namespace=said.place.namespace, all=True, action="restart"))


@changes(
    f"(roll back|rollout undo) [({_RELEASE_OF}) | {_LATEST} <release>] [{_BACK_TO}]",
    f"roll ({_RELEASE_OF}) back [{_BACK_TO}]",
    f"named:(revert) ({_RELEASE_OF}) [back] [{_BACK_TO}]",
    f"""named:(undo|back out) ({_LATEST} <release> (of|for|on|to) {{targets}}
        | {_LATEST} {{targets}} [is] [last|latest] <release>)""",
    f"(put|take|move|switch|return|restore) {{targets}} [back] ({_BACK_TO})",
    "put {targets} back on the (previous|last|old) <release>",
    "(go|roll|revert) [back] to the (previous|prior|last|old) <release> (of|for|on) {targets}",
    "(do|trigger|propose) a roll back (of|on|for) {targets}",
    example="roll back checkout",
)
def roll_back(said: Match) -> Outcome:
    if "named" in said and not all(mention.name for mention in said.mentions):
        return None  # "revert that" is about Kubehand's own last change
    if said.get("revision") == 0:
        return None
    targets = said.targets(ROLLING) or [said.target(ROLLING)]
    return [rollout(Rollout(**selecting(each), action="undo", revision=_revision(said, each))) for each in targets]


@changes(
    "(pause:(pause|suspend)|resume|unpause|unsuspend) {targets}",
    """(pause:(pause|suspend|halt|hold|stop)|resume|unpause|continue)
        ([the] (rollout|rollouts) [(of|for|on) {targets}] | {targets} [is] rollout)""",
    "cron:(pause:(disable|stop|turn off)|enable|re-enable|reenable|turn on) {targets}",
    example="pause the checkout rollout",
)
def pause(said: Match) -> Outcome:
    calls, pausing = [], "pause" in said
    kinds = ("cronjobs.batch",) if "cron" in said else WORKLOADS
    for target in said.targets(kinds) or [said.target(kinds)]:
        if target.kind in ("CronJob", "Job"):
            calls.append(patch(Patch(**selecting(target), patch={"spec": {"suspend": pausing}})))
        elif "cron" in said or said.get("pause") == "suspend":
            return None
        else:
            calls.append(_rollout(target, "pause" if pausing else "resume"))
    return calls


@reads(
    "(rollout|roll out) & [status|state|progress|doing] & [{target}]",
    """(rollout|roll out|deploy|deployment|release|roll back|restart) & (done|finished|finish|complete|completed
        |progress|through|landed|land) & [yet] & [{target}]""",
    "(deploy|release) (status|going) & {target}",
    """{target} & ((finish|finished|done) (rolling out|deploying|restarting|updating) | [fully] (rolled out|deployed)
        | rolling out) & [yet]""",
    example="how is the checkout rollout going?",
)
def rollout_status(said: Match) -> Outcome:
    if "target" not in said and (said.place.namespace or not said.around.thread.subject):
        return rollout_info(RolloutInfo())
    return rollout_info(RolloutInfo(**selecting(said.target(ROLLING))))


@reads(
    """([rollout|deploy|deployment|release|revision|version] history | [previous|past|old|older] (revisions|releases)
        | (previous|past|old|older) versions) & [{target}]""",
    "when & {target} & [last] (deployed|released|updated|rolled out|deploy) [last]",
    "(revision|rev) {revision:number} & [{target}]",
    example="rollout history of checkout",
)
def rollout_history(said: Match) -> Outcome:
    return rollout_info(RolloutInfo(**selecting(said.target(ROLLING)), history=True, revision=said.get("revision", 0)))


def _revision(said: Match, target: Ref) -> int:
    """The one that was named, or the latest to have run an image tag; 0 for the previous one."""
    if not (tag := said.get("tag")):
        return int(said.get("revision", 0))
    if tag.isdecimal() or not said.says("back"):
        raise NoMatch(Question(f'Say "roll back {target.name} to revision N", or name the whole image to set.'))
    for each in reversed(revisions(said.context.reader, said.read(target))):
        if any(one["image"].endswith(f":{tag}") for one in containers(each.template["spec"])):
            return each.number
    history = {"History": said.button(f"rollout history of {reference(target)}")}
    raise Question(f"No revision of {target} that the cluster still keeps ran {tag}.", history)


def _rollout(target: Ref, action: str) -> ToolCall:
    return rollout(Rollout.model_validate({**selecting(target), "action": action}))


def _replace(said: Match, pod: Ref) -> ToolCall:
    owner = controller_of(said.read(pod))
    if not owner or owner["kind"] in ("Job", "Node"):
        raise KubehandError(f"Nothing would bring {pod} back if it were deleted, so it cannot be restarted.")
    return delete(Delete(**selecting(pod)))
