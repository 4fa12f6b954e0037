"""Probes that kill containers or keep them out of service. A container that is merely still starting is no problem."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cluster.objects import condition, dig, is_ready, timestamp
from core.values import Json
from core.wording import duration, series
from tool_store.diagnosis.ailments import KILLED, Ailment, is_failing, live_pods
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Rank, named, present, quote, said
from tool_store.diagnosis.fixes import container_patch
from tool_store.diagnosis.rules.logs import behind_the_errors
from tool_store.diagnosis.rules.ports import LOOPBACK, told_to_listen

_HANDLERS = ("httpGet", "tcpSocket", "grpc")
_HOPELESS = re.compile(r"statuscode: 40[0-5]|executable file not found|HTTP response to HTTPS|strconv\.Atoi")
_KUBELET_LAG = 30
_SHORTEST_PATIENCE = 15
_PATIENCE_WHILE_SERVING = 90  # while other pods are ready, a slow start costs nothing


def killing(case: Case, ailment: Ailment) -> Iterator[Cause]:
    if not (ailment.ended and is_failing(case, ailment.pod, ailment.status)):
        return
    failures = {kind: _failure(case, ailment, kind) for kind in ("startup", "liveness")}
    reported = any(failures.values())
    for kind, failure in failures.items():
        if _was_killed(case, ailment, kind) if failure else not reported and _lasted_as_long_as(ailment, kind):
            why = f"{'because' if failure else 'probably because'} its {kind} probe ({_describe(ailment, kind)}) fails"
            cause = _cause(
                case, ailment, kind, "Restarting", f"{ailment.who} is killed again and again {why}.", failure
            )
            step = "Correct the probe; if the application is only slow to start, allow it longer with a startup probe."
            yield replace(cause, output=ailment.output(case), next_step=step)
            return


def unready(case: Case, ailment: Ailment) -> Iterator[Cause]:
    started = dig(ailment.status, "state", "running", "startedAt")
    kind = "readiness" if ailment.status.get("started", True) else "startup"
    probe = ailment.container.get(f"{kind}Probe")
    if not (started and probe):
        return
    failure, running = _failure(case, ailment, kind), case.age(started)
    changed = condition(ailment.pod, "Ready").get("lastTransitionTime")
    was_ready = changed is not None and timestamp(changed) > timestamp(started) + 1
    if not failure and running <= max(_patience(case, ailment, probe), probe.get("initialDelaySeconds", 0)):
        return
    output = ailment.output(case, ended=False)
    printed = output._replace(lines=present(*output.lines, failure if "exec" in probe else ""))
    if deeper := behind_the_errors(case, ailment.workload, ailment.pod, printed):
        yield from (replace(cause, symptom="Not ready", since=ailment.since) for cause in deeper)
        return
    text = f"The {kind} probe of {ailment.who} ({_describe(ailment, kind)}) fails, so its pods get no traffic."
    cause = replace(_cause(case, ailment, kind, "Not ready", text, failure), output=output)
    if (
        (kind == "readiness" and was_ready)
        or cause.fixes
        or _HOPELESS.search(failure)
        or running > _patience(case, ailment, probe)
    ):
        yield cause
    else:
        text = f"{ailment.who} has run for {duration(running)} and has not passed its {kind} probe yet."
        yield replace(cause, rank=Rank.ADVICE, text=f"{text} It may just be starting.", symptom="")


def gates(case: Case, ailment: Ailment) -> Iterator[Cause]:
    wanted = [gate["conditionType"] for gate in ailment.pod["spec"].get("readinessGates") or ()]
    closed = [name for name in wanted if condition(ailment.pod, name).get("status") != "True"]
    containers_ready = condition(ailment.pod, "ContainersReady")
    if closed and containers_ready.get("status") == "True":
        text = (
            f"{named(ailment.workload)} runs, but waits for its readiness gate {series(closed)}, which no "
            "controller has opened."
        )
        words = said("The gate says", condition(ailment.pod, closed[0]).get("message"))
        cause = replace(ailment.cause("gate", "Not ready", text, ailment.tally, words), fields=("readinessGates",))
        late = case.age(containers_ready.get("lastTransitionTime")) > _patience(case, ailment, {})
        yield cause if late else replace(cause, rank=Rank.ADVICE)


def _was_killed(case: Case, ailment: Ailment, kind: str) -> bool:
    """A container that handles SIGTERM leaves with an exit code of its own, and then only the event tells."""
    if ailment.ended.get("exitCode") in KILLED:
        return True
    kills = case.events(ailment.pods, "Killing", normal_too=True)
    return any(f"{ailment.status['name']} failed {kind} probe" in each.get("message", "") for each in kills)


def _lasted_as_long_as(ailment: Ailment, kind: str) -> bool:
    """Events lag, expire and may be hidden. Without them, a kill just as the probe's failures run out is the sign."""
    probe, ended = ailment.container.get(f"{kind}Probe"), ailment.ended
    if not (probe and ended.get("exitCode") in KILLED and ended.get("startedAt") and ended.get("finishedAt")):
        return False
    soonest = probe.get("initialDelaySeconds", 0) + (probe["failureThreshold"] - 1) * probe["periodSeconds"]
    slack = 2 * probe["periodSeconds"] + ailment.pod["spec"].get("terminationGracePeriodSeconds", 30) + _KUBELET_LAG
    return bool(soonest <= timestamp(ended["finishedAt"]) - timestamp(ended["startedAt"]) <= soonest + slack)


