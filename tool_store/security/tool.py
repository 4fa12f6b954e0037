"""The `security` tool: gathers what the person may see, ranks the concerns, and says what stayed unseen."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from cluster.errors import Forbidden, OutOfScope
from cluster.reader import Reader
from core.errors import Refusal
from core.reply import Bullets, Finding, Line, Part, Reply, bold, paragraph
from core.values import Json
from core.wording import count, series
from tool_store.access.grants import not_seen, read_grants, why_hidden
from tool_store.arguments import InNamespace
from tool_store.context import Context
from tool_store.read.selection import namespace_for
from tool_store.security import checks
from tool_store.security.checks import Concern, Workload
from tool_store.tool import tool

MAX_PROBLEMS = 12
MAX_ADVICE = 8
MAX_FINDINGS = 100

_OWNERS_FIRST = ("deployments", "statefulsets", "daemonsets", "cronjobs", "replicasets", "jobs", "pods")


class Security(InNamespace):
    only: Literal["", "pods", "rbac", "network"] = ""


class _Survey:
    """Lists what it may, and remembers what it might not."""

    def __init__(self, reader: Reader, namespace: str) -> None:
        self._reader, self._namespace = reader, namespace
        self.hidden: dict[str, str] = {}

    def each(self, *kinds: str) -> Iterator[Json]:
        for kind in kinds:
            try:
                if kind == "namespaces" and self._namespace:
                    yield self._reader.get(kind, self._namespace)
                else:
                    yield from self._reader.list(kind, self._namespace)
            except OutOfScope:
                raise
            except Forbidden as error:
                self.hidden[kind.partition(".")[0]] = why_hidden(error)


@tool
def security(context: Context, arguments: Security) -> Reply:
    """Ranked security review: Pod Security Standards, risky bindings, missing network policies."""
    namespace = namespace_for(context, arguments.namespace)
    survey, only = _Survey(context.reader, namespace), arguments.only
    namespaces = list(survey.each("namespaces"))
    workloads = [] if only == "rbac" else checks.workloads_of(survey.each(*_OWNERS_FIRST))
    concerns: list[Concern] = []
    checked = []
    if only in ("", "pods") and (workloads or "pods" not in survey.hidden):
        concerns += [*checks.pod_concerns(workloads), *checks.enforcement_concerns(namespaces, workloads)]
        checked.append("the Pod Security Standards")
    if only in ("", "rbac"):
        grants = read_grants(context.reader, namespace)
        concerns += checks.binding_concerns(grants.all, namespace)
        survey.hidden |= grants.hidden
        checked += [] if {"RoleBindings", "ClusterRoleBindings"} <= set(grants.hidden) else ["bindings"]
    if only in ("", "network"):
        policies = list(survey.each("networkpolicies.networking.k8s.io"))
        if "networkpolicies" not in survey.hidden and (workloads or "pods" not in survey.hidden):
            concerns += checks.network_concerns(policies, workloads)
            checked.append("network policies")
    if not checked:
        raise Refusal(f"There is nothing that I may review for you here. {' '.join(not_seen(survey.hidden))}")
    place = namespace or ("the whole cluster" if context.reader.scope.unlimited else "this channel's namespaces")
    notes = [f"Checked {series(checked)}.", *not_seen(survey.hidden)]
    return _report(context, place, concerns, workloads if only in ("", "pods") else [], notes)


def _report(
    context: Context, place: str, concerns: list[Concern], workloads: list[Workload], notes: list[str]
) -> Reply:
    concerns = sorted(concerns, key=lambda each: (-each.weight, each.finding.namespace, each.finding.name))
    problems = [_line(each.finding, place) for each in concerns if each.finding.severity == "problem"]
    advice = _grouped([each for each in concerns if each.finding.severity == "advice"], place)
    parts: list[Part] = [Bullets(lines=tuple(problems[:MAX_PROBLEMS]))] if problems else []
    parts += [paragraph(bold("Advice")), Bullets(lines=tuple(advice[:MAX_ADVICE]))] if advice else []
    if workloads:
        levels = Counter(workload.level for workload in workloads)
        tally = (
            f"{levels['restricted']} restricted, {levels['baseline']} baseline, {levels['privileged']} below baseline"
        )
        parts.append(paragraph(f"{count(len(workloads), 'workload')}: {tally}."))
    if left_out := len(problems[MAX_PROBLEMS:]) + len(advice[MAX_ADVICE:]):
        notes = [*notes, f"{left_out} lesser ones not shown; narrow it to a namespace, or to pods, RBAC or network."]
    verdict = count(len(problems), "security problem") if problems else "no security problems found"
    return Reply(
        tone="problem" if problems else "plain",
        headline=context.headline(f"{place}: {verdict}"),
        parts=tuple(parts),
        footer=(" ".join(notes),),
        findings=tuple(each.finding for each in concerns[:MAX_FINDINGS]),
    )


def _name(finding: Finding, place: str) -> str:
    return finding.name if finding.namespace in ("", place) else f"{finding.namespace}/{finding.name}"


def _line(finding: Finding, place: str) -> Line:
    return bold(f"{finding.kind} {_name(finding, place)}"), f": {finding.cause}"


def _grouped(concerns: list[Concern], place: str) -> list[Line]:
    topics: dict[str | int, list[Finding]] = {}
    for index, concern in enumerate(concerns):
        topics.setdefault(concern.topic or index, []).append(concern.finding)
    return [
        _line(group[0], place)
        if len(group) == 1
        else (f"{topic}: {series([_name(f, place) for f in group], most=5)}.",)
        for topic, group in topics.items()
    ]
