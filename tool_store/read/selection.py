"""Which objects a call is about. Reads and changes share this, so they agree on what a name or a selector means."""

from collections.abc import Iterator
from typing import NamedTuple

from cluster.discovery import Resource
from cluster.errors import Forbidden, NotFound
from cluster.objects import name_of, namespace_of
from cluster.reader import Reader
from core.errors import KubehandError, Question
from core.values import Json
from core.wording import did_you_mean, series
from tool_store.arguments import EVERYWHERE, Selection
from tool_store.context import Context


class Wanted(NamedTuple):
    """One request's worth of a selection: an object, or with no name a list."""

    resource: Resource
    namespace: str
    name: str


class WhichNamespace(Question):
    def __init__(self, message: str, among: list[str]) -> None:
        super().__init__(message)
        self.among = among


def namespace_for(context: Context, given: str) -> str:
    """Empty for every namespace."""
    return "" if given == EVERYWHERE else given or context.namespace or ""


def kinds_called(reader: Reader, words: str) -> list[Resource]:
    """`pods,svc`, or a category such as `all`."""
    found: dict[str, Resource] = {}
    for word in filter(None, map(str.strip, words.split(","))):
        known = reader.discovery.resources()
        members = [] if any(each.is_called(word) for each in known) else [r for r in known if word in r.categories]
        for resource in members or [reader.resource(word)]:
            found.setdefault(resource.qualified, resource)
    if not found:
        raise KubehandError("Say which kind of object, such as pods or deployments.")
    return [*found.values()]


def wanted(context: Context, selection: Selection) -> list[Wanted]:
    """A name may carry its own kind, as `deploy/cart` does."""
    reader, namespace = context.reader, namespace_for(context, selection.namespace)
    if not selection.names:
        return [Wanted(r, namespace if r.namespaced else "", "") for r in kinds_called(reader, selection.kind)]
    if selection.selector or selection.field_selector or selection.all:
        raise KubehandError("Give either names or a selector (or --all), not both.")
    found = []
    for word in dict.fromkeys(selection.names):
        kind, _, name = word.rpartition("/")
        if not name:
            raise KubehandError(f'"{word}" names no object.')
        for resource in kinds_called(reader, kind or selection.kind):
            home = (namespace or _home(context, resource, name)) if resource.namespaced else ""
            found.append(Wanted(resource, home, name))
    return found


def objects(context: Context, selection: Selection) -> Iterator[Json]:
    reader = context.reader
    for resource, namespace, name in wanted(context, selection):
        if not name:
            yield from reader.list(resource, namespace, labels=selection.selector, fields=selection.field_selector)
        elif found := (reader.find if selection.ignore_missing else reader.get)(resource, name, namespace):
            yield found


def targets(context: Context, selection: Selection) -> list[Json]:
    """What a change is about. Leaving the names out never means everything."""
    if not (selection.names or selection.selector or selection.field_selector or selection.all):
        raise KubehandError(f"Say which {selection.kind}: give a name or a selector.")
    return [*objects(context, selection)]


def one(context: Context, kind: str, name: str, namespace: str) -> Json:
    found = [*objects(context, Selection(kind=kind, names=(name,), namespace=namespace))]
    if len(found) > 1:
        raise KubehandError(f"Give one kind, not {kind}.")
    return found[0]


def place(wants: list[Wanted]) -> str:
    """` in shop`, to end a headline or a sentence with."""
    namespaces = sorted({each.namespace for each in wants if each.resource.namespaced})
    return f" in {series([each or 'all namespaces' for each in namespaces])}" if namespaces else ""


def require_namespace(reader: Reader, namespace: str) -> None:
    """An empty list from a misspelt namespace would read as good news."""
    try:
        if namespace:
            reader.get("namespaces", namespace)
    except Forbidden:
        return


def _home(context: Context, resource: Resource, name: str) -> str:
    reader = context.reader
    try:
        same_name = reader.list(resource, fields=f"metadata.name={name}", metadata_only=True)
        homes = sorted(map(namespace_of, same_name))
    except Forbidden:
        return context.kubectl_namespace
    if len(homes) > 1:
        raise WhichNamespace(f"There is a {resource.singular} {name} in {series(homes)}. Which namespace?", homes[:8])
    if not homes:
        hint = did_you_mean(name, map(name_of, reader.list(resource, metadata_only=True)))
        raise NotFound(f"There is no {resource.singular} {name} on {reader.cluster}.{hint}", 404)
    return homes[0]
