"""`rollout`: restart a workload, return it to an earlier revision, or pause and resume it."""

from datetime import UTC, datetime
from typing import Literal

from approvals.classification import RESTARTED_AT
from cluster.kinds import ROLLING
from cluster.objects import dig
from cluster.operations import Patch
from cluster.revisions import return_to, revisions
from core.errors import KubehandError
from core.ref import Ref
from core.values import Json
from tool_store.arguments import Selection
from tool_store.change.choosing import chosen
from tool_store.context import Context
from tool_store.read.rollout_info import numbered
from tool_store.read.selection import targets
from tool_store.result import Proposal
from tool_store.tool import tool


class RolloutArguments(Selection):
    action: Literal["restart", "undo", "pause", "resume"]
    kind: str = "deployment"
    revision: int = 0


@tool
def rollout(context: Context, arguments: RolloutArguments) -> Proposal:
    """Restart, pause, resume or undo (to `revision`, else the previous one) a workload."""
    proposed = [_operation(context, each, arguments) for each in targets(context, arguments)]
    return Proposal(chosen(arguments, proposed))


def _operation(context: Context, workload: Json, arguments: RolloutArguments) -> Patch:
    target, action = Ref.of(workload), arguments.action
    if target.kind not in ROLLING:
        instead = " To restart a pod, delete it or restart its workload." if target.kind == "Pod" else ""
        raise KubehandError(f"A {target.kind} has no rollout; Deployments, StatefulSets and DaemonSets do.{instead}")
    if action in ("pause", "resume"):
        if target.kind != "Deployment":
            raise KubehandError(f"A {target.kind} cannot be paused or resumed; only a Deployment can.")
        return Patch(target=target, body={"spec": {"paused": action == "pause" or None}})
    if dig(workload, "spec", "paused"):
        raise KubehandError(f"{target} is paused, so nothing would roll out; resume it first.")
    if action == "restart":
        annotations = {RESTARTED_AT: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
        return Patch(target=target, body={"spec": {"template": {"metadata": {"annotations": annotations}}}})
    history = revisions(context.reader, workload)
    if arguments.revision:
        return return_to(workload, numbered(history, arguments.revision, workload))
    if len(history) < 2:
        raise KubehandError(f"{target} has no earlier revision to return to.")
    return return_to(workload, history[-2])
