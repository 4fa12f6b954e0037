"""Checks an alert's clues against the live cluster, as the caller and within the channel's scope, and diagnoses."""

from contextlib import suppress
from dataclasses import dataclass

from agents.transition import ThreadState, note, recall
from cluster.credentials import cluster_names
from cluster.errors import OutOfScope
from cluster.names import Names
from core.errors import KubehandError, Question, Refusal
from core.ref import Ref
from core.reply import Button, Reply, joined, paragraph, say
from core.request import Request, on_cluster
from core.runtime import Runtime
from core.values import Value
from core.wording import series
from tool_store.context import Context
from tool_store.diagnosis.investigation import investigate
from tool_store.diagnosis.report import report
from workers.alerts.clues import Clues, clues_in, made_by

MAX_CHOICES = 5

_WORKLOADS = ("deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "jobs.batch")
_ON_REQUEST = {
    "PersistentVolumeClaim": "persistentvolumeclaims",
    "HorizontalPodAutoscaler": "horizontalpodautoscalers.autoscaling",
    "Ingress": "ingresses.networking.k8s.io",
}
# Something may be called so, but in an alert these are just words.
_COMMON = {"alert", "alerts", "alertmanager", "prometheus", "grafana", "datadog", "kubernetes", "monitoring", "default"}


class Whereabouts(Value):
    cluster: str
    namespace: str = ""
    targets: tuple[Ref, ...] = ()
    remark: str = ""


@dataclass(frozen=True)
class _Candidate:
    score: int
    target: Ref


def locate(context: Context, text: str) -> Whereabouts | None:
    """`None` if the text names nothing that exists. With no cluster named, a usual one comes before the others."""
    clues = clues_in(text)
    found, unseen = _on_each(context, _clusters(context, clues), clues)
    remark = f"I could not look on {series(unseen, 'or')}, which the alert may be about instead." if unseen else ""
    exact = [each for each in found if each.targets] or found
    if len(exact) > 1:
        choices = {each.cluster: on_cluster(each.cluster, _asking(each)) for each in exact[:MAX_CHOICES]}
        raise Question(f"Which cluster is the alert about: {series([*choices], 'or')}?", choices)
    return exact[0].model_copy(update={"remark": remark}) if exact else None


def diagnosis_of(context: Context, found: Whereabouts) -> Reply:
    """Several workloads get one look at their namespace, where a cause that they share is one finding."""
    reader, places = context.at(found.cluster).reader, {each.namespace for each in found.targets}
    if len(found.targets) == 1:
        only = found.targets[0]
        reply = report(investigate(reader, only.kind.lower(), only.name, only.namespace)).render()
    elif places == {""}:
        reply = report(investigate(reader, "node")).render()
    else:
        reply = report(investigate(reader, namespace=found.namespace)).render()
    return joined([reply, say(found.remark)]).model_copy(update={"footer": reply.footer}) if found.remark else reply


def nothing_found(context: Context) -> Reply:
    where = series([*cluster_names(context.access)], "or")
    sentence = f"I found no workload, node or namespace from that alert on {where}. Tell me what to look at."
    check = Button(label="Check everything", action="what is wrong with the cluster?")
    return Reply(status="question", parts=(paragraph(sentence),), buttons=(check,))


def labelled_cluster(context: Context, text: str) -> str | None:
    """Return the channel's cluster that the alert is labelled with, if it has just one such label."""
    labels = clues_in(text).clusters
    return next((name for name in cluster_names(context.access) if [name.lower()] == labels), None)


def quotes_anew(request: Request) -> bool:
    """A thread has one alert at its top for good. In a chat with no threads, any message can quote another."""
    return bool(request.quoted) and not request.conversation.thread


def settle_thread(runtime: Runtime, request: Request, found: Whereabouts, shown: bool = False) -> None:
    """Follow-ups are about what the alert is about, though what a person chose comes first.

    Until the thread has been `shown` what that is, a change to "it" asks first.
    """
    state = recall(runtime, request)
    if quotes_anew(request) and not (state.subject_cluster == found.cluster and state.subject in found.targets):
        state = ThreadState()
    if state.cluster not in (None, found.cluster):
        return
    update: dict[str, object] = {"cluster": found.cluster, "namespace": state.namespace or found.namespace or None}
    if len(found.targets) == 1 and (shown or state.subject is None):
        update |= {"subject": found.targets[0], "subject_cluster": found.cluster, "subject_is_fresh": shown}
    note(runtime, request if shown else request.model_copy(update={"id": ""}), state.model_copy(update=update))


def _clusters(context: Context, clues: Clues) -> list[str]:
    """Return the clusters to search. `which_cluster` has already asked about labels that fit none, or several."""
    ours = {name.lower(): name for name in cluster_names(context.access)}
    if context.request.cluster:
        return [context.cluster]
    if clues.clusters:
        only = ours.get(clues.clusters[0]) if len(clues.clusters) == 1 else None
        return [only or context.cluster]
    for word in (*clues.values("environment"), *clues.words):
        if word in ours:
            return [ours[word]]
    with suppress(Question):
        return [context.cluster]
    return [*ours.values()]


def _on_each(context: Context, clusters: list[str], clues: Clues) -> tuple[list[Whereabouts], list[str]]:
    """Also gives the clusters that are out of reach, which is an error only if no other has anything."""
    found, failures = list[Whereabouts](), dict[str, KubehandError]()
    for name in clusters:
        try:
            found += filter(None, [_on(context.at(name), clues)])
        except (Question, Refusal):
            raise
        except KubehandError as error:
            failures[name] = error
    if failures and not found:
        raise next(iter(failures.values()))
    return found, [*failures]


def _on(context: Context, clues: Clues) -> Whereabouts | None:
    names = Names(context.reader, context.runtime.config(), context.kubectl_namespace)
    if (namespaces := _namespaces(names, clues)) is None:
        return None
    kinds = [*_WORKLOADS, "services", *(plural for kind, plural in _ON_REQUEST.items() if clues.values(kind))]
    known = [each for place in namespaces or [""] for each in names.called("", kinds, place)]
    known += names.called("", ["nodes"], "")
    candidates = [_Candidate(score, each) for each in known if (score := _score(each, clues, context.namespace))]
    if max((each.score for each in candidates), default=0) < 80:
        pods = [(pod, place) for pod in clues.values("Pod")[:3] for place in namespaces[:3] or [""]]
        candidates += [_Candidate(80, each) for pod, place in pods for each in names.called(pod, ["pods"], place)]
    best = max((each.score for each in candidates), default=0)
    targets = tuple(dict.fromkeys(each.target for each in candidates if each.score == best))
    if len(targets) > 1 and len({each.name for each in targets}) == 1 and not namespaces:
        choices = {str(each): on_cluster(context.cluster, _diagnose(each)) for each in targets[:MAX_CHOICES]}
        raise Question(f"The alert does not say which {targets[0].name}: {series([*choices], 'or')}?", choices)
    if not targets and not namespaces:
        namespaces = [word for word in clues.words if word in names.namespaces and word not in _COMMON][:1]
    places = {each.namespace for each in targets} or {*namespaces}
    if not places:
        return None
    return Whereabouts(cluster=context.cluster, namespace=places.pop() if len(places) == 1 else "", targets=targets)


def _namespaces(names: Names, clues: Clues) -> list[str] | None:
    """`None` if the labelled one is not on this cluster: a namesake in another namespace would be the wrong answer."""
    found, refusal = [], None
    for word in [*dict.fromkeys(clues.values("namespace"))][:10]:
        sure = word in clues.labelled.get("namespace", ())
        try:
            exists = names.is_namespace(word)
            found += [word] if exists or (sure and exists is None) else []
        except OutOfScope as error:
            refusal = error if sure or any(word == path[0] for path in clues.paths) else refusal
    if refusal and not found:
        raise refusal
    return None if "namespace" in clues.labelled and not found else found


def _score(target: Ref, clues: Clues, usual_namespace: str | None) -> int:
    name, kind = target.name, target.kind
    if kind == "Node":
        named = name in clues.values("Node") or name in clues.words
        return (110 if clues.about_a_node else 20) if named else 0
    offspring = [*clues.values("Pod"), *clues.values("Job")]
    strengths = (
        (100, name in clues.values(kind) or (kind != "Service" and name in clues.values("workload"))),
        (90, any(made_by(each, kind, name) for each in offspring)),
        (70, (target.namespace, name) in clues.paths),
        (60, any(made_by(word, kind, name) and word.count("-") > name.count("-") + 1 for word in clues.words)),
        (50, name in clues.values("app")),
        (30, name in clues.words and name not in _COMMON),
    )
    if not (score := next((points for points, holds in strengths if holds), 0)):
        return 0
    placed = 4 * (target.namespace in clues.words) + 2 * (target.namespace == usual_namespace)
    return score + placed - (kind in ("Service", "Job") or kind in _ON_REQUEST)


def _asking(found: Whereabouts) -> str:
    if len(found.targets) == 1:
        return _diagnose(found.targets[0])
    return f"diagnose namespace {found.namespace}" if found.namespace else "what is wrong with the cluster?"


def _diagnose(target: Ref) -> str:
    return f"diagnose {target.kind.lower()} {target.place}"
