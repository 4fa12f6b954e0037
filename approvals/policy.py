"""Which rules govern some operations, and whether the people who said yes satisfy them."""

from collections.abc import Sequence
from dataclasses import dataclass

from approvals.classification import risk_of, verb_of
from cluster.operations import Operation
from core.access import Caller
from core.config import Config, Identity, Rule, matches
from core.errors import Refusal
from core.wording import series

# With no config file there is only the terminal, where the kubeconfig's user decides alone.
_TERMINAL_RULE = Rule(self_approval=True)


@dataclass(frozen=True)
class Terms:
    """Every one of these rules must be satisfied."""

    rules: tuple[Rule, ...]

    @property
    def expires(self) -> int:
        return min(rule.expires for rule in self.rules)

    @property
    def run_as(self) -> Identity | None:
        return self.rules[0].run_as

    @property
    def needs(self) -> str:
        wanted = (f"{rule.approvals} of {', '.join(rule.approvers)}" for rule in self.rules if rule.approvers)
        return series(list(dict.fromkeys(wanted))) or "your approval"

    def counts(self, voter: Caller, requester: Caller) -> bool:
        return any(_entitled(rule, voter, requester) for rule in self.rules)

    def is_approver(self, person: Caller) -> bool:
        return any(rule is _TERMINAL_RULE or person.is_among(rule.approvers) for rule in self.rules)

    def satisfied_by(self, voters: Sequence[Caller], requester: Caller) -> bool:
        return all(
            len({voter.name for voter in voters if _entitled(rule, voter, requester)}) >= rule.approvals
            for rule in self.rules
        )


def terms_for(config: Config | None, cluster: str, operations: Sequence[Operation]) -> Terms:
    if config is None:
        return Terms((_TERMINAL_RULE,))
    rules = tuple(dict.fromkeys(_rule_for(config, cluster, operation) for operation in operations))
    if len({rule.run_as for rule in rules}) > 1:
        raise Refusal("The rules run parts of this change as different identities; ask for the parts one at a time.")
    return Terms(rules)


def _rule_for(config: Config, cluster: str, operation: Operation) -> Rule:
    matching = [rule for rule in config.rules if _applies(rule, cluster, operation)]
    what = f"{verb_of(operation)} {operation.target} on {cluster}"
    if denial := next((rule for rule in matching if rule.deny), None):
        raise Refusal(f"Rule {config.rules.index(denial) + 1} in Kubehand's config does not allow anyone to {what}.")
    if not matching:
        raise Refusal(f"No rule in Kubehand's config says who approves a request to {what}, so I cannot propose it.")
    return matching[0]


def _applies(rule: Rule, cluster: str, operation: Operation) -> bool:
    target = operation.target
    return (
        matches(rule.clusters, cluster)
        and matches(rule.namespaces, target.name if target.kind == "Namespace" else target.namespace)
        and matches((kind.lower() for kind in rule.kinds), target.kind.lower())
        and (not rule.verbs or verb_of(operation) in rule.verbs)
        and (not rule.risk or risk_of(operation) in rule.risk)
    )


def _entitled(rule: Rule, voter: Caller, requester: Caller) -> bool:
    named = rule is _TERMINAL_RULE or voter.is_among(rule.approvers)
    return named and (rule.self_approval or voter.name != requester.name)
