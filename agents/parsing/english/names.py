"""Finds what a name refers to in the live cluster, as the person asking and within their channel's scope."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from agents.parsing.english.kinds import WORKLOADS
from cluster.discovery import Resource
from cluster.errors import Forbidden, OutOfScope
from cluster.objects import dig, name_of
from core.config import Channel, Rule
from core.errors import KubehandError
from core.ref import Ref
from tool_store.context import Context

MAX_NAMESPACES = 20  # looked into one by one, for someone who may not list across the cluster
_PARALLEL = 4

A = TypeVar("A")
B = TypeVar("B")


class NoMatch(Exception):
    """This reading of the message names something that is not there. Another reading may do better."""

    def __init__(self, error: KubehandError | None = None, choices: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.error = error  # what to say if none does; `None` where the word was probably not meant as a name
        self.choices = dict(choices or {})


class Names:
    """Remembers each answer, since the readings of one message ask much the same. No namespace means all in scope."""

    def __init__(self, context: Context) -> None:
        self._context, self._reader = context, context.reader
        self._found: dict[tuple[str, str, str], list[Ref]] = {}
        self.denied: dict[tuple[str, str], Forbidden] = {}  # by kind and namespace

    def called(self, name: str, kinds: Iterable[str], namespace: str) -> list[Ref]:
        """With no name, everything of those kinds."""
        keys = [(kind, namespace, name) for kind in kinds]
        self._reader.discovery.resources()
        wanted = [key for key in keys if key not in self._found]
        self._found.update(zip(wanted, _side_by_side(self._look, wanted), strict=True))
        return [target for key in keys for target in self._found[key]]

    def serving(self, host: str, namespace: str) -> list[Ref]:
        """The Ingresses that have a rule for this host name."""
        with suppress(Forbidden):
            found = self._reader.list("ingresses.networking.k8s.io", namespace)
            return [
                Ref.of(each)
                for each in found
                if any(rule.get("host") == host for rule in dig(each, "spec", "rules", default=()))
            ]
        return []

    def is_namespace(self, name: str) -> bool:
        """For someone who may not be told, any word is one unless a workload has that name."""
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
            return False
        if name in self._context.access.scope.namespaces:
            return True
        try:
            return self._reader.find("namespaces", name) is not None
        except OutOfScope as error:
            raise NoMatch(error) from None
        except Forbidden:
            return name in self.namespaces or not self.called(name, WORKLOADS, self._context.namespace or "")

    @cached_property
    def namespaces(self) -> list[str]:
        """Those in scope; or, where they cannot be listed, those that the config and the kubeconfig speak of."""
        with suppress(Forbidden):
            return [*map(name_of, self._reader.list("namespaces", metadata_only=True))]
        config, scope = self._context.runtime.config(), self._context.access.scope
        entries: tuple[Channel | Rule, ...] = (*config.channels, *config.rules) if config else ()
        written = [name for each in entries for name in each.namespaces]
        known = dict.fromkeys([*scope.namespaces, self._context.kubectl_namespace, *written])
        return [name for name in known if not set("*?[") & set(name) and scope.allows(name)]

    def _look(self, key: tuple[str, str, str]) -> list[Ref]:
        kind, namespace, name = key
        resource = self._reader.resource(kind)
        try:
            return self._read(resource, namespace if resource.namespaced else "", name)
        except Forbidden as error:
            self.denied[kind, namespace] = error
        found: list[Ref] = []
        if resource.namespaced and not namespace and len(self.namespaces) <= MAX_NAMESPACES:
            for each in self.namespaces:
                with suppress(Forbidden):
                    found += self._read(resource, each, name)
                    self.denied.pop((kind, namespace), None)
        return found

    def _read(self, resource: Resource, namespace: str, name: str) -> list[Ref]:
        if resource.kind == "Namespace" and not set(name).isdisjoint(".:"):
            return []
        if name and (namespace or not resource.namespaced):
            found = self._reader.find(resource, name, namespace)
            return [Ref.of(found)] if found else []
        fields = name and f"metadata.name={name}"
        return [*map(Ref.of, self._reader.list(resource, namespace, fields=fields, metadata_only=True))]


def _side_by_side(function: Callable[[A], B], items: Sequence[A]) -> list[B]:
    if len(items) < 2:
        return [*map(function, items)]
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return [*pool.map(function, items)]
