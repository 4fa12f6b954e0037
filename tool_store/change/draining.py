"""Which of a node's pods a drain evicts.

A plan runs straight through, where kubectl would wait and retry. So it evicts only as many pods as each disruption
budget allows now, and says which are left for the next drain.
"""

from cluster.objects import controller_of, dig, is_ready, namespace_of
from cluster.operations import Evict, Selected
from cluster.reader import Reader
from cluster.selectors import selects
from core.errors import KubehandError, Refusal
from core.ref import Ref
from core.values import Json
from core.wording import count, series
from tool_store.change.choosing import selected
from tool_store.result import Proposal

_NEEDS = {
    "--ignore-daemonsets": "belong to a DaemonSet and would stay",
    "--force": "have no controller and would not come back",
    "--delete-emptydir-data": "would lose their emptyDir data",
}


def evictions(
    reader: Reader, nodes: dict[str, tuple[Selected, ...]], flags: set[str], selector: str, grace: int | None
) -> Proposal:
    """Return the evictions that drain the nodes, which are given by name, each with the selector that chose it."""
    if not reader.scope.unlimited:
        raise Refusal(
            "A drain moves pods of every namespace, and this channel sees only some; ask in one that sees all."
        )
    pods = [
        pod
        for node in nodes
        for pod in reader.list("pods", labels=selector, fields=f"spec.nodeName={node}")
        if not dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror")
        and not dig(pod, "metadata", "deletionTimestamp")
    ]
    needing = {flag: [pod for pod in pods if flag in _flags_needed(pod)] for flag in _NEEDS}
    if missing := [flag for flag in _NEEDS if needing[flag] and flag not in flags]:
        reasons = (f"Add {flag} for pods that {_NEEDS[flag]}: {_names(needing[flag])}." for flag in missing)
        raise KubehandError(" ".join(["I did not propose the drain.", *reasons]))
    staying = needing["--ignore-daemonsets"]
    leaving, held = _within_budgets(reader, [pod for pod in pods if pod not in staying])
    notes = [f"DaemonSet pods stay: {_names(staying)}."] if staying else []
    notes += [
        f"The disruption budget {budget} holds back {count(len(kept), 'pod')}: {_names(kept)}. "
        "Drain again once it allows more."
        for budget, kept in held.items()
    ]
    chosen_by = {Ref.of(pod): nodes[pod["spec"]["nodeName"]] + selected(Ref.of(pod), selector) for pod in leaving}
    proposed = (Evict(target=pod, grace_seconds=grace, chosen_by=by, drains=selector) for pod, by in chosen_by.items())
    return Proposal(tuple(proposed), tuple(notes))


def _flags_needed(pod: Json) -> list[str]:
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return []
    owner = controller_of(pod)
    if dig(owner, "kind") == "DaemonSet":
        return ["--ignore-daemonsets"]
    has_data = any("emptyDir" in volume for volume in dig(pod, "spec", "volumes", default=()))
    return ["--force"] * (owner is None) + ["--delete-emptydir-data"] * has_data


def _within_budgets(reader: Reader, pods: list[Json]) -> tuple[list[Json], dict[str, list[Json]]]:
    """Return the pods that may leave now, and those that each budget holds back."""
    namespaces = sorted(set(map(namespace_of, pods)))
    budgets = {Ref.of(each).place: each for name in namespaces for each in reader.list("poddisruptionbudgets", name)}
    allowed = {place: dig(each, "status", "disruptionsAllowed", default=0) for place, each in budgets.items()}
    leaving: list[Json] = []
    held: dict[str, list[Json]] = {}
    for pod in pods:
        place = next((place for place, budget in budgets.items() if _counts_against(budget, pod)), None)
        if place is not None:
            allowed[place] -= 1
        (held.setdefault(place, []) if place and allowed[place] < 0 else leaving).append(pod)
    return leaving, held


def _counts_against(budget: Json, pod: Json) -> bool:
    selector, labels = dig(budget, "spec", "selector"), dig(pod, "metadata", "labels", default={})
    if namespace_of(budget) != namespace_of(pod) or selector is None or not selects(selector, labels):
        return False
    if dig(pod, "status", "phase") != "Running":
        return False
    healthy, desired = (dig(budget, "status", key, default=0) for key in ("currentHealthy", "desiredHealthy"))
    unready_may_go = dig(budget, "spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow" or healthy >= desired > 0
    return is_ready(pod) or not unready_may_go


def _names(pods: list[Json]) -> str:
    return series([Ref.of(pod).place for pod in pods], limit=5)
