"""What applications say: denials by the API server, and Services that they cannot reach.

A log can say anything, so it only suggests where to look. The cluster has to bear it out.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cluster.errors import Forbidden
from cluster.objects import containers, default_container, dig, name_of, namespace_of, pod_spec
from cluster.rbac import Subject, grant_commands, parse_denial
from cluster.snapshot import Snapshot
from core.values import Json
from core.wording import did_you_mean, series
from tool_store.diagnosis.ailments import ailments, is_failing, is_ready, last_end, live_pods
from tool_store.diagnosis.case import Case
from tool_store.diagnosis.causes import Cause, Fix, Output, Rank, Ref, named, present, problems, quote
from tool_store.diagnosis.output import ERROR
from tool_store.diagnosis.rules.policies import between

_NO_CONNECTION = re.compile(
    r"(?i)refused|timed? ?out|unreachable|no route|no such host|bad address|resolve|ENOTFOUND|EAI_AGAIN|NXDOMAIN"
    r"|name or service not known|unknownhost|(?:not|n't|unable to|failed to) (?:connect|reach|find)"
    r"|connection (?:fail|error|reset)"
    r"|unavailable|waiting for|bad gateway"
)
_HOST = r"(?P<host>[a-z][a-z0-9-]{0,62}(?:\.[a-z0-9-]{1,63}){0,5})(?![\w@-])\.?(?::(?P<port>\d{1,5}))?"
_ANY_NAME = re.compile(rf"(?<![\w.-]){_HOST}")
_SURELY_A_HOST = re.compile(
    r"(?:://(?:[^\s/@]{1,200}@)?|lookup |bad address '|can't resolve '|can't find |ENOTFOUND |EAI_AGAIN "
    rf"|resolve host: |host name \"|dial tcp |UnknownHostException: |\b(?:nslookup|nc -\w+) ){_HOST}"
)
_HOST_VARIABLE = re.compile(r"(?i)(?:host|hostname|addr|address|server|service|endpoint)$")
_NEVER_OFFERED = ("escalate", "bind", "impersonate")


class Address(NamedTuple):
    namespace: str
    name: str
    port: int | None


def logs_worth_reading(case: Case, examined: Iterable[Json]) -> list[tuple[Json, Json, bool]]:
    """Failing containers first, since only so many logs are read."""
    workloads = [obj for obj in examined if pod_spec(obj) and obj["kind"] not in ("CronJob", "Job")]
    failing = [
        (each.pod, each.status, True)
        for workload in workloads
        for each in ailments(case, workload)
        if last_end(each.status) and is_failing(case, each.pod, each.status) and _reachable(case, each.pod)
    ]
    spare = [(*sample, False) for workload in workloads if (sample := _sample(case, workload))]
    return [*failing, *spare[:20]]


def complaints(case: Case, workload: Json) -> Iterator[Cause]:
    """Of a workload whose pods are ready."""
    if not (sample := _sample(case, workload)):
        return
    output = case.logs.of(*sample, ended=False)
    if deeper := behind_the_errors(case, workload, sample[0], output):
        yield from (
            replace(cause, rank=min(cause.rank, Rank.DEGRADED)) if cause.code == "rbac" else cause for cause in deeper
        )
    elif errors := [line for line in output.lines if ERROR.search(line)]:
        text = f"{named(workload)} is ready, but logs errors such as {quote(errors[-1], 160)}."
        yield Cause("log-errors", Rank.ADVICE if case.subjects else Rank.LINT, Ref.of(workload), text, output=output)


def dependencies(case: Case, workload: Json) -> Iterator[Cause]:
    """Services that a workload's own settings name."""
    for address in _configured(case.snapshot, workload) if live_pods(case, workload) else ():
        if service := case.snapshot.get("Service", address.name, address.namespace):
            yield from case.follow([service])
            yield from between(case, workload, service, address.port)


