"""Namespaces, ConfigMaps, Secrets and quotas made from flags.

A secret value arrives as a `held:` marker that the writer restores, so it goes in `stringData` and is never encoded.
"""

import orjson

from agents.parsing.kubectl.command import Command, verb
from agents.parsing.kubectl.flags import pair
from agents.parsing.kubectl.verbs.building import manifest, present
from agents.parsing.kubectl.verbs.changes import create
from core.errors import KubehandError, Refusal
from core.tool_call import ToolCall


@verb("create namespace, create ns", "NAME", changes=True)
def _namespace(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    return create(command, manifest("v1", "Namespace", name))


@verb("create configmap, create cm", "NAME --from-literal=KEY=VALUE…", "from-literal= from-file=", changes=True)
def _configmap(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    entries = _literals(command)
    if paths := command.each("from-file"):
        if len(files := command.files("from-file")) != len(paths):
            raise KubehandError("Attach one file for each --from-file, in the same order.")
        keys = (path.partition("=")[0] if "=" in path else path.rpartition("/")[2] for path in paths)
        entries += zip(keys, files, strict=True)
    return create(command, manifest("v1", "ConfigMap", name, data=_unique(entries)))


@verb("create secret generic", "NAME --from-literal=KEY=VALUE…", "from-literal= from-file= type=", changes=True)
def _secret(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    if command.each("from-file"):
        raise Refusal("I do not take --from-file for a Secret, as a file is not hidden on arrival; use --from-literal.")
    values = _unique(_literals(command))
    return create(command, manifest("v1", "Secret", name, type=command.text("type"), stringData=values))


@verb(
    "create secret docker-registry",
    "NAME --docker-server=HOST --docker-username=USER --docker-password=PASSWORD",
    "docker-server= docker-username= docker-password= docker-email=",
    changes=True,
)
def _registry_secret(command: Command) -> ToolCall:
    """kubectl adds `auth`, the same two values encoded; the kubelet needs only one form or the other."""
    [name] = command.exactly(1)
    login = {"username": command.required("docker-username"), "password": command.required("docker-password")}
    server = command.text("docker-server", "https://index.docker.io/v1/")
    config = orjson.dumps({"auths": {server: present(**login, email=command.text("docker-email"))}}).decode()
    values = {".dockerconfigjson": config}
    return create(command, manifest("v1", "Secret", name, type="kubernetes.io/dockerconfigjson", stringData=values))


@verb("create quota, create resourcequota", "NAME --hard=cpu=4,pods=20", "hard= scopes=", changes=True)
def _quota(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    spec = present(hard=command.pairs("hard"), scopes=command.items("scopes"))
    return create(command, manifest("v1", "ResourceQuota", name, spec=spec))


def _literals(command: Command) -> list[tuple[str, str]]:
    return [pair(each, "--from-literal") for each in command.each("from-literal")]


def _unique(entries: list[tuple[str, str]]) -> dict[str, str]:
    keys = [key for key, _ in entries]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise KubehandError(f"The key {twice} is given twice.")
    return dict(entries)
