"""Services that lead nowhere: by their selector, their ports, or the state of the pods behind them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cluster.objects import containers, dig, name_of, namespace_of, pod_spec
from cluster.relations import (
    endpoint_slices,
    labelled,
    pod_labels,
    pod_selector,
    routes_to,
    selected_workloads,
    selecting,
    workloads,
)
from cluster.selectors import selector_text
from cluster.snapshot import Snapshot
from core.values import Json
from core.wording import clock, duration, nearest, series
from tool_store.diagnosis.ailments import is_ready, live_pods
from tool_store.diagnosis.blame import SOON
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Fix, Rank, Ref, named, present, said
from tool_store.diagnosis.fixes import address, kubectl, patch
from tool_store.diagnosis.history import last_update

_SYMPTOM = "Not reachable"
_LISTENS = re.compile(
    r"(?i)(?:httpd\b[^;&|]*? -p|\bnc -l\w* ?-?p?|--(?:port|listen|bind|addr)\S*?|\bPORT)[ =]+(?:[\d.]*:)?(\d{2,5})\b"
)


def selector(case: Case, service: Json) -> Iterator[Cause]:
    if not _selects_nothing(case.snapshot, service):
        return
    wanted, meant = service["spec"]["selector"], meant_for(case.snapshot, service)
    text = f"The selector of {named(service)}, `{selector_text(wanted)}`, matches no pods, so it has no endpoints."
    cause = Cause("selector", Rank.UNREACHABLE, Ref.of(service), text, _edited(case, service), _SYMPTOM)
    if meant is None:
        yield replace(cause, next_step="Deploy what it should point at, or correct the selector.")
        return
    right = dig(meant, "spec", "selector", "matchLabels") or pod_labels(meant)
    body = {"spec": {"selector": {**dict.fromkeys(wanted), **right}}}
    fix = patch(case.snapshot.reader.cluster, "Correct the selector", service, body, "merge")
    text = f"{text} The pods of {named(meant)} are labelled `{selector_text(right)}`."
    yield replace(cause, text=text, fixes=(fix,), affected=(Ref.of(meant),))


def meant_for(snapshot: Snapshot, service: Json) -> Json | None:
    """The one workload that a Service which selects nothing was evidently written for."""
    if not _selects_nothing(snapshot, service):
        return None
    wanted, scores = service["spec"]["selector"], []
    for workload in workloads(snapshot, namespace_of(service)):
        if (labels := pod_labels(workload)) and workload["kind"] not in ("Job", "CronJob"):
            close = sum(
                bool(nearest(value, labels.values())) or any(v in value for v in labels.values() if len(v) > 3)
                for value in wanted.values()
            )
            same_name = 2 * (name_of(workload) == re.sub(r"-(?:svc|service)$", "", name_of(service)))
            served = bool(selecting(snapshot, "Service", workload))
            scores.append(
                (
                    same_name
                    + close / len(wanted)
                    + sum(labels.get(k) == v for k, v in wanted.items()) / 10
                    - served * 0.6,
                    workload,
                )
            )
    scores.sort(key=lambda each: -each[0])
    clear = scores and scores[0][0] >= 0.5 and (len(scores) == 1 or scores[0][0] > scores[1][0])
    return scores[0][1] if clear else None


def ports(case: Case, service: Json) -> Iterator[Cause]:
    """A container need not declare the ports that it listens on, so a number must be absent from all its settings."""
    behind, entries = selected_workloads(case.snapshot, service), service["spec"].get("ports") or []
    for index, entry in enumerate(entries):
        target, protocol = entry.get("targetPort", entry["port"]), entry.get("protocol", "TCP")
        deaf = [each for each in behind if _is_deaf(pod_spec(each), target, protocol)]
        if not deaf or (isinstance(target, str) and len(deaf) < len(behind)):
            continue
        offered, who = _offered(pod_spec(deaf[0])), named(deaf[0])
        listed = series(
            [
                f"{number}{'' if kind == 'TCP' else '/' + kind}{f' ({name})' if name else ''}"
                for number, kind, name in offered
            ]
        )
        text = (
            f"{named(service)} sends port {entry['port']} to targetPort "
            f"{target}{'' if protocol == 'TCP' else '/' + protocol}, but {who} "
        )
        text += f"listens on {listed}." if offered else "names no such port."
        fix = None
        if len(deaf) < len(behind):
            text += " Its selector matches that workload as well as the right one, so some requests fail."
        elif len(offered) == 1 == len(entries):
            field, value = ("protocol", offered[0][1]) if target == offered[0][0] else ("targetPort", offered[0][0])
            steps = [{"op": "replace", "path": f"/spec/ports/{index}/{field}", "value": value}]
            fix = patch(case.snapshot.reader.cluster, f"Set {field} to {value}", service, steps, "json")
        others_work = any(
            not _is_deaf(pod_spec(deaf[0]), e.get("targetPort", e["port"]), e.get("protocol", "TCP")) for e in entries
        )
        doubtful = isinstance(target, int) and (others_work or service["spec"].get("clusterIP") == "None")
        rank = Rank.ADVICE if doubtful else Rank.UNREACHABLE
        yield Cause(
            "port",
            rank,
            Ref.of(service),
            text,
            _edited(case, service),
            _SYMPTOM,
            fixes=present(fix),
            affected=(Ref.of(deaf[0]),),
        )


def workloads_behind(case: Case, service: Json) -> Iterator[Cause]:
    behind = selected_workloads(case.snapshot, service)
    serving = any(map(is_ready, live_pods(case, service)))
    yield from case.follow(each for each in behind if not (serving and each["kind"] in ("Job", "CronJob")))
    if behind and all(dig(each, "spec", "replicas") == 0 for each in behind):
        idle = behind[0]
        scale = kubectl(case.snapshot.reader.cluster, namespace_of(idle), "scale", address(idle), "--replicas=1")
        text = f"{named(idle)} is scaled to zero, so {named(service)} has no endpoints."
        yield Cause(
            "no-endpoints",
            _rank_if_wanted(case, service),
            Ref.of(idle),
            text,
            (),
            _SYMPTOM,
            fixes=(Fix("Scale to 1", scale),),
        )


def manual_endpoints(case: Case, service: Json) -> Iterator[Cause]:
    spec, snapshot = service["spec"], case.snapshot
    if spec.get("type") == "ExternalName":
        inside = re.fullmatch(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\..*)?", spec.get("externalName", ""))
        if inside and snapshot.lacks("Service", inside[1], inside[2]):
            text = f"{named(service)} is an alias of `{spec['externalName']}`, and there is no such Service."
            yield Cause("alias", Rank.UNREACHABLE, Ref.of(service), text, symptom=_SYMPTOM)
        elif inside:
            yield from case.follow([snapshot.get("Service", inside[1], inside[2])])
    elif not spec.get("selector") and Ref.of(service).place != "default/kubernetes":
        endpoints = (each for piece in endpoint_slices(snapshot, service) for each in piece.get("endpoints") or ())
        if not any(dig(each, "conditions", "ready", default=True) for each in endpoints) and snapshot.sees(
            "EndpointSlice", namespace_of(service)
        ):
            text = f"{named(service)} has no selector, and nothing has given it ready endpoints."
            yield Cause("no-endpoints", _rank_if_wanted(case, service), Ref.of(service), text, symptom=_SYMPTOM)


def load_balancer(case: Case, service: Json) -> Iterator[Cause]:
    if service["spec"].get("type") == "LoadBalancer" and not dig(service, "status", "loadBalancer", "ingress"):
        words = said("Controller", case.message([service]))
        why = "its load balancer cannot be made" if words else "no load balancer controller has given it one"
        text = f"{named(service)} has no external address after {duration(case.age_of(service))}: {why}."
        rank = (
            Rank.UNREACHABLE
            if words
            else case.if_asked(service, Rank.DEGRADED)
            if case.age_of(service) > 180
            else Rank.ADVICE
        )
        yield Cause("no-address", rank, Ref.of(service), text, present(words))


def _selects_nothing(snapshot: Snapshot, service: Json) -> bool:
    wanted, namespace = pod_selector(service), namespace_of(service)
    if wanted is None or not snapshot.sees("Pod", namespace) or labelled(snapshot, "Pod", wanted, namespace):
        return False
    return not selected_workloads(snapshot, service) and not any(
        labelled(snapshot, k, wanted, namespace) for k in ("CronJob", "Job")
    )


def _rank_if_wanted(case: Case, service: Json) -> Rank:
    return Rank.UNREACHABLE if routes_to(case.snapshot, service) else case.if_asked(service, Rank.UNREACHABLE)


def _edited(case: Case, service: Json) -> tuple[str, ...]:
    update = last_update(service, "spec")
    return (
        (f"It was changed at {clock(update.time)} by {update.manager}",)
        if update and case.now - update.time < 24 * SOON
        else ()
    )


def _settings(spec: Json) -> str:
    words = (word for each in containers(spec) for field in ("command", "args") for word in each.get(field) or ())
    variables = (f"{v['name']}={v.get('value', '')}" for each in containers(spec) for v in each.get("env") or ())
    return " ".join([*words, *variables])[:5000]


def _offered(spec: Json) -> list[tuple[int, str, str]]:
    declared = [port for each in containers(spec) for port in each.get("ports") or ()]
    found = [(port["containerPort"], port.get("protocol", "TCP"), port.get("name", "")) for port in declared]
    return found or [(int(number), "TCP", "") for number in dict.fromkeys(_LISTENS.findall(_settings(spec)))]


def _is_deaf(spec: Json, target: int | str, protocol: str) -> bool:
    offered = _offered(spec)
    if any(target in (number, name) and kind == protocol for number, kind, name in offered):
        return False
    if isinstance(target, str) or any(number == target for number, _, _ in offered):
        return True
    probes = str(
        [each.get(f"{kind}Probe") for each in containers(spec) for kind in ("readiness", "liveness", "startup")]
    )
    return bool(offered) and not re.search(rf"\b{target}\b", f"{_settings(spec)} {probes}")
