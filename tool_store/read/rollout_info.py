"""`rollout_info`: how far a rollout has got, and the revisions that it can return to. It never waits."""

from cluster.health import assess, pod_trouble
from cluster.objects import dig, name_of
from cluster.revisions import HISTORY_KINDS, Revision, revisions
from core.errors import KubehandError
from core.ref import Ref
from core.reply import Bullets, Part, Reply, Tone, joined, paragraph
from core.values import Json
from core.wording import series
from core.yaml_text import dump
from tool_store.arguments import Bounded, Selection
from tool_store.context import Context
from tool_store.read.layout import age, columns, listing
from tool_store.read.selection import objects
from tool_store.tool import tool

MAX_WORKLOADS = 30

_STATES: dict[str, tuple[Tone, str]] = {
    "ready": ("success", "rolled out"),
    "progressing": ("working", "still rolling out"),
    "failing": ("problem", "stuck"),
}


class RolloutInfo(Bounded, Selection):
    kind: str = "deployment"
    history: bool = False
    revision: int = 0


@tool
def rollout_info(context: Context, arguments: RolloutInfo) -> Reply:
    """A workload's rollout status, or its history, or one revision's template."""
    found = [*objects(context, arguments)]
    if not found:
        return Reply(headline=context.headline("rollouts"), parts=(paragraph(f"No {arguments.kind} matches."),))
    if other := next((each for each in found if each["kind"] not in HISTORY_KINDS), None):
        raise KubehandError(f"A {other['kind']} has no rollout; Deployments, StatefulSets and DaemonSets do.")
    replies = [
        _history(context, each, arguments) if arguments.history or arguments.revision else _status(context, each)
        for each in found[:MAX_WORKLOADS]
    ]
    if len(found) > MAX_WORKLOADS:
        replies.append(Reply(parts=(paragraph(f"{len(found) - MAX_WORKLOADS:,} more are left out; name one."),)))
    return joined(replies)


def numbered(history: list[Revision], number: int, workload: Json) -> Revision:
    if found := next((each for each in history if each.number == number), None):
        return found
    kept = series([str(each.number) for each in history], most=15) or "none"
    raise KubehandError(f"{Ref.of(workload)} has no revision {number}; it keeps {kept}.")


def _status(context: Context, workload: Json) -> Reply:
    health = assess(workload)
    assert health is not None
    tone, state = ("warning", "paused") if dig(workload, "spec", "paused") else _STATES[health.state]
    parts: list[Part] = [paragraph(f"{health.summary}.")]
    if health.state != "ready":
        troubles = {trouble: name_of(pod) for pod in context.reader.pods_of(workload) if (trouble := pod_trouble(pod))}
        lines = tuple((f"{name}: {trouble}",) for trouble, name in troubles.items())
        parts += [Bullets(lines=lines[:5])] if lines else []
    return Reply(tone=tone, headline=context.headline(f"{Ref.of(workload).place} is {state}"), parts=tuple(parts))


def _history(context: Context, workload: Json, arguments: RolloutInfo) -> Reply:
    history, place = revisions(context.reader, workload), Ref.of(workload).place
    if arguments.revision:
        template = dump(numbered(history, arguments.revision, workload).template)
        parts = listing([template], arguments.room, "Get single fields of its ReplicaSet with jsonpath.")
        return Reply(headline=context.headline(f"{place}, revision {arguments.revision}"), parts=parts)
    rows = [["REVISION", "AGE", "IMAGES", "CHANGE-CAUSE"]]
    for each in history:
        images = ",".join(one.get("image", "") for one in dig(each.template, "spec", "containers", default=()))
        rows.append(
            [str(each.number), age(each.source["metadata"]["creationTimestamp"]), images, each.cause or "<none>"]
        )
    parts = listing(columns(rows), arguments.room, "Ask for one revision.")
    return Reply(headline=context.headline(f"history of {place}"), parts=parts)
