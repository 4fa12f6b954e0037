"""Estimates whether the scheduler would find room, by first fit on selectors, node affinity, taints and requests.

It leaves out pod affinity, spread, ports, volume zones and preemption, so it can miss a pod that will not fit.
"""

from collections.abc import Sequence

from approvals.warnings.context import PlanContext, is_running, uid_of
from cluster import relations
from cluster.errors import ClusterError, OutOfScope
from cluster.objects import dig, is_ready, name_of
from cluster.placement import matches_node, untolerated
from cluster.quantities import amounts, pod_resources
from core.values import Json

_MAX_NODES_READ_SINGLY = 6  # most pods fit on one of the first, which saves listing every pod in the cluster


class Room:
    """The nodes as the plan leaves them, and what is free on each once the `leaving` pods have gone."""

    def __init__(self, context: PlanContext, leaving: Sequence[Json]) -> None:
        self._context, self._leaving = context, set(map(uid_of, leaving))
        self._free: dict[str, dict[str, float]] = {}
        self.nodes = context.then.all("Node")

    def eligible(self, spec: Json) -> list[Json]:
        return [node for node in self.nodes if suits(node, spec)]

    def place(self, spec: Json, pods: int) -> int:
        """Reserve room for as many of the pods as fit, and return how many did not."""
        needs = {**{name: need for name, need in pod_resources(spec, "requests").items() if need}, "pods": 1}
        for node in self.eligible(spec):
            if not pods:
                break
            free = self.free(node)
            fitting = max(0, min(pods, *(int(free.get(name, 0) / need + 1e-9) for name, need in needs.items())))
            free.update({name: free.get(name, 0) - fitting * need for name, need in needs.items()})
            pods -= fitting
        return pods

    def free(self, node: Json) -> dict[str, float]:
        if name_of(node) not in self._free:
            free = amounts(dig(node, "status", "allocatable"))
            for pod in self._pods_on(node):
                if is_running(pod) and uid_of(pod) not in self._leaving:
                    for name, need in {**pod_resources(pod["spec"], "requests"), "pods": 1}.items():
                        free[name] = free.get(name, 0) - need
            self._free[name_of(node)] = free
        return self._free[name_of(node)]

    def _pods_on(self, node: Json) -> list[Json]:
        context = self._context
        if not context.reader.scope.unlimited:
            context.missed("other namespaces' use of the nodes", OutOfScope(""))
        if len(self._free) >= _MAX_NODES_READ_SINGLY:
            return relations.pods_of(context.everywhere, node)
        try:
            return list(context.reader.list("pods", fields=f"spec.nodeName={name_of(node)}"))
        except ClusterError as error:
            context.missed("other namespaces' use of the nodes", error)
            return []


def suits(node: Json, spec: Json) -> bool:
    return is_open(node) and matches_node(spec, node) and not untolerated(spec, node)


def is_open(node: Json) -> bool:
    return not dig(node, "spec", "unschedulable") and is_ready(node)
