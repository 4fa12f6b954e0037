"""What applications say: denials by the API server, and Services that they cannot reach.

A log can say anything, so it only suggests where to look. The cluster has to bear it out.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from approvals.fixes import SuggestedFix, create_call
from cluster.errors import Forbidden
from cluster.objects import default_container, dig, is_ready, named, namespace_of, pod_spec
from cluster.rbac import Subject, parse_denial, smallest_grant
from core.ref import Ref
from core.values import Json
from core.wording import series
from tool_store.diagnosis.blame import blame
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import ERROR, Cause, Output, Rank, present, quote
from tool_store.diagnosis.pod_failures import is_failing, last_end, live_pods, pod_failures
from tool_store.diagnosis.rules.dependencies import not_reached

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
    spare = [(*sample, False) for workload in workloads if (sample := _sample(case, workload))]
    return [*failing, *spare[:20]]


def complaints(case: Case, workload: Json) -> Iterator[Cause]:
    """Report the errors in the log of a workload whose pods are ready."""
    if not (sample := _sample(case, workload)):
        return
    output = case.logs.of(*sample, ended=False)
    if deeper := behind_the_errors(case, workload, sample[0], output):
        for cause in deeper:
            rank = Rank.DEGRADED if cause.code == "rbac" else cause.rank
            yield blame(case, workload, replace(cause, rank=rank), sample[0])
    elif errors := [line for line in output.lines if ERROR.search(line)]:
        text = f"{named(workload)} is ready, but logs errors such as {quote(errors[-1], 160)}."
        yield Cause("log-errors", Rank.ADVICE if case.subjects else Rank.LINT, Ref.of(workload), text, output=output)


def behind_the_errors(case: Case, workload: Json, pod: Json, output: Output, waiting: bool = False) -> list[Cause]:
    """Return the causes elsewhere that a container's last lines point to. If `waiting`, suspect every address."""
    lines = [line[:1000] for line in output.lines[-10:] if _NO_CONNECTION.search(line)]
    found = list(_denied(case, workload, pod, output))
    found += not_reached(case, workload, pod, lines, waiting) if lines or waiting else []
    last = f"{named(workload)} logs: {quote(lines[-1])}" if lines and not output.ended else ""  # else all are shown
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


def _sample(case: Case, workload: Json) -> tuple[Json, Json] | None:
    """Return one ready pod and container. Across a cluster, only for workloads with their own ServiceAccount."""
    if not case.snapshot.namespace and pod_spec(workload).get("serviceAccountName", "default") == "default":
        return None
    pod = next(filter(is_ready, live_pods(case, workload)), None)
    statuses = dig(pod, "status", "containerStatuses", default=())
    return next(((pod, each) for each in statuses if pod and each["name"] == default_container(pod)), None)


def _reachable(case: Case, pod: Json) -> bool:
    """Return whether the pod's node is up. Asking a dead node for logs takes half a minute."""
    node = case.snapshot.get("Node", pod["spec"].get("nodeName", ""))
    return node is None or is_ready(node)
