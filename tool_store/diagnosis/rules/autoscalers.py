"""Autoscalers that cannot scale."""

from collections.abc import Iterator

from cluster.objects import condition, dig, named, namespace_of, pod_spec
from cluster.quantities import container_resources
from cluster.relations import autoscalers_of
from cluster.snapshot import kind_of
from core.ref import Ref
from core.values import Json
from core.wording import series
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, present, quoted_from
from tool_store.diagnosis.verdicts import CLEAR, Verdict

_SYMPTOM = "Not scaling"
_FIRST_METRICS = 3 * 60


def unable(case: Case, autoscaler: Json) -> Iterator[Verdict]:
    reference, namespace = autoscaler["spec"]["scaleTargetRef"], namespace_of(autoscaler)
    kind = kind_of(reference) if reference.get("apiVersion") else reference["kind"]
    target, own = case.snapshot.get(kind, reference["name"], namespace), Ref.of(autoscaler)
    if case.snapshot.lacks(kind, reference["name"], namespace):
        hint = case.snapshot.nearest(kind, reference["name"], namespace)
        text = f"{named(own)} scales {reference['kind']} {reference['name']}, which does not exist.{hint}"
        yield Cause("no-target", Rank.DEGRADED, own, text, symptom=_SYMPTOM, next_step="Correct its scaleTargetRef.")
    elif target and len(rivals := autoscalers_of(case.snapshot, target)) > 1:
        text = f"{series([named(each) for each in rivals])} each scale {named(target)}, so none of them does."
        yield Cause("rivals", Rank.DEGRADED, Ref.of(rivals[0]), text, symptom=_SYMPTOM, next_step="Keep one.")
    elif target and (unset := _without_request(case, autoscaler, target)):
        text = f"{named(target)} sets no {unset} request, so {named(own)} cannot work out its utilisation."
        yield Cause(
            "no-requests",
            Rank.DEGRADED,
            Ref.of(target),
            text,
            symptom=_SYMPTOM,
            next_step=f"Give every container a {unset} request.",
        )
    else:
        yield from _by_conditions(case, autoscaler)
    yield from _at_ceiling(case, autoscaler)
    if condition(autoscaler, "ScalingActive").get("status") == "True":
        yield CLEAR


def _at_ceiling(case: Case, autoscaler: Json) -> Iterator[Cause]:
    limited = condition(autoscaler, "ScalingLimited")
    if limited.get("status") == "True" and limited.get("reason") == "TooManyReplicas":
        text = f"{named(autoscaler)} is at its maximum of {autoscaler['spec']['maxReplicas']} and wants more pods."
        yield Cause(
            "ceiling",
            case.if_asked(autoscaler, Rank.DEGRADED),
            Ref.of(autoscaler),
            text,
            next_step="Raise maxReplicas.",
        )


def _without_request(case: Case, autoscaler: Json, target: Json) -> str:
    spec = pod_spec(target)
    if spec.get("resources") or case.snapshot.all("LimitRange", namespace_of(target)):
        return ""  # requests may come from elsewhere; if they do not, the controller says so
    for metric in filter(None, (each.get("resource") for each in autoscaler["spec"].get("metrics") or ())):
        lacking = any(
            metric["name"] not in container_resources(each, "requests") for each in spec.get("containers", ())
        )
        if lacking and dig(metric, "target", "type") == "Utilization":
            return str(metric["name"])
    return ""


def _by_conditions(case: Case, autoscaler: Json) -> Iterator[Cause]:
    states = (condition(autoscaler, kind) for kind in ("AbleToScale", "ScalingActive"))
    failing = next((each for each in states if each.get("status") == "False"), None)
    if not failing or failing.get("reason") == "ScalingDisabled":
        return
    message, rank = failing.get("message", ""), Rank.UNEXPLAINED
    if "could not find the requested resource" in message or "no custom metrics API" in message:
        why = "the cluster has no metrics API for it (is metrics-server or the adapter installed?)"
    elif "Metric" in failing.get("reason", ""):
        why = "it gets no metrics"
        rank = Rank.ADVICE if case.age(failing.get("lastTransitionTime")) < _FIRST_METRICS else rank
    else:
        why = failing.get("reason", "no reason is given")
    if dig(autoscaler, "spec", "minReplicas") == autoscaler["spec"]["maxReplicas"]:
        rank = Rank.ADVICE
    text = f"{named(autoscaler)} cannot scale {autoscaler['spec']['scaleTargetRef']['name']}: {why}."
    yield Cause("inactive", rank, Ref.of(autoscaler), text, present(quoted_from("Controller", message)), _SYMPTOM)
