"""One look at everything that a digest covers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from agents.errands import Digest
from cluster.credentials import cluster_names
from cluster.errors import Forbidden, NotFound
from cluster.health import assess
from cluster.objects import dig, name_of, timestamp
from cluster.ownership import workload_of
from cluster.snapshot import WARNINGS, Snapshot
from core.errors import KubehandError, Refusal
from core.ref import Ref
from core.request import on_cluster
from core.values import Json, Value
from core.wording import series, shorten
from tool_store.context import Context
from tool_store.diagnosis.case import event_time
from tool_store.diagnosis.causes import Cause, named
from tool_store.diagnosis.investigation import Diagnosis, investigate
from workers.alerts.clues import made_by

Section = Literal["problem", "leftover", "deadline"]

# Of all the advice that a diagnosis gives, only this is news. The rest would be the same lint every morning.
_SECTIONS: dict[str, Section] = {
    "cordoned": "leftover",
    "paused": "leftover",
    "certificate": "deadline",
    "missed": "deadline",
}
_LONG_RUNNING = ("Deployment", "StatefulSet", "DaemonSet")


class Observation(Value):
    """One thing wrong with one object. It is the same item even if its cause changes between looks."""

    cluster: str
    kind: str
    namespace: str = ""
    name: str
    section: Section
    text: str  # backticks set off quotes
    ask: str  # the message that investigates it
    since: float | None = None
    until: float | None = None  # set if it is over already
    rank: int = 0
    unready: int = 0  # pods

    @property
    def key(self) -> str:
        return "/".join((self.cluster, self.kind, self.namespace, self.name, self.section))


@dataclass
class Look:
    clusters: list[str] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)  # why, by cluster
    gaps: dict[str, list[str]] = field(default_factory=dict)
    unseen: dict[str, set[str]] = field(default_factory=dict)  # kinds

    def would_have_seen(self, observation: Observation) -> bool:
        hidden = self.unseen.get(observation.cluster, set())
        return observation.cluster not in self.unreachable and not hidden & {"Pod", observation.kind}


def look(context: Context, digest: Digest) -> Look:
    """Raises only for a namespace that is out of scope or on no cluster. Any other failure is a blind spot."""
    found, missing, scope = Look(), None, context.access.scope
    if digest.namespace and not scope.allows(digest.namespace):
        raise Refusal(f"This channel is limited to {series(scope.namespaces)}, and {digest.namespace} is outside it.")
    for cluster in [digest.cluster] if digest.cluster else cluster_names(context.access):
        here = context.at(cluster)
        try:
            if absent := _absence(here, digest.namespace):
                missing = absent
                continue
            diagnosis = investigate(here.reader, namespace=digest.namespace)
            found.observations += [*_present(cluster, diagnosis), *_past(cluster, diagnosis)]
            found.gaps[cluster] = diagnosis.not_checked(in_scope_only=True)
            found.unseen[cluster] = {kind.partition(".")[0] for kind in diagnosis.snapshot.unseen}
        except KubehandError as error:
            found.unreachable[cluster] = str(error)
        found.clusters.append(cluster)
    if missing and not found.clusters:
        raise missing
    return found


def _absence(context: Context, namespace: str) -> NotFound | None:
    try:
        there = not namespace or context.reader.find("namespaces", namespace)
    except Forbidden:
        return None
    return None if there else context.reader.missing("namespaces", namespace)


def _present(cluster: str, diagnosis: Diagnosis) -> Iterator[Observation]:
    objects = {Ref.of(each): each for each in diagnosis.examined}
    for cause in diagnosis.causes:
        if section := "problem" if cause.is_problem else _SECTIONS.get(cause.code):
            # The culprit may be something that does not exist, which cannot be investigated.
            start = next((each for each in (affected(cause), *cause.affected) if each in objects), None)
            yield Observation(
                cluster=cluster,
                **affected(cause).model_dump(include={"kind", "namespace", "name"}),
                section=section,
                text=shorten(cause.text, 400),
                ask=_asking(cluster, start or diagnosis.snapshot.ref("Namespace", cause.culprit.namespace)),
                since=cause.since,
                rank=cause.rank,
                unready=_unready(cause, objects),
            )


def affected(cause: Cause) -> Ref:
    """What people call a problem by: "checkout", rather than the ConfigMap that it lacks, unless many lack that."""
    workloads = {each for each in (cause.culprit, *cause.affected) if each.kind in (*_LONG_RUNNING, "CronJob")}
    return workloads.pop() if len(workloads) == 1 and cause.culprit.namespace else cause.culprit


def _unready(cause: Cause, objects: dict[Ref, Json]) -> int:
    running = [objects[each] for each in {cause.culprit, *cause.affected} & {*objects} if each.kind in _LONG_RUNNING]
    return sum(map(unready_pods, running))


def unready_pods(workload: Json) -> int:
    if workload["kind"] == "DaemonSet":
        return int(dig(workload, "status", "numberUnavailable", default=0))
    wanted = dig(workload, "spec", "replicas", default=0)
    return max(0, int(wanted - dig(workload, "status", "readyReplicas", default=0)))


def _past(cluster: str, diagnosis: Diagnosis) -> Iterator[Observation]:
    """Crash loops that came and went between two samples, which only the events of the last hour still show."""
    ailing = {each for cause in diagnosis.problems for each in (cause.culprit, *cause.affected)}
    for event in diagnosis.snapshot.all(WARNINGS):
        if event.get("reason") != "BackOff" or "restarting failed container" not in event.get("message", ""):
            continue
        workload = _workload_behind(diagnosis.snapshot, event["involvedObject"])
        health = workload and assess(workload)
        if workload and health and health.state == "ready" and (ref := Ref.of(workload)) not in ailing:
            yield Observation(
                cluster=cluster,
                **ref.model_dump(include={"kind", "namespace", "name"}),
                section="problem",
                text=f"{named(ref)} was crash-looping.",
                ask=_asking(cluster, ref),
                since=timestamp(event.get("firstTimestamp") or event["metadata"]["creationTimestamp"]),
                until=event_time(event),
            )


def _workload_behind(snapshot: Snapshot, pod: Json) -> Json | None:
    name, namespace = pod.get("name", ""), pod.get("namespace", "")
    if living := snapshot.get("Pod", name, namespace):
        workload = workload_of(snapshot, living)
        return workload if workload["kind"] in (*_LONG_RUNNING, "Pod") else None
    makers = (each for kind in _LONG_RUNNING for each in snapshot.all(kind, namespace))
    return next((each for each in makers if made_by(name, each["kind"], name_of(each))), None)


def _asking(cluster: str, ref: Ref) -> str:
    return on_cluster(cluster, f"diagnose {ref.kind.lower()} {ref.place}" if ref.name else "diagnose the cluster")
