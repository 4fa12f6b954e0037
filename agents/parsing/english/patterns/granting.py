"""Giving access inside one namespace. Each grant is the least that the words ask for."""

import re
import shlex

from agents.parsing.english.kinds import kind_called
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, changes
from agents.parsing.english.slots import Mention
from agents.parsing.kubectl import run_command
from agents.turn import Turn
from core.errors import Question

_WHO = """[the|our] ((service account|serviceaccount|sa) {account:name}
    | {account:name} [service account|serviceaccount|sa|account] | user {user:value} | group {group:value})"""
_VERB = "(get|list|watch|read|view|create|update|patch|delete)"
_ACTION = f"""verb:{_VERB} [[and] second:{_VERB}] [[and] third:{_VERB}] ({{kind}} | [pod] logs:(logs))"""
_READING = ("get", "list", "watch")


@changes(
    f"(let {_WHO} | (allow|permit) {_WHO} to | (give|grant) {_WHO} (permission|access|rights) to) {_ACTION}",
    example="let the ci service account list pods in shop",
)
def allow(said: Match) -> Outcome:
    namespace, subject, who = _grantee(said)
    verbs, resource = _permission(said)
    name = _named(who, *(said[slot] for slot in ("verb", "second", "third") if slot in said), resource.split(".")[0])
    turns = [
        _create(said, namespace, "role", name, f"--verb={verbs}", f"--resource={resource}"),
        _create(said, namespace, "rolebinding", name, f"--role={name}", subject),
    ]
    if refused := next((turn for turn in turns if not turn.plan), None):
        return refused
    return Turn(plan=said.context.draft([step.operation for turn in turns if turn.plan for step in turn.plan.steps]))


@changes(
    f"(give|grant) {_WHO} level:(read-only|readonly|read only|view|edit|admin) (access|rights) [to {{place}}]",
    f"bind [the] ({{role:name}} role | role {{role:name}}) to {_WHO}",
    example="give user dana view access to shop",
)
def bind(said: Match) -> Outcome:
    namespace, subject, who = _grantee(said)
    if "role" in said:
        roles = "roles.rbac.authorization.k8s.io"
        role = said.target((roles,), Mention(said["role"], roles, namespace), exact=True).name
    else:
        role = said["level"] if said["level"] in ("edit", "admin") else "view"
    flag = "--role" if "role" in said else "--clusterrole"
    return _create(said, namespace, "rolebinding", _named(who, role), f"{flag}={role}", subject)


@changes(
    f"(create|make|add) [a] [new] role [called|named] {{name}} (that can|which can|to) {_ACTION}",
    example="create a role pod-reader that can get and list pods in shop",
)
def create_role(said: Match) -> Outcome:
    verbs, resource = _permission(said)
    return _create(said, _namespace(said), "role", said["name"], f"--verb={verbs}", f"--resource={resource}")


def _permission(said: Match) -> tuple[str, str]:
    if "logs" in said:
        if "second" in said or said["verb"] not in ("get", "read", "view"):
            raise Question("Logs can only be read. Which verbs do you mean, on which kind?")
        return "get", "pods,pods/log"
    typed = [said[slot] for slot in ("verb", "second", "third") if slot in said]
    verbs = (each for verb in typed for each in (_READING if verb in ("read", "view") else (verb,)))
    return ",".join(dict.fromkeys(verbs)), said.kind()


def _grantee(said: Match) -> tuple[str, str, str]:
    """The namespace, kubectl's flag for the subject, and its name. A bare name must be a service account."""
    if "account" in said:
        kind = kind_called("sa") or ""
        account = said.target((kind,), Mention(said["account"], kind), exact=True)
        return account.namespace, f"--serviceaccount={account.namespace}:{account.name}", account.name
    slot = "user" if "user" in said else "group"
    return _namespace(said), f"--{slot}={said[slot]}", said[slot]


def _namespace(said: Match) -> str:
    if not said.context.namespace:
        raise Question('In which namespace? Say it again, ending with "in" and its name.')
    return said.context.namespace


def _named(*words: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")


def _create(said: Match, namespace: str, *words: str) -> Turn:
    return run_command(said.context, shlex.join(["create", *words, "-n", namespace]))
