"""Service accounts, roles and their bindings made from flags."""

from agents.parsing.kubectl.command import Command, verb
from agents.parsing.kubectl.verbs.building import manifest, present
from agents.parsing.kubectl.verbs.changes import create
from core.errors import KubehandError
from core.tool_call import ToolCall
from core.values import Json
from core.wording import did_you_mean, shorten

_GROUP = "rbac.authorization.k8s.io"
_RULE = "NAME --verb=get,list --resource=pods"
_SUBJECTS = "--user=NAME, --group=NAME or --serviceaccount=NAMESPACE:NAME"
_VERBS = (
    *("*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"),
    *("use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "post", "put", "head", "options"),
)


@verb("create serviceaccount, create sa", "NAME", changes=True)
def _service_account(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    return create(command, manifest("v1", "ServiceAccount", name))


@verb("create role", _RULE, "verb= resource= resource-name=", changes=True)
@verb("create clusterrole", _RULE, "verb= resource= resource-name= non-resource-url=", changes=True)
def _role(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    verbs = ["*"] if "*" in command.items("verb") else [*dict.fromkeys(command.items("verb"))]
    if odd := next((shorten(each, 60) for each in verbs if each not in _VERBS), None):
        raise KubehandError(f"{odd} is not a verb that RBAC knows.{did_you_mean(odd, _VERBS)}")
    by_group: dict[str, dict[str, None]] = {}
    for group, resource in (_resource(command, each) for each in command.items("resource")):
        by_group.setdefault(group, {})[resource] = None
    rules = [
        present(apiGroups=[group], resources=[*resources], resourceNames=command.items("resource-name"), verbs=verbs)
        for group, resources in sorted(by_group.items())
    ]
    rules += [{"nonResourceURLs": urls, "verbs": verbs}] if (urls := command.items("non-resource-url")) else []
    if not (verbs and rules):
        raise command.misuse()
    kind = "Role" if command.verb.name == "create role" else "ClusterRole"
    return create(command, manifest(f"{_GROUP}/v1", kind, name, rules=rules))


def _resource(command: Command, text: str) -> tuple[str, str]:
    """Return the API group and the full name: `apps` and `deployments/scale` for `deploy/scale`."""
    word, slash, subresource = text.partition("/")
    name, _, group = word.partition(".")
    if "*" not in (name, group) and name not in ("users", "groups"):
        name, _, group = command.lookup.kind(word).qualified.partition(".")
    return group, name + slash + subresource


@verb(
    "create rolebinding",
    f"NAME --role=ROLE {_SUBJECTS}",
    "role= clusterrole= user= group= serviceaccount=",
    changes=True,
)
@verb(
    "create clusterrolebinding",
    f"NAME --clusterrole=ROLE {_SUBJECTS}",
    "clusterrole= user= group= serviceaccount=",
    changes=True,
)
def _binding(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    roles = present(Role=command.text("role"), ClusterRole=command.text("clusterrole"))
    if len(roles) != 1:
        raise command.misuse()
    subjects: list[Json] = [
        {"apiGroup": _GROUP, "kind": kind, "name": each}
        for kind in ("User", "Group")
        for each in dict.fromkeys(command.each(kind.lower()))
    ]
    for account in dict.fromkeys(command.each("serviceaccount")):
        if len(parts := account.split(":")) != 2 or not all(parts):
            raise KubehandError(f'--serviceaccount takes NAMESPACE:NAME, not "{shorten(account, 60)}".')
        subjects.append({"kind": "ServiceAccount", "namespace": parts[0], "name": parts[1]})
    [(role_kind, role)] = roles.items()
    kind = "RoleBinding" if command.verb.name == "create rolebinding" else "ClusterRoleBinding"
    reference = {"apiGroup": _GROUP, "kind": role_kind, "name": role}
    return create(command, manifest(f"{_GROUP}/v1", kind, name, roleRef=reference, subjects=subjects))
