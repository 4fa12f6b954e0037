"""What applications say: denials by the API server, and Services that they cannot reach.

A log can say anything, so it only suggests where to look. The cluster has to bear it out.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from approvals.fixes import SuggestedFix, create_call
from cluster.errors import Forbidden
from cluster.objects import default_container, dig, is_ready, name_of, named, namespace_of, pod_spec
from cluster.rbac import Subject, parse_denial, smallest_grant
from core.ref import Ref
from core.values import Json
from core.wording import series
from tool_store.diagnosis.blame import blame
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Output, Rank, around, present, quote_line
from tool_store.diagnosis.output import RUNNING_WINDOW, TAIL
from tool_store.diagnosis.pod_failures import is_failing, last_end, live_pods, pod_failures
from tool_store.diagnosis.rules.dependencies import not_reached
from tool_store.diagnosis.verdicts import CLEAR, NotChecked, Verdict
from tool_store.logs.severity import continues, is_error, is_server_error, is_structured

CHECK = f"errors in the log (its last {TAIL} lines, within {RUNNING_WINDOW // 60} min)"

_MAX_PODS, _MAX_CONTAINERS = 2, 6  # of a workload, when a name is asked about
_MANY = 5  # server errors among the lines read
_NO_CONNECTION = re.compile(
    r"(?i)refused|timed? ?out|unreachable|no route|no such host|bad address|resolve|ENOTFOUND|EAI_AGAIN|NXDOMAIN"
    r"|name or service not known|unknownhost|(?:not|n't|unable to|failed to) (?:connect|reach|find)"
    r"|connection (?:fail|error|reset)"
    r"|unavailable|waiting for|bad gateway|host not found|unknown (?:\w+ ){0,2}host|name resolution"
)
_NEVER_OFFERED = ("escalate", "bind", "impersonate")


def logs_worth_reading(case: Case, examined: Iterable[Json]) -> list[tuple[Json, Json, bool]]:
    """Return the pod, container status and `ended` for each log to read, with failing containers first."""
    workloads = [obj for obj in examined if pod_spec(obj) and obj["kind"] not in ("CronJob", "Job")]
    failing = [
        (each.pod, each.status, True)
        for workload in workloads
        for each in pod_failures(case, workload)
        if last_end(each.status) and is_failing(case, each.pod, each.status) and _reachable(case, each.pod)
    ]
    spare = [(*sample, False) for workload in workloads for sample in _samples(case, workload)]
    return [*failing, *spare[:20]]


def complaints(case: Case, workload: Json) -> Iterator[Verdict]:
    """Report the errors in the log of a workload whose pods are ready."""
    samples = _samples(case, workload)
    found = [cause for pod, status in samples for cause in _in_log(case, workload, pod, status)]
    yield from found
    total = sum(len(pod["spec"]["containers"]) for pod in live_pods(case, workload))
    outputs = [case.logs.of(*sample, ended=False) for sample in samples]
    if not case.subjects and total > len(samples):
        yield NotChecked("most logs (ask about one workload)")
    elif samples and (unread := total - len(samples)):
        yield NotChecked(f"the logs of {unread:,} of the {total:,} containers of {named(workload)}")
    elif lines := [line for output in outputs for line in output.lines]:
        if all(map(is_structured, [line for line in lines if not continues(line)] or lines)):
            yield CLEAR
        elif found:
            yield NotChecked()
        else:
            whose = f"the log of {named(workload)}" if case.subjects else "some logs"
            yield NotChecked(f"{whose} in full (no line looked like an error, but not all have a level or a status)")
    elif case.subjects and any(output.read for output in outputs):
        yield NotChecked(f"errors that {named(workload)} does not log (no lines in {RUNNING_WINDOW // 60} min)")


def _in_log(case: Case, workload: Json, pod: Json, status: Json) -> Iterator[Cause]:
    output, own = case.logs.of(pod, status, ended=False), Ref.of(workload)
    if deeper := behind_the_errors(case, workload, pod, output):
        for cause in deeper:
            rank = Rank.DEGRADED if cause.code == "rbac" else cause.rank
            yield blame(case, workload, replace(cause, rank=rank), pod)
    elif len(failed := [*filter(is_server_error, output.lines)]) >= _MANY:
        text = (
            f"{named(workload)} logs server errors: {len(failed)} of the last {len(output.lines)} lines of pod "
            f"{name_of(pod)} show a 5xx status or a gRPC fault, such as {quote_line(failed[-1], 160)}. "
            "I cannot tell why."
        )
        yield Cause("log-errors", Rank.DEGRADED, own, text, output=output, logged_by=own)
    elif errors := [*filter(is_error, output.lines)]:
        text = (
            f"{named(workload)} has a ready pod that logs errors ({len(errors)} of the last {len(output.lines)} "
            f"lines), such as {quote_line(errors[-1], 160)}."
        )
        yield Cause("log-errors", Rank.ADVICE if case.subjects else Rank.LINT, own, text, output=output, logged_by=own)


def behind_the_errors(case: Case, workload: Json, pod: Json, output: Output, waiting: bool = False) -> list[Cause]:
    """Return the causes elsewhere that a container's last lines point to. If `waiting`, suspect every address."""
    lines = [around(line, _NO_CONNECTION) for line in output.lines[-10:] if _NO_CONNECTION.search(line)]
    found = list(_denied(case, workload, pod, output))
    found += not_reached(case, workload, pod, lines, waiting) if lines or waiting else []
    found = [replace(cause, logged_by=Ref.of(workload)) for cause in found]
    shown = output.ended or not lines  # a reply lists a dead container's lines anyway
    last = "" if shown else f"{named(workload)} logs: {quote_line(lines[-1], pattern=_NO_CONNECTION)}"
    return [cause if cause.output else replace(cause, evidence=present(*cause.evidence, last)) for cause in found]


