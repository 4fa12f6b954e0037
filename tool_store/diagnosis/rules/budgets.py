"""Disruption budgets that never allow an eviction. That harms nothing until a node has to be drained."""

from collections.abc import Iterator

from cluster.objects import dig, name_of, named
from cluster.relations import pod_selector, selected_workloads, selecting
from cluster.selectors import selector_text
from core.ref import Ref
from core.values import Json
from core.wording import count, series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank
from tool_store.diagnosis.pod_failures import live_pods
from tool_store.diagnosis.verdicts import CLEAR, Verdict


def blocking(case: Case, budget: Json) -> Iterator[Verdict]:
    pods, status, spec = live_pods(case, budget), budget.get("status") or {}, budget["spec"]
    if not pods:
        if not selected_workloads(case.snapshot, budget) and case.snapshot.sees("Pod"):
            text = (
                f"{named(budget)} protects no pods: nothing is labelled `{selector_text(pod_selector(budget) or {})}`."
            )
            yield Cause("selects-nothing", Rank.ADVICE, Ref.of(budget), text)
        return
    if len(overlapping := selecting(case.snapshot, "PodDisruptionBudget", pods[0])) > 1:
        budget, why = overlapping[0], f"{series([name_of(each) for each in overlapping])} cover the same pods"
    elif status.get("disruptionsAllowed") == 0 and status.get("desiredHealthy", 0) >= status.get("expectedPods", 0) > 0:
        field = "minAvailable" if "minAvailable" in spec else "maxUnavailable"
        why = f"{field} is {spec[field]}, with {count(status['expectedPods'], 'pod')}"
    else:
        if status.get("disruptionsAllowed"):
            yield CLEAR
        return
    nodes = (case.snapshot.get("Node", name) for name in {pod["spec"].get("nodeName", "") for pod in pods})
    draining = sorted(name_of(node) for node in nodes if node and dig(node, "spec", "unschedulable"))
    harm = f"blocks the drain of {series(draining)}" if draining else "will block the drain of its pods' nodes"
    text = f"{named(budget)} allows no eviction and {harm}: {why}."
    rank = Rank.DEGRADED if draining else case.if_asked(budget, Rank.DEGRADED)
    affected = tuple(map(Ref.of, selected_workloads(case.snapshot, budget)))
    yield Cause(
        "no-evictions",
        rank,
        Ref.of(budget),
        text,
        next_step="Add a replica, or loosen the budget.",
        affected=affected,
    )
