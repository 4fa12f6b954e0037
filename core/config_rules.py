"""Mistakes in the config's rules that would otherwise go unnoticed, because the rule would simply never apply."""

import shlex
from collections.abc import Iterator

from core.config import Config, Rule, matches
from core.wording import did_you_mean

Location = tuple[str | int, ...]

_COMMON_KINDS = """
    pod service secret configmap namespace node deployment statefulset daemonset replicaset job cronjob serviceaccount
    persistentvolumeclaim persistentvolume role rolebinding clusterrole clusterrolebinding resourcequota limitrange
    horizontalpodautoscaler poddisruptionbudget customresourcedefinition certificatesigningrequest endpointslice
    ingress ingresses ingressclass ingressclasses networkpolicy networkpolicies storageclass storageclasses
    priorityclass priorityclasses validatingwebhookconfiguration mutatingwebhookconfiguration
"""
_KINDS = {*_COMMON_KINDS.split(), *(f"{kind}s" for kind in _COMMON_KINDS.split() if kind[-1] not in "sy")}


def check_rules(config: Config) -> Iterator[tuple[Location, str]]:
    yield from _unknown(config, ("freezers",), config.freezers)
    if config.break_glass:
        yield from _unknown(config, ("break_glass", "people"), config.break_glass.people)
        for pattern in config.break_glass.clusters:
            if not any(matches([pattern], cluster) for cluster in config.clusters):
                yield ("break_glass", "clusters"), f"no cluster matches {pattern}."
    for index, rule in enumerate(config.rules):
        yield from _unknown(config, ("rules", index, "approvers"), rule.approvers)
        for field, problem in (*_check_rule(config, rule), *_check_patterns(rule)):
            yield ("rules", index, *filter(None, [field])), problem
        earlier = (number for number, other in enumerate(config.rules[:index], 1) if _hides(other, rule))
        if number := next(earlier, None):
            yield ("rules", index), f"it never applies, since rule {number} matches first; move it above that one."


def check_namespaces(patterns: tuple[str, ...]) -> Iterator[str]:
    for pattern in patterns:
        if pattern != pattern.lower() or set(pattern) & set(" ,/_^$|"):
            yield f"no namespace can match {pattern}; list them in lower case, as in [shop, team-*]."


def _unknown(config: Config, location: Location, names: tuple[str, ...]) -> Iterator[tuple[Location, str]]:
    known = [*config.people, *config.groups]
    for name in names:
        if name not in known:
            yield location, f"{name} is not under people or groups.{did_you_mean(name, known)}"


def _check_rule(config: Config, rule: Rule) -> Iterator[tuple[str, str]]:
    if rule.deny == bool(rule.approvers):
        yield "", "a rule has either `deny: true` or `approvers`."
    if not rule.deny and set(rule.approvers) <= set(config.people) and rule.approvals > len(set(rule.approvers)):
        yield "approvals", "it is more than the number of approvers."
    if rule.programs and rule.deny:
        yield "programs", "list what may run, on a rule with approvers: a list of what may not is passed with `sh -c`."
    if rule.programs and "exec" not in rule.covered_verbs:
        yield "programs", "it has no effect unless `verbs` includes exec."
    for program in rule.programs:
        try:
            words = shlex.split(program)
        except ValueError:
            words = []
        if not words or any("*" in word for word in (words[0], *words[:-1])):
            yield "programs", f"write {program} as a command, with its quotes closed and `*` only as its last argument."


def _check_patterns(rule: Rule) -> Iterator[tuple[str, str]]:
    for field in ("clusters", "namespaces", "kinds"):
        if not getattr(rule, field):
            yield field, "an empty list matches nothing; leave it out to match everything."
    yield from (("namespaces", problem) for problem in check_namespaces(rule.namespaces))
    for kind in rule.kinds:
        if set(kind) & set(" ,/_-"):
            yield "kinds", f"no kind can match {kind}; list them as in [Secret, deployments.apps]."
        elif meant := _slip_for(kind.lower()):
            yield "kinds", f"did you mean {meant}? If {kind} is a custom kind, add its group, as in {kind}.example.com."


def _slip_for(kind: str) -> str:
    if kind in _KINDS or len(kind) < 5 or not kind.isalpha():
        return ""
    from rapidfuzz.distance import OSA  # only needed for an uncommon kind

    return next((known for known in sorted(_KINDS) if OSA.distance(kind, known) == 1), "")


def takes_precedence(earlier: Rule, rule: Rule) -> bool:
    """Return whether `rule` never applies in the clusters and namespaces that `earlier` names."""
    return (
        not (earlier.deny or rule.deny or earlier.programs)
        and _wider(earlier, rule, "kinds")
        and rule.covered_verbs <= earlier.covered_verbs
        and (not earlier.risk or (bool(rule.risk) and set(rule.risk) <= set(earlier.risk)))
    )


def _hides(earlier: Rule, rule: Rule) -> bool:
    return takes_precedence(earlier, rule) and all(_wider(earlier, rule, each) for each in ("clusters", "namespaces"))


def _wider(earlier: Rule, rule: Rule, field: str) -> bool:
    return "*" in getattr(earlier, field) or set(getattr(rule, field)) <= set(getattr(earlier, field))
