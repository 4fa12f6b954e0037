"""Finds the objects that a name refers to, as the person who asked and within their channel's scope."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from cluster import kinds as built_in
from cluster.discovery import Resource
from cluster.errors import Forbidden, NotFound, OutOfScope
from cluster.fan_out import in_parallel
from cluster.objects import dig, name_of
from core.config import Channel, Config, Rule, is_literal
from core.errors import MAX_CHOICES, Question
from core.ref import Ref
from core.tool_call import Calls, ToolCall
from core.values import Json
from core.wording import did_you_mean, series

if TYPE_CHECKING:
    from cluster.reader import Kind, Reader

MAX_NAMESPACES = 20  # searched one by one, for someone who may not list across the cluster


class AmbiguousName(Question):
    """Several namespaces have an object of that name. Whoever knows the call adds a choice for each of `found`."""

    def __init__(self, what: str, found: Sequence[Ref]) -> None:
        self.found = sorted(found, key=lambda each: each.namespace)
        self.namespaces = [*dict.fromkeys(each.namespace for each in self.found)]
        super().__init__(f"There is a {what} in {series(self.namespaces)}. Which namespace?")


class AmbiguousKind(Question):
    """Kinds of one name, in different API groups, could each be meant. With no `name`, it is about a selector."""

    def __init__(self, word: str, name: str, kinds: Sequence[Resource]) -> None:
        self.word, self.name, self.kinds = word, name, kinds
        what = f"a {word} {name}" if name else f"a kind called {word}"
        super().__init__(f"More than one API group has {what}. Which: {series([k.exact for k in kinds], 'or')}?")

    def repeating(self, calls: Sequence[ToolCall]) -> Question:
        """Return the question with a choice for each kind, which makes all these calls again with that kind."""
        choices: dict[str, Calls] = {
            kind.exact: tuple(each.but(arguments=self._choosing(kind, each.arguments)) for each in calls)
            for kind in self.kinds[:MAX_CHOICES]
        }
        return Question(str(self), {label: chosen for label, chosen in choices.items() if chosen != tuple(calls)})

    def _choosing(self, kind: Resource, arguments: Json) -> Json:
        if "calls" in arguments:  # a dry run or a pipe
            inner = [each | {"arguments": self._choosing(kind, each["arguments"])} for each in arguments["calls"]]
            return arguments | {"calls": inner}
        words, names = arguments.get("kind", "").split(","), [*arguments.get("names", ())]
        if self.word in words and names == ([self.name] if self.name else []):
            return arguments | {"kind": ",".join(kind.exact if each == self.word else each for each in words)}
        meant = (f"{self.word}/{self.name}", self.name if words == [self.word] else None)
        chosen = [f"{kind.exact}/{self.name}" if each in meant else each for each in names]
        return arguments | {"names": chosen} if chosen != names else arguments


class Names:
    """Looks names up and remembers the answers, so make one for each request. An empty namespace is all in scope.

    For someone who may not list namespaces, `config` and `default_namespace` say which ones are worth searching.
    """

    def __init__(self, reader: "Reader", config: Config | None = None, default_namespace: str = "") -> None:
        self._reader, self._config, self._default = reader, config, default_namespace
        self._found: dict[tuple[str, str, str], list[Ref]] = {}
        self.denied: dict[tuple[str, str], Forbidden] = {}  # what could not be searched, by kind and namespace

    def called(self, name: str, kinds: Iterable["Kind"], namespace: str = "") -> list[Ref]:
        """Return the objects of these kinds that have this name, in the order of `kinds`; with no name, all of them."""
        keys = [(_word(kind), namespace, name) for kind in kinds]
        self._reader.discovery.resources()  # once, before the threads need it
        wanted = [key for key in keys if key not in self._found]
        self._found.update(zip(wanted, in_parallel(self._search, wanted), strict=True))
        return [ref for key in keys for ref in self._found[key]]

    def one(self, name: str, kinds: Sequence["Kind"], namespace: str = "", what: str = "") -> Ref:
        """Return the object of the first kind that has one of this name. `what` describes the kinds in an error.

        Raises `AmbiguousName`, `NotFound`, or `Forbidden` if none of the kinds could be searched.
        """
        for kind in kinds:
            if len(found := self.called(name, [kind], namespace)) > 1:
                raise AmbiguousName(name if what else f"{self._reader.resource(kind).singular} {name}", found)
            if found:
                return found[0]
        denied = [self.denied[key] for kind in kinds if (key := (_word(kind), namespace)) in self.denied]
        if len(denied) == len(kinds):
            raise denied[0]
        raise self.missing(name, kinds, namespace, what and f"{what}{' that you may see' if denied else ''} called")

    def kind_with(self, word: str, name: str, namespace: str = "", careful: bool = False) -> Resource:
        """Return the kind called `word` that has an object of this name, or else the first that is called so.

        If several have one it raises `AmbiguousKind`. But a read takes Kubernetes' own kind, as kubectl does; a change
        is `careful`, and never does.
        """
        discovery = self._reader.discovery
        kinds = discovery.all_named(word, fresh=careful and not discovery.named(word).built_in)
        if len(kinds) == 1:
            return kinds[0]
        having = [each for each in kinds if self.called(name, [each], namespace)]
        if having and having[0].built_in:
            having = [having[0], *(each for each in having[1:] if careful and is_rival(each, having[0], namespace))]
        if len(having) > 1:
            raise AmbiguousKind(word, name, having)
        return (having or kinds)[0]

    def missing(self, name: str, kinds: Sequence["Kind"], namespace: str = "", what: str = "") -> NotFound:
        """Return the error for a name that was not found. If the namespace does not exist, it says that instead."""
        reader, resource = self._reader, self._reader.resource(kinds[0])
        namespace = namespace if resource.namespaced else ""
        hint = self.hint(name, kinds, namespace)
        with suppress(Forbidden):
            if namespace and not reader.find("namespaces", namespace):
                return self.missing(namespace, ["namespaces"])
        place = f"in {namespace} on" if namespace else "on" if resource.namespaced else "in"
        return NotFound(f"There is no {what or resource.singular} {name} {place} {reader.cluster}.{hint}", 404)

    def hint(self, name: str, kinds: Sequence["Kind"], namespace: str = "") -> str:
        """Return a sentence to end an error with: the nearest names, or else the namespaces that have this one."""
        if (close := did_you_mean(name, (each.name for each in self.called("", kinds, namespace)))) or not namespace:
            return close
        elsewhere = sorted({each.namespace for each in self.called(name, kinds)})
        return f" There is one in {series(elsewhere)}." if elsewhere else ""

    def serving(self, host: str, namespace: str = "") -> list[Ref]:
        """Return the Ingresses that have a rule for this host name."""
        with suppress(Forbidden):
            found = self._reader.list(built_in.KINDS["Ingress"].resource, namespace)
            return [
                Ref.of(each)
                for each in found
                if any(rule.get("host") == host for rule in dig(each, "spec", "rules", default=()))
            ]
        return []

    def is_namespace(self, name: str, *workloads_in: str) -> bool:
        """Return whether a namespace has this name. Raises `OutOfScope` for one that the channel may not see.

        For someone who may not read namespaces, any word counts unless it names a workload in one of `workloads_in`,
        and no workload can be seen in a namespace of that name.
        """
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
            return False
        try:
            return name in self._reader.scope.namespaces or self._reader.find("namespaces", name) is not None
        except OutOfScope:
            raise
        except Forbidden:
            kinds = built_in.resources(built_in.TOP_LEVEL)
            if name in self.namespaces or not any(self.called(name, kinds, each) for each in workloads_in):
                return True
            return bool(self.called("", kinds, name))

    @cached_property
    def namespaces(self) -> list[str]:
        """The namespaces in scope; if they cannot be listed, those that the config and the kubeconfig mention."""
        with suppress(Forbidden):
            return [*map(name_of, self._reader.list("namespaces", metadata_only=True))]
        config, scope = self._config, self._reader.scope
        entries: tuple[Channel | Rule, ...] = (*config.channels, *config.rules) if config else ()
        known = dict.fromkeys(
            [*scope.namespaces, self._default, *(name for each in entries for name in each.namespaces)]
        )
        return [name for name in known if name and is_literal(name) and scope.allows(name)]

    def _search(self, key: tuple[str, str, str]) -> list[Ref]:
        kind, namespace, name = key
        resource = self._reader.resource(kind)
        try:
            return self._read(resource, namespace if resource.namespaced else "", name)
        except NotFound:  # the kind's definition was deleted after discovery was cached
            return []
        except Forbidden as error:
            self.denied[kind, namespace] = error
        found: list[Ref] = []
        if resource.namespaced and not namespace:
            for each in self.namespaces if len(self.namespaces) <= MAX_NAMESPACES else filter(None, [self._default]):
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


def is_rival(other: Resource, own: Resource, namespace: str) -> bool:
    """Return whether `other` may be meant instead of Kubernetes' `own` kind: a namespaced Node needs a namespace."""
    return bool(namespace) or own.namespaced or not other.namespaced


def _word(kind: "Kind") -> str:
    return kind if isinstance(kind, str) else kind.qualified
