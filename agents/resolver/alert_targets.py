"""Checks an alert's clues against the live cluster, as the caller and within the channel's scope."""

from contextlib import suppress

from agents.parsing.alerts import AlertClues, clues_in
from agents.resolver.alert_clusters import cluster_of_alert
from cluster.credentials import cluster_names
from cluster.errors import OutOfScope
from cluster.fan_out import fan_out
from cluster.kinds import TOP_LEVEL, resources
from cluster.names import Names
from cluster.ownership import is_named_after
from core.errors import Question, Refusal
from core.ref import Ref
from core.tool_call import ToolCall, call
from core.wording import series
from tool_store.arguments import EVERYWHERE
from tool_store.context import Context
from tool_store.incidents.alert_scope import MAX_CHOICES, AlertTargets

_ON_REQUEST = ("PersistentVolumeClaim", "HorizontalPodAutoscaler", "Ingress")  # searched only if the alert names one
# Something may be called so, but in an alert these are just words.
_COMMON = {"alert", "alerts", "alertmanager", "prometheus", "grafana", "datadog", "kubernetes", "monitoring", "default"}


def locate(context: Context, text: str) -> AlertTargets | None:
    """Return what the alert is about, or `None` if it names nothing that exists. Raises a `Question` if several fit."""
    clues = clues_in(text)
    searched = fan_out(_clusters(context, clues), lambda name: _on(context.at(name), clues))
    found = [*filter(None, searched.answers.values())]
    for error in searched.failures.values():
        if isinstance(error, Question | Refusal) or not found:
            raise error
    exact = [each for each in found if each.targets] or found
    if len(exact) > 1:
        choices = {each.cluster: diagnosis_call(each) for each in exact[:MAX_CHOICES]}
        raise Question(f"Which cluster is the alert about: {series([*choices], 'or')}?", choices)
    unseen = series([*searched.failures], "or")
    remark = f"I could not look on {unseen}, which the alert may be about instead." if searched.failures else ""
    return exact[0].but(remark=remark) if exact else None


def diagnosis_call(found: AlertTargets) -> ToolCall:
    """Return the call that diagnoses the targets. Several are diagnosed together, so a shared cause is one finding."""
    if len(found.targets) == 1:
        return call("diagnose", found.targets[0], found.cluster)
    kind = "node" if {each.namespace for each in found.targets} == {""} else None
    return call("diagnose", cluster=found.cluster, kind=kind, namespace=found.namespace or EVERYWHERE)


def nothing_found(context: Context, text: str) -> Question:
    """Return the question to ask about an alert for which `locate` found nothing."""
    clusters = _clusters(context, clues_in(text))
    label = "Check everything" + " on {}" * (len(clusters) > 1)
    choices = {label.format(each): diagnosis_call(AlertTargets(cluster=each)) for each in clusters[:MAX_CHOICES]}
    where = series(clusters, "or")
    sentence = f"I found no workload, node or namespace from that alert on {where}. Tell me what to look at."
    return Question(sentence, choices)


def _clusters(context: Context, clues: AlertClues) -> list[str]:
    """Return the clusters to search: the one that is named, or else the usual one, or else all."""
    named = None if context.request.cluster else cluster_of_alert(context, clues)
    if context.request.cluster or named:  # a question about it has been answered by now
        return [named if isinstance(named, str) else context.cluster]
    ours = {name.lower(): name for name in cluster_names(context.access)}
    if word := next((word for word in clues.words if word in ours), None):
        return [ours[word]]
    with suppress(Question):
        return [context.cluster]
    return [*ours.values()]


def _on(context: Context, clues: AlertClues) -> AlertTargets | None:
    names = context.names
    if (namespaces := _namespaces(names, clues, context.namespace or "")) is None:
        return None
    kinds = resources([*TOP_LEVEL, "Job", "Service", *filter(clues.values, _ON_REQUEST)])
    known = [each for place in namespaces or [""] for each in names.called("", kinds, place)]
    scores = {each: _score(each, clues, context.namespace) for each in (*known, *names.called("", ["nodes"]))}
    if max(scores.values(), default=0) < 80:
        pods = [(pod, place) for pod in clues.values("Pod")[:3] for place in namespaces[:3] or [""]]
        scores |= {each: 80 for pod, place in pods for each in names.called(pod, ["pods"], place)}
    best = max(scores.values(), default=0)
    targets = tuple(each for each, score in scores.items() if 0 < score == best)
    if len(targets) > 1 and len({each.name for each in targets}) == 1 and not namespaces:
        choices = {str(each): call("diagnose", each, context.cluster) for each in targets[:MAX_CHOICES]}
        raise Question(f"The alert does not say which {targets[0].name}: {series([*choices], 'or')}?", choices)
    if not targets and not namespaces:
        namespaces = [word for word in clues.words if word in names.namespaces and word not in _COMMON][:1]
    places = {each.namespace for each in targets} or {*namespaces}
    if not places:
        return None
    return AlertTargets(cluster=context.cluster, namespace=places.pop() if len(places) == 1 else "", targets=targets)


def _namespaces(names: Names, clues: AlertClues, usual: str) -> list[str] | None:
    """Return the alert's namespaces, or `None` if the labelled one is not here, where a namesake would mislead."""
    found, refusal = [], None
    for word in [*dict.fromkeys(clues.values("namespace"))][:10]:
        sure = word in clues.labelled.get("namespace", ())
        try:
            found += [word] if names.is_namespace(word, usual) else []
        except OutOfScope as error:
            refusal = error if sure or any(word == path[0] for path in clues.paths) else refusal
    if refusal and not found:
        raise refusal
    return None if "namespace" in clues.labelled and not found else found


def _score(target: Ref, clues: AlertClues, usual_namespace: str | None) -> int:
    name, kind = target.name, target.kind
    if kind == "Node":
        named = name in clues.values("Node") or name in clues.words
        return (110 if clues.about_a_node else 20) if named else 0
    offspring = [*clues.values("Pod"), *clues.values("Job")]
    strengths = (
        (100, name in clues.values(kind) or (kind != "Service" and name in clues.values("workload"))),
        (90, any(is_named_after(each, kind, name) for each in offspring)),
        (70, (target.namespace, name) in clues.paths),
        (60, any(is_named_after(word, kind, name) and word.count("-") > name.count("-") + 1 for word in clues.words)),
        (50, name in clues.values("app")),
        (30, name in clues.words and name not in _COMMON),
    )
    if not (score := next((points for points, holds in strengths if holds), 0)):
        return 0
    placed = 4 * (target.namespace in clues.words) + 2 * (target.namespace == usual_namespace)
    return score + placed - (kind in ("Service", "Job") or kind in _ON_REQUEST)