def behind_the_errors(case: Case, workload: Json, pod: Json, output: Output, waiting: bool = False) -> list[Cause]:
    """Causes elsewhere that a container's last lines point to. A `waiting` one is suspected of waiting for anything."""
    found = list(_denied(case, workload, pod, output))
    lines = [line[:1000] for line in output.lines[-10:] if _NO_CONNECTION.search(line)]
    if lines or waiting:
        configured, text = _configured(case.snapshot, pod), "\n".join(lines)
        sure = [
            *_addresses(case.snapshot, pod, _SURELY_A_HOST, text),
            *(a for a in configured if waiting or a.name in text),
        ]
        mentioned = dict.fromkeys([*sure, *_addresses(case.snapshot, pod, _ANY_NAME, text), *_by_ip(case, pod, text)])
        for address in mentioned or configured:
            found += _unreachable(case, workload, address, address in sure)
        if not problems(found):
            found += [cause for address in configured for cause in _unreachable(case, workload, address, False)]
    last = f"{named(workload)} logs: {quote(lines[-1])}" if lines and not output.ended else ""  # else all are shown
    return [
        cause if cause.output else replace(cause, evidence=present(*cause.evidence, last)) for cause in problems(found)
    ]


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
    cluster = case.snapshot.reader.cluster
    grants = [grant_commands(account, each, cluster) for each in wanted if each.verb not in _NEVER_OFFERED]
    fixes = (Fix("Propose the grant", "\n".join(grants)),) if grants else ()
    culprit = Ref("ServiceAccount", account.namespace, account.name)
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


def _unreachable(case: Case, workload: Json, address: Address, sure: bool) -> list[Cause]:
    service = case.snapshot.get("Service", address.name, address.namespace)
    if service is None:
        if not (sure and case.snapshot.sees("Service", address.namespace)):
            return []
        hint = did_you_mean(address.name, map(name_of, case.snapshot.all("Service", address.namespace)))
        text = f"{named(workload)} calls Service {address.name} in {address.namespace}, which does not exist.{hint}"
        culprit, step = Ref("Service", address.namespace, address.name), "Create the Service, or correct the address."
        return [Cause("missing", Rank.DOWN, culprit, text, next_step=step, fields=("env", "args", "command"))]
    ports = [each["port"] for each in service["spec"].get("ports") or ()]
    if address.port and ports and address.port not in ports and service["spec"].get("clusterIP") not in ("None", None):
        text = (
            f"{named(workload)} calls {named(service)} on port {address.port}, but it serves "
            f"{series(list(map(str, ports)))}."
        )
        return [Cause("wrong-port", Rank.DOWN, Ref.of(workload), text, fields=("env", "args", "command"))]
    idle = [replace(cause, rank=Rank.DOWN) for cause in case.explain(service) if cause.code == "no-endpoints"]
    return idle or case.follow([service]) or list(between(case, workload, service, address.port, failing=True))


def _configured(snapshot: Snapshot, obj: Json) -> list[Address]:
    found: list[Address] = []
    for container in containers(pod_spec(obj)):
        values = [(each["name"], each.get("value", "")) for each in container.get("env") or ()]
        for name, value in (
            *values,
            *(("", word) for field in ("command", "args") for word in container.get(field) or ()),
        ):
            whole = _ANY_NAME.fullmatch(value)
            pattern = (
                _ANY_NAME
                if whole and (whole["port"] or _HOST_VARIABLE.search(name) or ".svc" in value)
                else _SURELY_A_HOST
            )
            found += _addresses(snapshot, obj, pattern, value[:2000])
    return list(dict.fromkeys(found))


def _addresses(snapshot: Snapshot, obj: Json, pattern: re.Pattern[str], text: str) -> Iterator[Address]:
    own = namespace_of(obj)
    for match in pattern.finditer(text):
        inside, svc, _ = f"{match['host']}.".partition(".svc.")
        labels, port = inside.rstrip(".").split("."), int(match["port"]) if match["port"] else None
        if svc and len(labels) >= 2 and snapshot.reader.scope.allows(labels[-1]):
            yield Address(labels[-1], labels[-2], port)
        elif labels[1:] in ([], [own]) and labels[0] not in ("localhost", "kubernetes"):
            yield Address(own, labels[0], port)


def _by_ip(case: Case, pod: Json, text: str) -> Iterator[Address]:
    for ip, port in re.findall(r"\b(\d+\.\d+\.\d+\.\d+)(?::(\d+))?", text):
        for service in case.snapshot.all("Service", namespace_of(pod)):
            if service["spec"].get("clusterIP") == ip:
                yield Address(namespace_of(service), name_of(service), int(port) if port else None)


def _sample(case: Case, workload: Json) -> tuple[Json, Json] | None:
    """One ready container. Across a cluster, only of workloads with an account of their own, which may be denied."""
    if not case.snapshot.namespace and pod_spec(workload).get("serviceAccountName", "default") == "default":
        return None
    pod = next(filter(is_ready, live_pods(case, workload)), None)
    statuses = dig(pod, "status", "containerStatuses", default=())
    return next(((pod, each) for each in statuses if pod and each["name"] == default_container(pod)), None)


def _reachable(case: Case, pod: Json) -> bool:
    """Asking a dead node for logs takes half a minute."""
    node = case.snapshot.get("Node", pod["spec"].get("nodeName", ""))
    return node is None or is_ready(node)
