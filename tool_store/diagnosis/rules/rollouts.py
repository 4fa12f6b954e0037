"""Workloads that are doing as they were told, where that may not be what was meant."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cluster.objects import condition, containers, dig, is_ready, name_of, named, namespace_of
from cluster.quantities import pod_resources
from cluster.relations import selecting, uses
from cluster.revisions import must_surge, revision_label
from core.ref import Ref
from core.values import Json
from core.wording import count
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank
from tool_store.diagnosis.fixes import patch, suggest
from tool_store.diagnosis.pod_failures import PodFailure, live_pods

_TAKEN = re.compile(r"anti-affinity|free ports|Insufficient|ReadWriteOncePod|Multi-Attach")


def paused(case: Case, deployment: Json) -> Iterator[Cause]:
    if not dig(deployment, "spec", "paused"):
        return
    resume = suggest(case, "Propose resume", "rollout", deployment, action="resume")
    wanted, updated = (
        dig(deployment, "spec", "replicas", default=1),
        dig(deployment, "status", "updatedReplicas", default=0),
    )
    observed = dig(deployment, "status", "observedGeneration") == deployment["metadata"].get("generation")
    # Pausing half-way is how people run a canary.
    rank = Rank.DEGRADED if wanted and not updated and observed else Rank.ADVICE
    what = f"its latest template runs on {updated} of {count(wanted, 'pod')}"
    text = (
        f"The rollout of {named(deployment)} is paused, so {what if updated < wanted else 'changes will not roll out'}."
    )
    yield Cause("paused", rank, Ref.of(deployment), text, fixes=(resume,))


def scaled_to_zero(case: Case, workload: Json) -> Iterator[Cause]:
    if dig(workload, "spec", "replicas") == 0:
        yield Cause("no-endpoints", Rank.ADVICE, Ref.of(workload), f"{named(workload)} is scaled to zero.")


def runs_nowhere(case: Case, daemons: Json) -> Iterator[Cause]:
    if dig(daemons, "status", "observedGeneration") and not dig(daemons, "status", "desiredNumberScheduled"):
        selector = dig(daemons, "spec", "template", "spec", "nodeSelector", default={})
        wanted = (
            f"its node selector `{', '.join(f'{k}={v}' for k, v in selector.items())}`" if selector else "its affinity"
        )
        text = f"{named(daemons)} runs on no node: none fits {wanted} and its tolerations."
        yield Cause("nowhere", Rank.ADVICE, Ref.of(daemons), text)


def headless_service(case: Case, stateful: Json) -> Iterator[Cause]:
    name, namespace = dig(stateful, "spec", "serviceName"), namespace_of(stateful)
    if name and case.snapshot.lacks("Service", name, namespace):
        meant = [
            each for each in selecting(case.snapshot, "Service", stateful) if each["spec"].get("clusterIP") == "None"
        ]
        hint = f" Its headless Service is called {name_of(meant[0])}." if meant else ""
        text = f"{named(stateful)} names Service {name}, which does not exist, so its pods have no DNS names.{hint}"
        yield Cause(
            "missing", Rank.DEGRADED if meant else Rank.ADVICE, case.snapshot.ref("Service", name, namespace), text
        )


def waiting_for_deletion(case: Case, workload: Json) -> Iterator[Cause]:
    status, strategy = workload.get("status") or {}, dig(workload, "spec", "updateStrategy", default={})
    old = len(live_pods(case, workload)) - status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
    partition = dig(strategy, "rollingUpdate", "partition")
    if old > 0 and (strategy.get("type") == "OnDelete" or partition):
        why = f"its rollout stops at partition {partition}" if partition else "its update strategy is OnDelete"
        yield Cause(
            "held",
            Rank.ADVICE,
            Ref.of(workload),
            f"{named(workload)} keeps {count(old, 'pod')} on an older template, because {why}.",
        )


def making_way(case: Case, failing: PodFailure, cause: Cause) -> Cause:
    """Return the cause, with a fix added if the new pod needs the place of an old one that waits for it."""
    workload, pod = failing.workload, failing.pod
    unscheduled = condition(pod, "PodScheduled").get("message", "").partition("preemption:")[0]
    refusal = case.message(failing.pods, "FailedAttachVolume") if cause.code == "mount" else unscheduled
    if not (cause.is_problem and _TAKEN.search(refusal) and must_surge(workload)):
        return cause
    old = [each for each in live_pods(case, workload) if is_ready(each) and revision_label(each) != revision_label(pod)]
    if len(old) < dig(workload, "spec", "replicas", default=1) or not old or _needs(old[0]) != _needs(pod):
        return cause
    body = {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}
    fix = patch(case, "Let an old pod go first", workload, body)
    text = (
        f"{cause.text} Its own old pods hold the place, and its maxUnavailable lets none stop first"
        f"{'; with one replica, that would mean a short outage' if len(old) == 1 else ''}."
    )
    return replace(cause, text=text, symptom="Stuck in its rollout", fixes=(fix,), fields=())


def _needs(pod: Json) -> object:
    spec = pod["spec"]
    ports = [port.get("hostPort") for each in containers(spec) for port in each.get("ports") or ()]
    claims = [use.name for use in uses(pod) if use.kind == "PersistentVolumeClaim"]
    return spec.get("affinity"), spec.get("nodeSelector"), ports, claims, pod_resources(spec, "requests")


def unblocking(case: Case, failing: PodFailure, cause: Cause) -> Cause:
    """Return the cause, with a fix that deletes a StatefulSet's broken pods if its template has changed since."""
    workload = failing.workload
    if workload["kind"] != "StatefulSet" or not cause.is_problem or not cause.fields:
        return cause
    if revision_label(failing.pod) == dig(workload, "status", "updateRevision"):
        return cause
    delete = suggest(case, "Replace the stuck pod", "delete", failing.pod, names=[*map(name_of, failing.pods[:10])])
    text = f"{cause.text} Its template has changed since, but a StatefulSet does not replace a pod that is not ready."
    return replace(cause, text=text, fixes=(delete,))
