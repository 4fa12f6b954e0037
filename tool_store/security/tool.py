"""The `security` tool: gathers what the person may see, ranks the concerns, and says what stayed unseen."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cluster.errors import Forbidden, OutOfScope
from cluster.kinds import KINDS, WORKLOADS, resources
from cluster.reader import Reader
from core.errors import Refusal
from core.ref import Ref
from core.reply import Bullets, Finding, Line, Part, Reply, bold, paragraph
from core.values import Json
from core.wording import count, series
from tool_store.access.grants import not_seen, read_grants, why_hidden
from tool_store.arguments import InNamespace
from tool_store.context import Context
from tool_store.read.selection import namespace_for
from tool_store.result import MAX_REFS, Findings
from tool_store.security import checks
from tool_store.security.checks import Concern
from tool_store.tool import tool

MAX_PROBLEMS = 12
MAX_ADVICE = 8
MAX_FINDINGS = 100

_OWNERS_FIRST = resources((*WORKLOADS, "Pod"))


class Security(InNamespace):
    only: Literal["", "pods", "rbac", "network"] = ""


@dataclass(frozen=True, kw_only=True)
class SecurityReview(Findings):
    place: str
    concerns: tuple[Concern, ...]  # worst first
    levels: Counter[str]  # how many workloads meet each Pod Security Standard and no stricter one
    checked: tuple[str, ...]

    def render(self) -> Reply:
        problems = [_line(each.finding, self.place) for each in self.concerns if each.finding.severity == "problem"]
        advice = _grouped([each for each in self.concerns if each.finding.severity == "advice"], self.place)
        parts: list[Part] = [Bullets(lines=tuple(problems[:MAX_PROBLEMS]))] if problems else []
        parts += [paragraph(bold("Advice")), Bullets(lines=tuple(advice[:MAX_ADVICE]))] if advice else []
        if levels := self.levels:
            tally = f"{levels['restricted']} restricted, {levels['baseline']} baseline, {levels['privileged']} below"
            parts.append(paragraph(f"{count(levels.total(), 'workload')}: {tally} baseline."))
        notes = [f"Checked {series(self.checked)}."]
        if left_out := len(problems[MAX_PROBLEMS:]) + len(advice[MAX_ADVICE:]):
            notes.append(f"{left_out} lesser ones not shown; narrow it to a namespace, or to pods, RBAC or network.")
        verdict = count(len(problems), "security problem") if problems else "no security problems found"
        tone = "problem" if problems else "plain"
        return self.reply_with_notes(f"{self.place}: {verdict}", parts, notes, tone=tone, findings=self.findings)


class _Survey:
    """Lists objects, and keeps in `hidden` the kinds that it was not allowed to list."""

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
def security(context: Context, arguments: Security) -> SecurityReview:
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
    concerns.sort(key=lambda each: (-each.weight, each.finding.namespace, each.finding.name))
    return SecurityReview(
        cluster=context.cluster,
        refs=tuple(
            dict.fromkeys(_ref(context, each.finding) for each in concerns[:MAX_REFS] if each.finding.kind in KINDS)
        ),
        not_checked=tuple(not_seen(survey.hidden)),
        findings=tuple(each.finding for each in concerns[:MAX_FINDINGS]),
        place=place,
        concerns=tuple(concerns),
        levels=Counter(workload.level for workload in workloads if only in ("", "pods")),
        checked=tuple(checked),
    )


def _ref(context: Context, finding: Finding) -> Ref:
    version = context.reader.resource(KINDS[finding.kind].resource).api_version
    return Ref(
        api_version=version, kind=finding.kind, namespace=finding.namespace, name=finding.name, cluster=context.cluster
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
        else (f"{topic}: {series([_name(f, place) for f in group], limit=5)}.",)
        for topic, group in topics.items()
    ]
