"""Who may do what, and how exposed a namespace is."""

from typing import Any

from agents.parsing.english.kinds import WORKLOAD, WORKLOADS
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, reads
from cluster.objects import pod_spec
from tool_store.access.tool import Rbac, rbac
from tool_store.security.tool import Security, security

_WHO = """(me:(i|me|my) | (service account|serviceaccount|sa) {account:value}
    | {account:value} (service account|serviceaccount|sa|account)
    | user {user:value} | group {group:value} | {group:value} group | {someone:value})"""
_VERB = """verb:(get|list|watch|create|update|patch|delete|read|view|see|access|edit|change|modify|write|remove|scale
    |restart
    |evict|impersonate|port-forward|exec|deploy)"""
_ACTION = f"""({_VERB} [into] ({{kind:any_kind}}|{{target}}) | verb:(exec)
    | (read|view|see|get) [pod] verb:(logs) [{{target}}])"""
_MAY = "(allowed|able|permitted|authorized|authorised) to | (permission|permissions|rights|access) to"
_VERBS = {"access": "get", "deploy": "update"}


@reads(
    f"(who|(which|what) (users|people|accounts|service accounts|groups)) (can|may|could|{_MAY}) {_ACTION}",
    "who [verb:(write|read|delete|edit)] access ({kind:any_kind}|{target})",
    example="who can delete pods in shop?",
)
def who_can(said: Match) -> Outcome:
    return rbac(Rbac(ask="who", **_permission(said)))


@reads(
    "who & (cluster-admin|cluster admin|cluster admins|cluster-admins|admin|admins) [rights|access|role]",
    "cluster-admins | cluster admins",
    example="who has cluster-admin?",
)
def administrators(said: Match) -> Outcome:
    return rbac(Rbac(ask="who", verb="*", kind="*"))


@reads(
    f"(can|may) {_WHO} {_ACTION} | (whether|if) {_WHO} can {_ACTION}",
    f"(is|am|does|do) {_WHO} allowed:({_MAY}) {_ACTION}",
    f"why:(why) (can not {_WHO} | {_WHO} (can not|not allowed|denied|forbidden|unable)) {_ACTION}",
    f"{_WHO} why:(can not|not allowed to) {_ACTION} & [why]",
    f"why:(what) [permissions|permission|role|rbac] {_WHO} (need|needs) {_ACTION}",
    example="can the ci service account list secrets in shop?",
)
def can(said: Match) -> Outcome:
    if "me" in said and said.says("get", "see", "view", "have") and not ("allowed" in said or "why" in said):
        return None  # "can I see the pods?" asks for the pods
    if said["verb"] == "access" and "target" in said and said["target"].kind in ("", "services"):
        return None  # "I can't access checkout" is an outage
    permission = _permission(said)
    return rbac(Rbac(ask="why" if "why" in said else "can", subject=_subject(said), **permission))


@reads(
    f"what (can {_WHO} do | {_WHO} (allowed|able) to do)",
    f"(permissions|rights|privileges|rbac|access) & {_WHO}",
    example="what can the ci service account do in shop?",
)
def rights(said: Match) -> Outcome:
    if "me" in said and not said.place.namespace and said.says("can") and said.says("do"):
        return None  # `help` answers that
    return rbac(Rbac(ask="list", subject=_subject(said))) if not said.says("can") or said.says("what") else None


@reads(
    """(security|secure|insecure|posture|hardening|hardened|locked down|pss
        |[restricted|baseline] pod security [standard|standards]|misconfigurations)
        & [posture|audit|review|scan|report|issues|problems|risks|concerns|holes|findings|violations|violate|violates
            |pass|meet|meets]
        & [run] & [cluster|pods|namespace] & [{target}]""",
    "audit {target}",
    """pods:(privileged|[running|run|runs] as root|root (pods|containers)|hostpath|host network|hostnetwork)
        & [pods|containers|workloads] & [running|using|use|mounts] & [{target}]""",
    """network:((missing|no|without|lack|lacks|lacking|not covered by) (network (policy|policies)|networkpolicy
        |networkpolicies|netpol))
        & [namespaces|pods|workloads] & [{target}]""",
    """rbac:((wildcard|risky|dangerous|overly permissive|overprivileged|over-privileged|cluster-admin) (rbac|roles
        |bindings|permissions|service accounts|accounts)
        | (roles|bindings) (wildcard|wildcards) [permissions|rules|verbs]
        | (audit|review) rbac | rbac (audit|review|risks)) & [{target}]""",
    example="how secure is shop?",
)
def posture(said: Match) -> Outcome:
    target = said.target() if "target" in said else None
    namespace = (target.namespace or target.name) if target and target.kind != "Node" else ""
    if target and target.namespace:
        said.remarks.append(f"This covers all of {namespace}, not only {target.name}.")
    only = next((part for part in ("pods", "network", "rbac") if part in said), "")
    return security(Security.model_validate({"namespace": namespace, "only": only}))


def _permission(said: Match) -> dict[str, Any]:
    verb = _VERBS.get(said.get("verb", "get"), said.get("verb", "get"))
    if "target" not in said:
        kind = said.kind() if "kind" in said else "pods"
        return {"verb": verb, "kind": "deployments.apps" if kind == WORKLOAD else kind}
    target = said.target()
    if target.kind == "Namespace" and not said["target"].kind:
        return {"verb": verb, "kind": "deployments.apps" if verb == "update" else "pods", "namespace": target.name}
    if verb in ("exec", "logs", "port-forward", "evict") and target.kind != "Pod":
        return {"verb": verb, "kind": "pods", "namespace": target.namespace}
    resource = said.context.reader.discovery.of(target.api_version, target.kind).qualified
    return {"verb": verb, "kind": resource, "names": [target.name], "namespace": target.namespace}


def _subject(said: Match) -> str:
    """A workload stands for the service account that its pods run as."""
    for slot, prefix in (("account", "sa"), ("user", "user"), ("group", "group")):
        if slot in said:
            return f"{prefix}:{said[slot]}"
    name: str = said.get("someone", "").removeprefix("@")
    found = said.names.called(name, WORKLOADS, said.context.namespace or "") if name.replace("-", "").isalnum() else []
    if len(found) == 1:
        return f"sa:{found[0].namespace}/{pod_spec(said.read(found[0])).get('serviceAccountName', 'default')}"
    return name