def _patience(case: Case, ailment: Ailment, probe: Json) -> float:
    if condition(ailment.workload, "Progressing").get("reason") == "ProgressDeadlineExceeded":
        return 0
    allowed = probe.get("periodSeconds", 0) * probe.get("failureThreshold", 0)
    floor = _PATIENCE_WHILE_SERVING if any(map(is_ready, live_pods(case, ailment.workload))) else _SHORTEST_PATIENCE
    return float(probe.get("initialDelaySeconds", 0) + max(allowed, floor))


def _failure(case: Case, ailment: Ailment, kind: str) -> str:
    events = case.events(ailment.pods, "Unhealthy") if ailment.container.get(f"{kind}Probe") else []
    own = (
        each
        for each in events
        if dig(each, "involvedObject", "fieldPath", default="").endswith(f"{{{ailment.status['name']}}}")
    )
    # A probe that errors while its container is being stopped says nothing about why.
    messages = sorted((each.get("message", "") for each in own), key=lambda message: " errored" in message[:30])
    return next((each for each in messages if each.lower().startswith(kind)), "")


def _describe(ailment: Ailment, kind: str) -> str:
    probe = ailment.container[f"{kind}Probe"]
    if "exec" in probe:
        return quote(" ".join(probe["exec"].get("command") or ()), 80)
    handler: Json = next((probe[name] for name in _HANDLERS if name in probe), {})
    return (
        f"GET {handler.get('path', '/')} on port {handler['port']}"
        if "httpGet" in probe
        else f"port {handler.get('port')}"
    )


def _cause(case: Case, ailment: Ailment, kind: str, symptom: str, text: str, failure: str) -> Cause:
    answer = re.sub(r'^\w+ probe \w+:?\s*(?:Get "[^"]*": )?(?:dial tcp \S+ )?', "", failure)
    cause = replace(ailment.cause(f"{kind}-probe", symptom, text, ailment.tally, said("Probe", answer)), fields=("*",))
    probe, ports = ailment.container[f"{kind}Probe"], ailment.container.get("ports") or []
    handler = next((name for name in _HANDLERS if name in probe), None)
    if not (handler and re.search(r"refused|Atoi|port|^$", failure)):
        return cause
    asked = next((port["containerPort"] for port in ports if port.get("name") == probe[handler]["port"]), None)
    asked, told = asked or probe[handler]["port"], told_to_listen(ailment.container)
    if told and all(host in LOOPBACK for host, _ in told) and not ailment.pod["spec"].get("hostNetwork"):
        return replace(cause, text=f"{text} It listens only on {told[0][0]}.", next_step="Have it listen on 0.0.0.0.")
    settings = str([ailment.container.get(field) for field in ("command", "args", "env")])
    meant = re.search(rf"\b{re.escape(str(asked))}\b", settings)
    numbers, fix = [port["containerPort"] for port in ports], None
    why = f"The container's port is {series(list(map(str, numbers)), 'or')}."
    if len(told) == 1 and numbers in ([], [asked]) and not meant:
        numbers, why = [told[0][1]], f"It is told to listen on {told[0][1]}."
    if not numbers or asked in numbers:
        return cause
    if len(numbers) == 1 and not meant:
        body = {f"{kind}Probe": {handler: {"port": numbers[0]}}}
        fix = container_patch(
            case.snapshot.reader.cluster, f"Probe port {numbers[0]}", ailment.workload, ailment.status["name"], body
        )
    return replace(cause, text=f"{text} {why}", fixes=present(fix))
