"""Warns of labels and selectors that stop matching, which leaves a Service, budget or network policy with no pods."""

from collections.abc import Iterator

from approvals.fixes import SuggestedFix
from approvals.warnings.context import Edit, Expected, PlanContext, WarningText, check, listed, uid_of
from cluster import relations
from cluster.kinds import ROLLING
from cluster.objects import dig, name_of, named
from cluster.selectors import selector_text
from core.values import Json

SELECTED = ("Pod", "ReplicaSet", *ROLLING)

_SELECTING = {
    "Service": "its traffic will go nowhere",
    "PodDisruptionBudget": "it will protect nothing",
    "NetworkPolicy": "it will apply to nothing",
}


def sees_workloads(context: PlanContext, namespace: str) -> bool:
    """Return whether all that a selector could match was read, without which nobody can say that it matches nothing."""
    return all(context.now.sees(kind, namespace) for kind in SELECTED)


def _loses_labels(edit: Edit) -> bool:
    if not (edit.is_workload and edit.before) or (edit.kind == "Pod" and not edit.after) or edit.orphans:
        return False
    return not edit.after or not relations.pod_labels(edit.before).items() <= relations.pod_labels(edit.after).items()


@check("selectors", _loses_labels, [*_SELECTING, *SELECTED])
def stranded_by_pods(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        for kind, outcome in _SELECTING.items():
            for old in relations.selecting(context.now, kind, edit.before):
                new = context.then.get(kind, name_of(old), edit.namespace)
                if not new or not relations.pod_selector(new) or (edit.after and _selects(context, new, edit.after)):
                    continue
                if sees_workloads(context, edit.namespace) and not relations.selected_workloads(context.then, new):
                    text = f"{named(new)} ({_selector(new)}) will select no pods, so {outcome}."
                    yield text, _follow(context, new, edit)
                elif edit.after:
                    yield f"{named(new)} ({_selector(new)}) will no longer select {named(edit.after)}."


def _selects(context: PlanContext, selecting: Json, workload: Json) -> bool:
    return uid_of(selecting) in map(uid_of, relations.selecting(context.then, selecting["kind"], workload))


def _follow(context: PlanContext, stranded: Json, edit: Edit) -> SuggestedFix | None:
    """Return a fix that points the selector at the new labels, or removes what served only a deleted workload."""
    if not edit.after:
        return context.fix(f"Delete {named(stranded)}", "delete", stranded, afterwards=True)
    labels, selector = relations.pod_labels(edit.after), relations.pod_selector(stranded) or {}
    wanted = selector if stranded["kind"] == "Service" else selector.get("matchLabels") or {}
    if selector.get("matchExpressions") or not wanted.keys() & labels.keys() or edit.kind == "Pod":
        return None
    moved: Json = {key: labels.get(key) for key, value in wanted.items() if labels.get(key) != value}
    field = "podSelector" if stranded["kind"] == "NetworkPolicy" else "selector"
    body = {"spec": {field: moved if stranded["kind"] == "Service" else {"matchLabels": moved}}}
    return context.patch_fix(f"Update {named(stranded)}", stranded, body, afterwards=True)


def _reselects(edit: Edit) -> bool:
    selector = edit.kind in _SELECTING and edit.after and relations.pod_selector(edit.after)
    return bool(selector) and (not edit.before or selector != relations.pod_selector(edit.before))


@check("selectors", _reselects, SELECTED)
def selects_nothing(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    for edit in edits:
        if not sees_workloads(context, edit.namespace):
            continue
        had = relations.selected_workloads(context.now, edit.before) if edit.before else []
        has = relations.selected_workloads(context.then, edit.after)
        subject = f"{named(edit.after)} ({_selector(edit.after)})"
        if not has:
            earlier = f" It selects {listed(had)} now." if had else ""
            yield f"{subject} will select no pods, so {_SELECTING[edit.kind]}.{earlier}"
        elif dropped := [each for each in had if uid_of(each) not in map(uid_of, has) and not context.removes(each)]:
            yield f"{subject} will select {listed(has)}, and no longer {listed(dropped)}."


@check("network policies", lambda edit: edit.kind == "NetworkPolicy", ["NetworkPolicy", *SELECTED])
def isolation(context: PlanContext, edits: list[Edit]) -> Iterator[WarningText]:
    """Warn of pods that gain or lose traffic. They are open until a policy selects them."""
    sides = ((context.now, "before"), (context.then, "after"))
    found = (
        workload
        for edit in edits
        if context.now.sees("NetworkPolicy", edit.namespace)
        for snapshot, side in sides
        if getattr(edit, side)
        for workload in relations.selected_workloads(snapshot, getattr(edit, side))
    )
    changes: dict[str, list[Json]] = {}
    for workload in found:
        for direction in ("Ingress", "Egress"):
            had, has = (_rules(relations.selecting(each, "NetworkPolicy", workload), direction) for each, _ in sides)
            if (state := _openness(has, direction)) != _openness(had, direction) and (state or had is None):
                changes.setdefault(state or _only_listed(direction), []).append(workload)
    for state, workloads in changes.items():
        text = f"{listed(workloads)} {state}."
        yield Expected(text) if state in map(_only_listed, ("Ingress", "Egress")) else text


def _rules(policies: list[Json], direction: str) -> list[Json] | None:
    specs = [each["spec"] for each in policies if direction in dig(each, "spec", "policyTypes", default=["Ingress"])]
    return [rule for spec in specs for rule in spec.get(direction.lower()) or ()] if specs else None


def _openness(rules: list[Json] | None, direction: str) -> str:
    """Return a phrase for rules that allow everything, nothing or no DNS; "" for the ordinary case."""
    if rules is None or {} in rules:
        return "will accept traffic from anywhere" if direction == "Ingress" else "will be able to connect to anywhere"
    if direction == "Ingress":
        return "" if rules else "will accept no traffic at all"
    ports = [port for rule in rules for port in rule.get("ports") or [{}]]
    if not any(port.get("port") in (None, 53, 5353, "dns") for port in ports):
        return "will not be able to reach DNS" if rules else "will not be able to connect to anything, DNS included"
    return ""


def _only_listed(direction: str) -> str:
    return f"will lose all {'incoming' if direction == 'Ingress' else 'outgoing'} traffic that the policy does not list"


def _selector(obj: Json) -> str:
    return selector_text(relations.pod_selector(obj) or {})
