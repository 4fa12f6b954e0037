"""What a security review looks for, and how much each thing weighs. Nothing here calls a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cluster.kinds import pod_spec_path
from cluster.objects import dig, name_of, namespace_of
from cluster.ownership import owner_reference
from cluster.rbac import Subject, escalations, has_wildcard, is_admin
from cluster.selectors import selects
from core.reply import Finding
from core.values import Json
from core.wording import series
from tool_store.access.grants import Grant
from tool_store.security.standards import Violation, violations

PROBLEM = 50  # the weight from which a concern is a problem, and not advice

_TAKES_THE_NODE = ("privileged", "Windows host process", "host paths", "host namespaces", "added capabilities")
_PUBLIC = ("system:anonymous", "system:unauthenticated")
_EVERYONE = (*_PUBLIC, "system:authenticated", "system:serviceaccounts")
_ENFORCE = "pod-security.kubernetes.io/enforce"


class Concern(NamedTuple):
    weight: int
    finding: Finding
    topic: str = ""  # advice with the same topic is shown as one line


class Workload(NamedTuple):
    kind: str
    namespace: str
    name: str
    labels: Json
    host_network: bool
    violations: tuple[Violation, ...]

    @property
    def level(self) -> str:
        """The strictest standard that it meets."""
        return {"baseline": "privileged", "restricted": "baseline"}.get(dig(self.violations, 0, 0), "restricted")


def _concern(
    weight: int, about: tuple[str, str, str], cause: str, evidence: Iterable[str] = (), topic: str = ""
) -> Concern:
    kind, namespace, name = about
    finding = Finding(
        severity="problem" if weight >= PROBLEM else "advice",
        kind=kind,
        namespace=namespace,
        name=name,
        cause=cause,
        evidence=tuple(evidence),
    )
    return Concern(weight, finding, topic)


def workloads_of(objects: Iterable[Json]) -> list[Workload]:
    """Return each workload with the violations of its template and its pods. Pass owners before what they own."""
    found: dict[tuple[str, str, str], Workload] = {}
    tops: dict[str, tuple[str, str, str]] = {}
    for obj in objects:
        owner = owner_reference(obj)
        key = tops[obj["metadata"]["uid"]] = tops.get(owner["uid"], (owner["kind"], namespace_of(obj), owner["name"]))
        finished = dig(obj, "status", "phase") in ("Succeeded", "Failed") or dig(obj, "status", "completionTime")
        if finished or (owner["uid"] in tops and obj["kind"] != "Pod"):
            continue  # an old revision or a past run
        pod = dig(obj, *pod_spec_path(obj["kind"])[:-1])
        labels, host_network = dig(pod, "metadata", "labels", default={}), bool(dig(pod, "spec", "hostNetwork"))
        known = found[key].violations if key in found else ()
        by_check = {each.check: each for each in (*known, *violations(pod))}
        found[key] = Workload(*key, labels, host_network, tuple(sorted(by_check.values(), key=lambda each: each.level)))
    return list(found.values())


def pod_concerns(workloads: list[Workload]) -> Iterator[Concern]:
    for workload in workloads:
        about = workload.kind, workload.namespace, workload.name
        evidence = [f"{each.level}: {each.check} ({each.detail})" for each in workload.violations]
        if workload.level == "privileged":
            broken = [each for each in workload.violations if each.level == "baseline"]
            details = [f"{each.check} ({each.detail})" for each in broken]
            cause = f"Breaks the baseline standard: {series(details, limit=4)}."
            weight = 85 if broken[0].check == "privileged" else 75 if broken[0].check in _TAKES_THE_NODE else 55
            expected = workload.namespace == "kube-system"
            topic = "Break the baseline standard, as is usual in kube-system" if expected else ""
            yield _concern(15 if expected else weight, about, cause, evidence, topic)
        elif workload.level == "baseline":
            checks = series([each.check for each in workload.violations])
            yield _concern(20, about, f"Not restricted: {checks}.", evidence, f"Not restricted ({checks})")


def enforcement_concerns(namespaces: list[Json], workloads: list[Workload]) -> Iterator[Concern]:
    for namespace in namespaces:
        name = name_of(namespace)
        levels = {workload.level for workload in workloads if workload.namespace == name}
        enforced = dig(namespace, "metadata", "labels", _ENFORCE, default="privileged")
        if levels and enforced == "privileged" and name != "kube-system":
            possible = "" if "privileged" in levels else "baseline" if "baseline" in levels else "restricted"
            topic = "No label enforces a Pod Security level" + (f", though {possible} would pass" if possible else "")
            yield _concern(
                30, ("Namespace", "", name), f"{topic}.", [f"{_ENFORCE} is not baseline or restricted"], topic
            )


def binding_concerns(grants: list[Grant], namespace: str) -> Iterator[Concern]:
    """Yield the risky bindings. For one namespace, a cluster-wide one counts if it reaches accounts there."""
    for grant in grants:
        subjects = [
            subject
            for subject in grant.subjects
            if not grant.is_built_in_for(subject) and (grant.namespace or _belongs(subject, namespace))
        ]
        if subjects and (judged := _judge(grant, subjects)):
            weight, power = judged
            who = series([subject.words for subject in subjects], limit=3)
            about = grant.binding["kind"], grant.namespace, name_of(grant.binding)
            yield _concern(weight, about, f"Lets {who} {power} ({grant.role}).", [grant.words])


def _belongs(subject: Subject, namespace: str) -> bool:
    everyone = subject.name in (*_EVERYONE, f"system:serviceaccounts:{namespace}")
    return not namespace or everyone or subject.namespace == namespace


def _judge(grant: Grant, subjects: list[Subject]) -> tuple[int, str] | None:
    place = f"in {grant.namespace}" if grant.namespace else "cluster-wide"
    everyone = any(subject.name in _EVERYONE for subject in subjects)
    accounts = any(each.kind == "ServiceAccount" or each.name.startswith("system:serviceaccounts") for each in subjects)
    extra = (30 if everyone else 10 if accounts else 0) + (0 if grant.namespace else 15)
    # The role's name is all there is to go on where ClusterRoles cannot be read.
    if is_admin(grant.rules) or (grant.role == "ClusterRole cluster-admin" and not grant.role_missing):
        return 65 + extra, f"do anything {place}"
    risks = escalations(grant.rules, cluster_wide=not grant.namespace)
    if has_wildcard(grant.rules):
        return 50 + extra, f"use wildcard rights {place}" + (f", enough to {series(risks[:2])}" if risks else "")
    if risks and (everyone or accounts or not grant.namespace):
        return 20 + extra, f"{series(risks[:3])} {place}"  # usual for an operator, so only advice
    default = dig(grant.binding, "metadata", "labels", "kubernetes.io/bootstrapping")
    if not default and any(each.name in _PUBLIC for each in subjects) and any("resources" in r for r in grant.rules):
        return 25 + extra, f"use the API {place} without signing in"
    return None


def network_concerns(policies: list[Json], workloads: list[Workload]) -> Iterator[Concern]:
    by_namespace: defaultdict[str, list[Workload]] = defaultdict(list)
    for workload in workloads:
        if not workload.host_network:  # policies do not apply to those
            by_namespace[workload.namespace].append(workload)
    for namespace, members in by_namespace.items():
        own = [policy for policy in policies if namespace_of(policy) == namespace]
        if not own:
            topic = "No NetworkPolicy, so any pod can reach its pods"
            yield _concern(40, ("Namespace", "", namespace), f"{topic}.", topic=topic)
            continue
        for policy in own:
            if _covers(policy, "Ingress") and any(
                not any(rule.values()) for rule in policy["spec"].get("ingress") or ()
            ):
                about = "NetworkPolicy", namespace, name_of(policy)
                yield _concern(38, about, "Admits traffic from anywhere, on every port.")
        for workload in members:
            if not any(
                _covers(each, "Ingress") and selects(each["spec"].get("podSelector") or {}, workload.labels)
                for each in own
            ):
                topic = "No NetworkPolicy limits incoming traffic"
                yield _concern(35, (workload.kind, namespace, workload.name), f"{topic}.", topic=topic)
        if not any(_covers(policy, "Egress") for policy in own):
            topic = "No NetworkPolicy limits outgoing traffic"
            yield _concern(10, ("Namespace", "", namespace), f"{topic}.", topic=topic)


def _covers(policy: Json, direction: str) -> bool:
    return direction in policy["spec"]["policyTypes"]
