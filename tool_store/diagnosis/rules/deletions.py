"""Objects that were deleted and will not go. Removing a finalizer skips someone's clean-up, so it is never offered."""

from collections.abc import Iterator
from dataclasses import replace

from cluster.objects import dig, is_ready, timestamp
from cluster.ownership import children
from cluster.relations import pods_of, users_of
from core.values import Json
from core.wording import count, duration, series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, ObjectName, Rank, named, said

_SYMPTOM = "Stuck in Terminating"
_OWN_FINALIZERS = ("foregroundDeletion", "orphan", "batch.kubernetes.io/job-tracking")
_PATIENCE = 60
_FINALIZER_PATIENCE = 10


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
    why, evidence, patience = _holding(case, obj)
    if case.age(due) > patience or evidence or patience < _PATIENCE:
        text = f"{named(obj)} was deleted {duration(case.age(due))} ago and is still Terminating: {why}."
        step = (
            "Find out why its controller has not finished. Remove a finalizer only if that controller is gone for good."
        )
        rank = Rank.DEGRADED if case.age(due) > patience else Rank.ADVICE
        yield Cause(
            "stuck-deletion",
            rank,
            ObjectName.of(obj),
            text,
            evidence,
            _SYMPTOM,
            timestamp(due),
            step if "finalizer" in why else "",
        )


def stuck_pods(case: Case, workload: Json) -> Iterator[Cause]:
    leaving = [pod for pod in pods_of(case.snapshot, workload) if "deletionTimestamp" in pod["metadata"]]
    causes = [cause for pod in leaving for cause in stuck(case, pod) if cause.is_problem]
    yield from (cause for cause in causes if cause.culprit.kind != "Pod")
    if own := [cause for cause in causes if cause.culprit.kind == "Pod"]:
        others = (f"{count(len(own) - 1, 'other pod')} of {named(workload)} too",) if own[1:] else ()
        yield replace(own[0], evidence=(*own[0].evidence, *others))


def _holding(case: Case, obj: Json) -> tuple[str, tuple[str, ...], int]:
    finalizers = [each for each in obj["metadata"].get("finalizers") or () if each not in _OWN_FINALIZERS]
    if obj["kind"] == "Namespace":
        states = [each for each in dig(obj, "status", "conditions", default=()) if each["status"] == "True"]
        evidence = tuple(said("Controller", each.get("message")) for each in states)
        if any(each["type"] == "NamespaceDeletionDiscoveryFailure" for each in states):
            return "an API service is down, so its contents cannot be listed", evidence, _FINALIZER_PATIENCE
        if any(each["type"] == "NamespaceFinalizersRemaining" for each in states):
            return "objects in it wait for their finalizers", evidence, _FINALIZER_PATIENCE
        if not finalizers:
            return "it is not empty yet", evidence, 5 * _PATIENCE
    if finalizers == ["kubernetes.io/pvc-protection"]:
        users = [named(each) for each in users_of(case.snapshot, obj)]
        return f"{series(users) if users else 'a pod'} still uses it", (), _FINALIZER_PATIENCE if users else _PATIENCE
    if finalizers == ["kubernetes.io/pv-protection"]:
        return f"the claim {dig(obj, 'spec', 'claimRef', 'name')} is still bound to it", (), _FINALIZER_PATIENCE
    if finalizers:
        return f"it waits for the finalizer `{', '.join(finalizers)}`", (), _FINALIZER_PATIENCE
    words = said("Kubelet", case.message([obj], "FailedKillPod", "FailedPreStopHook"))
    return (
        "its node has not stopped it" if obj["kind"] == "Pod" else "what it owns is not gone yet",
        (words,) if words else (),
        _PATIENCE,
    )
