"""Evicting single pods."""

from cluster.operations import Evict
from core.errors import KubehandError
from core.ref import Ref
from tool_store.arguments import Selection
from tool_store.change.choosing import chosen
from tool_store.context import Context
from tool_store.read.selection import targets
from tool_store.result import Proposal
from tool_store.tool import tool


@tool
def evict(context: Context, arguments: Selection) -> Proposal:
    """Evict pods, honouring disruption budgets."""
    pods = [*map(Ref.of, targets(context, arguments))]
    if other := next((each for each in pods if each.kind != "Pod"), None):
        raise KubehandError(f"Only a pod can be evicted, and {other} is not one.")
    return Proposal(chosen(arguments, (Evict(target=pod) for pod in pods)))
