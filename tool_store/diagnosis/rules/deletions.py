"""Objects that were deleted and will not go. Removing a finalizer skips someone's clean-up, so it is never offered."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cluster.objects import dig, is_ready, named, timestamp
from cluster.ownership import children
from cluster.relations import pods_of, users_of
from core.ref import Ref
from core.values import Json
from core.wording import count, duration, series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, present, quoted_from

_SYMPTOM = "Stuck in Terminating"
_OWN_FINALIZERS = ("foregroundDeletion", "orphan", "batch.kubernetes.io/job-tracking")
_FINALIZER_STEP = (
    "Find out why its controller has not finished. Remove a finalizer only if that controller is gone for good."
)
_GRACE = 60


class _Hold(NamedTuple):
    why: str
    evidence: tuple[str, ...] = ()
    grace: int = 10  # seconds for which it is normal
    by_finalizer: bool = False


def stuck(case: Case, obj: Json) -> Iterator[Cause]:
    if not (due := obj["metadata"].get("deletionTimestamp")):
        return
    if (
        obj["kind"] == "Pod"
        and (node := case.snapshot.get("Node", obj["spec"].get("nodeName", "")))
        and not is_ready(node)
    ):
        yield from case.follow([node])
        return
    if "foregroundDeletion" in obj["metadata"].get("finalizers", ()) and (
        deeper := case.follow(children(case.snapshot, obj))
    ):
        yield from deeper
        return
    why, evidence, grace, by_finalizer = _holding(case, obj)
    if case.age(due) > grace or evidence or grace < _GRACE:
        text = f"{named(obj)} was deleted {duration(case.age(due))} ago and is still Terminating: {why}."
        rank, step = Rank.DEGRADED if case.age(due) > grace else Rank.ADVICE, _FINALIZER_STEP if by_finalizer else ""
        yield Cause("stuck-deletion", rank, Ref.of(obj), text, evidence, _SYMPTOM, timestamp(due), step)


def stuck_pods(case: Case, workload: Json) -> Iterator[Cause]:
    leaving = [pod for pod in pods_of(case.snapshot, workload) if "deletionTimestamp" in pod["metadata"]]
    causes = [cause for pod in leaving for cause in stuck(case, pod) if cause.is_problem]
    yield from (cause for cause in causes if cause.culprit.kind != "Pod")
    if own := [cause for cause in causes if cause.culprit.kind == "Pod"]:
        others = (f"{count(len(own) - 1, 'other pod')} of {named(workload)} too",) if own[1:] else ()
        yield replace(own[0], evidence=(*own[0].evidence, *others))


def _holding(case: Case, obj: Json) -> _Hold:
    finalizers = [each for each in obj["metadata"].get("finalizers") or () if each not in _OWN_FINALIZERS]
    if obj["kind"] == "Namespace":
        states = [each for each in dig(obj, "status", "conditions", default=()) if each["status"] == "True"]
        evidence = tuple(quoted_from("Controller", each.get("message")) for each in states)
        if any(each["type"] == "NamespaceDeletionDiscoveryFailure" for each in states):
            return _Hold("an API service is down, so its contents cannot be listed", evidence)
        if any(each["type"] == "NamespaceFinalizersRemaining" for each in states):
            return _Hold("objects in it wait for their finalizers", evidence, by_finalizer=True)
        if not finalizers:
            return _Hold("it is not empty yet", evidence, 5 * _GRACE)
    if finalizers == ["kubernetes.io/pvc-protection"]:
        users = [named(each) for each in users_of(case.snapshot, obj)]
        return _Hold(f"{series(users)} still uses it") if users else _Hold("a pod still uses it", grace=_GRACE)
    if finalizers == ["kubernetes.io/pv-protection"]:
        return _Hold(f"the claim {dig(obj, 'spec', 'claimRef', 'name')} is still bound to it")
    if finalizers:
        return _Hold(f"it waits for the finalizer `{', '.join(finalizers)}`", by_finalizer=True)
    evidence = present(quoted_from("Kubelet", case.message([obj], "FailedKillPod", "FailedPreStopHook")))
    return _Hold(
        "its node has not stopped it" if obj["kind"] == "Pod" else "what it owns is not gone yet", evidence, _GRACE
    )