def _denied(case: Case, workload: Json, pod: Json, output: Output) -> Iterator[Cause]:
    account = Subject("ServiceAccount", pod["spec"].get("serviceAccountName", "default"), namespace_of(pod))
    denials = {denial[1]: line for line in output.lines if (denial := parse_denial(line)) and denial[0] == account}
    wanted = []
    for permission, line in list(denials.items())[-4:]:
        try:
            subject = {"user": account.user, "groups": list(account.groups)}
            denied = (
                permission.is_path or not case.snapshot.reader.review_access(permission.attributes, subject)["allowed"]
            )
        except Forbidden:
            denied = line in output.lines[-3:]
        wanted += [permission] if denied and not permission.is_path else []
    if not wanted:
        return
    text = (
        f"{named(workload)} runs as ServiceAccount {account.name}, which RBAC does not allow to "
        f"{series([each.words for each in wanted])}."
    )
    grants = [smallest_grant(account, each) for each in wanted if each.verb not in _NEVER_OFFERED]
    calls = tuple(create_call(case.cluster, *objects) for objects in grants)
    fixes = (SuggestedFix(label="Propose the grant", calls=calls),) if calls else ()
    culprit = case.snapshot.ref("ServiceAccount", account.name, account.namespace)
    evidence = tuple(_broken_bindings(case, account))
    yield Cause("rbac", Rank.DOWN, culprit, text, evidence, "Denied by the API server", fixes=fixes, output=output)


def _broken_bindings(case: Case, account: Subject) -> Iterator[str]:
    for binding in case.snapshot.all("RoleBinding", account.namespace):
        subjects = [Subject.of(each, account.namespace) for each in binding.get("subjects") or ()]
        role = binding["roleRef"]
        if account not in subjects:
            others = [each for each in subjects if each.name == account.name]
            yield from (f"{named(binding)} names {each.words} instead" for each in others)
        elif role["kind"] == "Role" and case.snapshot.lacks("Role", role["name"], account.namespace):
            yield f"{named(binding)} refers to Role {role['name']}, which does not exist"
        else:
            yield f"{named(binding)} gives it {role['kind']} {role['name']}, which does not cover this"


def _samples(case: Case, workload: Json) -> list[tuple[Json, Json]]:
    """Return the ready pods and containers to read: a few if a name was asked about, and otherwise one.

    Across a cluster, there is one only for a workload with its own ServiceAccount.
    """
    if not case.snapshot.namespace and pod_spec(workload).get("serviceAccountName", "default") == "default":
        return []
    pods = [*islice(filter(is_ready, live_pods(case, workload)), _MAX_PODS if case.subjects else 1)]
    found = [(pod, each) for pod in pods for each in dig(pod, "status", "containerStatuses", default=())]
    found.sort(key=lambda each: each[1]["name"] != default_container(each[0]))
    return found[: _MAX_CONTAINERS if case.subjects else 1]


def _reachable(case: Case, pod: Json) -> bool:
    """Return whether the pod's node is up. Asking a dead node for logs takes half a minute."""
    node = case.snapshot.get("Node", pod["spec"].get("nodeName", ""))
    return node is None or is_ready(node)
