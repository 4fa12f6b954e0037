"""Namespaces, ConfigMaps, Secrets and quotas made from flags."""

import re
from base64 import b64encode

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
        raise Refusal("I do not take --from-file for a Secret; use --from-literal, or attach a Secret's manifest.")
    return _create_secret(command, name, command.text("type"), _unique(_literals(command)))


@verb(
    "create secret docker-registry",
    "NAME --docker-server=HOST --docker-username=USER --docker-password=PASSWORD",
    "docker-server= docker-username= docker-password= docker-email=",
    changes=True,
)
def _registry_secret(command: Command) -> ToolCall:
    [name] = command.exactly(1)
    username, password = command.required("docker-username"), command.required("docker-password")
    auth = "" if command.lookup.is_masked(password) else _base64(f"{username}:{password}")
    login = present(username=username, password=password, email=command.text("docker-email"), auth=auth)
    config = orjson.dumps({"auths": {command.text("docker-server", "https://index.docker.io/v1/"): login}}).decode()
    config = re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", config)  # as Go writes JSON
    return _create_secret(command, name, "kubernetes.io/dockerconfigjson", {".dockerconfigjson": config})


def _create_secret(command: Command, name: str, type: str, values: dict[str, str]) -> ToolCall:
    masked = {key: value for key, value in values.items() if command.lookup.is_masked(value)}
    data = {key: _base64(value) for key, value in values.items() if key not in masked}
    return create(command, manifest("v1", "Secret", name, type=type, data=data, stringData=masked))


def _base64(value: str) -> str:
    return b64encode(value.encode()).decode()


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
